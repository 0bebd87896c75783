// What goes wrong in other NMF programs, from a typed file to the result folder.
#include <fmt/format.h>

#include "host/report/markup.hpp"
#include "tests/support/command.hpp"

namespace snmf::test {
namespace {

using CommonFaults = WithCommand;

TEST_F(CommonFaults, UnitsDoNotChangeTheAnswer) {
  for (const char* unit : {"", "e-20", "e4", "e20"}) {
    write("a.csv", fmt::format("1{0},0,2{0}\n0,1{0},1{0}\n1{0},1{0},3{0}\n2{0},1{0},5{0}\n", unit));
    for (const char* loss : {"frobenius", "kl"}) {
      ASSERT_TRUE(ends(
          0, fmt::format("snmf factorize a.csv --rank 2 --loss {} --restarts 4 --overwrite --out r", loss)));
      EXPECT_LT(json("r/summary.json")["relative_error"].get<double>(), 1e-6) << unit << loss;
    }
  }
}

TEST_F(CommonFaults, ARowOfZerosIsKept) {
  write("a.txt", "1 2\n0 0\n2 4\n");
  ASSERT_TRUE(ends(0, "snmf factorize a.txt --rank 1 --out r"));
  EXPECT_TRUE(all_near(times(array("r/W.npy"), std::sqrt(5)), as_column({1, 0, 2}), 1e-6));
}

TEST_F(CommonFaults, NegativeAndAllZeroTablesAreRefused) {
  write("negative.csv", "1,-9\n1,1\n");
  write("zero.csv", "0,0\n0,0\n");
  EXPECT_TRUE(ends(2, "snmf factorize negative.csv --rank 1 --out r", "row 1, column 2 is negative"));
  EXPECT_TRUE(ends(2, "snmf factorize zero.csv --rank 1 --out r", "every entry is zero"));
}

TEST_F(CommonFaults, ALabelCannotMakeAFigureOrThePageInvalid) {
  EXPECT_EQ(escaped("a\vb\fc\td\n<é😀"), "a b c\td\n&#60;é😀");
  for (const std::string forbidden :
       {"\x01", "\x1b", "\x7f", "\u0085", "\uFDD0", "\uFFFE", "\uFFFF", "\xff", "\xe2\x82"})
    EXPECT_EQ(escaped("a" + forbidden + "z"), "a\uFFFDz");
  write("a.csv", "gene,s\x01t,u,v\na\vb,1,2,3\nc\x1bq,3,1,2\ne,2,2,5\n");
  ASSERT_TRUE(ends(0, "snmf factorize a.csv --rank 2 --restarts 2 --bands --out r"));
  EXPECT_THAT(text("r/components.svg"), testing::HasSubstr("a b"));
  for (const fs::directory_entry& entry : fs::directory_iterator(folder / "r")) {
    if (entry.path().extension() != ".svg" && entry.path().extension() != ".html") continue;
    EXPECT_EQ(read_file(entry.path()).find_first_of("\x01\v\x1b"), std::string::npos) << entry.path();
  }
}

TEST_F(CommonFaults, ASmallJobIsNotSentToAGpu) {
  write("x.npy", npy_bytes(random_matrix(96, 20, 1)));
  EXPECT_TRUE(ends(0, "snmf factorize x.npy --rank 5 --restarts 4 --out r",
                   "too little work to repay starting a GPU"));
}

TEST_F(CommonFaults, AKilledJobIsFinishedByTheSameCommand) {
  write("x.npy", npy_bytes(random_matrix(30, 40, 1)));
  const std::string job = "snmf factorize x.npy --rank 9 --tol 0 --max-iter 2000 --verdict never --restarts ";
  ASSERT_TRUE(ends(0, job + "20 --out whole"));
  // The third line of progress comes after the first checkpoint.
  ASSERT_TRUE(ends(0,
                   job + "100000 --out r 2>log & " + until("[ $(grep -c '^[0-9]*/' log) -ge 3 ]") +
                       "kill -9 $!; wait; " + job + "20 --out r",
                   "resuming"));
  EXPECT_THAT(text("r/restarts.csv"), testing::StartsWith(text("whole/restarts.csv")));
}

TEST_F(CommonFaults, NothingIsClaimedWithoutEvidence) {
  write("a.csv", "2,1\n1,2\n");
  ASSERT_TRUE(ends(
      0,
      "snmf factorize a.csv --rank 2 --out one && snmf factorize a.csv --rank 2 --verdict always --out r"));
  EXPECT_FALSE(json("one/summary.json").contains("verdict"));
  EXPECT_EQ(json("r/summary.json")["verdict"], "not_unique");
  EXPECT_FALSE(fs::exists(folder / "r/stability.csv"));
}

}  // namespace
}  // namespace snmf::test
