// A result folder never feeds a job its own pictures, and never shows or loses a user's file.
#include "tests/support/command.hpp"

namespace snmf::test {
namespace {

using UsersFiles = WithCommand;
using testing::HasSubstr;
using testing::Not;

TEST_F(UsersFiles, ResultsAmongTheImagesAreNoInput) {
  write("faces/1.pgm", "P2 2 2 255 1 2 3 4");
  write("faces/2.pgm", "P2 2 2 255 4 3 2 1");
  for (const std::string out : {"faces/fit", "faces/fit", "faces", "faces"}) {
    ASSERT_TRUE(ends(0, "snmf factorize faces --rank 1 --resize 2x2 --out " + out));
    EXPECT_EQ(json(out + "/summary.json")["columns"], 2);
  }
}

TEST_F(UsersFiles, AreNotShownInTheReport) {
  write("x.csv", "1,2,4\n2,5,7\n");
  write("fit/methods.csv", "method,relative_error\nprivate,1\n");
  write("fit/basis.png", "private");
  ASSERT_TRUE(ends(0, "snmf factorize x.csv --rank 1 --out fit && snmf report fit"));
  EXPECT_THAT(text("fit/report.html"), Not(HasSubstr("private")));
  EXPECT_THAT(text("fit/report.html"), Not(HasSubstr("Basis")));
}

TEST_F(UsersFiles, AreNotLostWithoutOverwrite) {
  write("x.csv", "3,9,6\n1,NA,2\n2,6,4\n");
  const std::string job = "snmf factorize x.csv --rank 1 --out fit";
  ASSERT_TRUE(ends(0, job + " --save-filled && " + job));
  EXPECT_NEAR(array("fit/filled.npy")(1, 1), 3, 1e-3);

  EXPECT_TRUE(ends(2, "snmf project fit/H.npy --sparseness 0.5 --along rows --out fit/W.npy",
                   "part of another job's result"));

  write("fit/H.npy", "my array");
  ASSERT_TRUE(ends(0, job, "is kept as"));
  EXPECT_EQ(text("fit/H.changed1.npy"), "my array");

  write("fit/W.csv", "my notes");
  EXPECT_TRUE(ends(2, job, "W.csv has been edited"));
  EXPECT_TRUE(ends(0, "snmf report fit"));
  EXPECT_EQ(text("fit/W.csv"), "my notes");
  ASSERT_TRUE(ends(0, job + " --overwrite"));
  EXPECT_NE(text("fit/W.csv"), "my notes");
}

}  // namespace
}  // namespace snmf::test
