#include <numeric>

#include "host/core/files.hpp"
#include "host/core/scan.hpp"
#include "host/io/arrays/npy.hpp"
#include "tests/io/read.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/npy_file.hpp"
#include "tests/support/scratch.hpp"

namespace snmf::test {
namespace {

using namespace std::string_literals;

double sum_of(const Matrix& x) { return std::accumulate(x.values().begin(), x.values().end(), 0.0); }

class Readers : public InScratch {
 protected:
  testing::AssertionResult refuses(const std::string& name, const std::string& content,
                                   const std::string& why) {
    const fs::path path = write(name, content);
    return is_refused([&] { read(path); }, why);
  }

  const Matrix small = matrix({{1, 2, 3}, {4, 5, 10}});
};

TEST_F(Readers, NpyInEveryOrder) {
  for (const std::string& file :
       {npy_file("'<f8'", "(2, 3)", bytes_of<double>({1, 2, 3, 4, 5, 10})),
        npy_file("'<f4'", "(2, 3)", bytes_of<float>({1, 4, 2, 5, 3, 10}), true),
        npy_file("'<i8'", "(2L, 3L)", bytes_of<std::int64_t>({1, 2, 3, 4, 5, 10})),
        npy_file("'<f2'", "(2,3)", bytes_of<std::uint16_t>({0x3c00, 0x4000, 0x4200, 0x4400, 0x4500, 0x4900})),
        npy_file("'>u2'", "(2, 3)", "\0\1\0\2\0\3\0\4\0\5\0\12"s), npy_bytes(small)}) {
    EXPECT_TRUE(all_near(read(write("a.npy", file)), small, 0)) << file.substr(10, 50);
  }
}

TEST_F(Readers, BadNpyIsRefusedBeforeAnythingIsAllocated) {
  EXPECT_TRUE(refuses("a.npy", "", "is empty"));
  EXPECT_TRUE(refuses("a.npy", "1,2\n3,4\n", "is not a .npy file"));
  EXPECT_TRUE(refuses("a.npy", npy_file("'<f8'", "(1000000000000, 1000000000000)", "x"), "is truncated"));
  EXPECT_TRUE(refuses("a.npy", npy_file("'|u1'", "(1, 1)", "xy"), "several arrays"));
  EXPECT_TRUE(refuses("a.npy", npy_file("'|u1'", "(1, 3, 1, 2)", "abcdef"), "4 dimensions"));
  EXPECT_TRUE(refuses("a.npy", npy_file("'|u1'", "()", "x"), "0 dimensions"));
  EXPECT_TRUE(refuses("a.npy", npy_file("'|u1'", "(-1, 1)", "x"), "no valid 'shape'"));
  EXPECT_TRUE(refuses("a.npy", npy_file("'<c16'", "(1, 1)", ""), "type <c16"));
  EXPECT_TRUE(refuses("a.npy", npy_file("'|O'", "(1, 1)", ""), "type |O"));
  EXPECT_TRUE(refuses("a.npy", npy_file("[('a', '<f8')]", "(1,)", ""), "records"));
  EXPECT_TRUE(refuses("a.npy", "\x93NUMPY\2\0\xff\xff\xff\xff"s, "no matrix needs"));
  EXPECT_TRUE(is_refused([&] { read(folder / "absent.npy"); }, "No such file"));
}

TEST_F(Readers, EveryTruncationIsRefused) {
  for (const auto& [name, whole] :
       {std::pair("a.npy", npy_bytes(small)), std::pair("a.pgm", "P5\n3 2\n255\n\1\2\3\4\5\12"s)}) {
    for (std::size_t length = 6; length < whole.size(); ++length) {
      EXPECT_TRUE(refuses(name, whole.substr(0, length), "truncated")) << name << " at " << length;
    }
  }
}

TEST_F(Readers, DamagedFilesAreReadOrRefusedAndNothingElse) {
  std::mt19937 random(1);
  int refused = 0;
  for (const auto& [name, whole] :
       {std::pair("a.npy", npy_bytes(small)), std::pair("a.pgm", "P2 3 2 99 1 2 3 4 5 10"s)}) {
    for (int trial = 0; trial < 150; ++trial) {
      std::string damaged = whole;
      damaged[random() % std::min<std::size_t>(whole.size(), 72)] = "09 ,('#\n\xff"[random() % 10];
      try {
        EXPECT_LE(read(write(name, damaged)).values().size(), whole.size());
      } catch (const InputError&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 100);
}

TEST_F(Readers, PgmAsProgramsWriteIt) {
  const std::string pixels = "\1\2\3\4\5\12";
  for (const std::string& file :
       {"P5\n3 2\n255\n" + pixels, "P5 3 2 255 " + pixels + "\n", "P5\r\n3 2\r\n255\r\n" + pixels,
        "P5\n# made by x\n3\t2 #\n255\n" + pixels, "P5\n3 2\n65535\n\0\1\0\2\0\3\0\4\0\5\0\12"s,
        "P2\n3 2\n10\n1 2 3\n4 5 10"s, "P2\r\n3 2\r\n10\r\n 1  2 3 # row\r\n4 5 10\r\n\r\n"s}) {
    EXPECT_TRUE(all_near(read(write("a.PGM", file)), small, 0)) << file;
  }
  // Pixels that look like blanks or comments are still pixels.
  EXPECT_TRUE(all_near(read(write("a.pgm", "P5\n3 1\n255\n\n# ")), matrix({{10, 35, 32}}), 0));
}

TEST_F(Readers, BadPgm) {
  EXPECT_TRUE(refuses("a.pgm", "P4\n8 1\na", "not a PGM or PPM"));
  EXPECT_TRUE(refuses("a.pgm", "P5\n2000000000 2000000000\n255\nabc", "is truncated"));
  EXPECT_TRUE(refuses("a.pgm", "P2\n2000000000 2000000000\n255\n1 2", "is truncated"));
  EXPECT_TRUE(refuses("a.pgm", "P5\n0 1\n255\na", "no width"));
  EXPECT_TRUE(refuses("a.pgm", "P5\r\n3 1\r\n255\r\nab\r\n", "line endings"));
  EXPECT_TRUE(refuses("a.pgm", "P2\n2 1\n9\n1 10", "row 1, column 2"));
  EXPECT_TRUE(refuses("a.pgm", "P2\n2 1\n9\n1.5 2", "row 1, column 1"));
  EXPECT_TRUE(refuses("a.pgm", "P2\n2 1\n9\n1 2 3", "more than"));
}

TEST_F(Readers, FoldersAreWalkedInNaturalOrder) {
  const std::vector<std::string> names{"s1/2.pgm", "s1/010.pgm", "s1/11.PGM",
                                       "S2/1.pgm", "s10/1.pgm",  "t.pgm"};
  for (std::size_t i = 0; i < names.size(); ++i) write(names[i], "P2 2 2 9 " + std::to_string(i) + " 7 8 9");
  write("README", "text");
  write("s1/._2.pgm", "a Mac's resource fork");
  fs::create_directory_symlink(folder, folder / "s1/loop");
  const Input input = open_input(folder);
  EXPECT_EQ(input.labels.columns, names);
  EXPECT_THAT(input.reading.left_out, testing::ElementsAre("README is no image"));
  EXPECT_TRUE(
      all_near(read(folder), matrix({{0, 1, 2, 3, 4, 5}, Vector(6, 8), Vector(6, 7), Vector(6, 9)}), 0));
}

TEST_F(Readers, AFoldersOddImageIsNamedEvenIfItComesFirst) {
  EXPECT_TRUE(is_refused([&] { read(folder); }, "or WebP images"));
  write("b.pgm", "P2 1 1 9 1");
  write("c.pgm", "P2 1 1 9 1");
  for (const char* odd : {"P2 2 1 9 1 1", "P2 1 1 65535 1"}) {
    write("a.pgm", odd);
    EXPECT_TRUE(is_refused([&] { read(folder); }, "a.pgm is "));
  }
}

TEST_F(Readers, TheDatasHashFollowsItsValuesOnly) {
  const std::vector<float> by_rows{1, 2, 3, 4, 5, 10};
  EXPECT_EQ(hash_of_matrix(small.view()), hash_of_matrix(MatrixView::row_major(by_rows.data(), {2, 3})));
  EXPECT_NE(hash_of_matrix(small.view()), hash_of_matrix(MatrixView::column_major(small.data(), {3, 2})));
  EXPECT_NE(hash_of_matrix(small.view()), hash_of_matrix(times(small, 2).view()));
}

TEST(RealFiles, ReadToTheirListedSums) {
  SNMF_NEED_DATA("formats");
  const Matrix a = matrix({{0, 1, 2, 3}, {10, 0, 12, 13}, {20, 21, 0, 23}});
  for (const char* kind : {"npy", "pgm"}) {
    for (const auto& entry : fs::directory_iterator(data_path("formats") / kind)) {
      const std::string name = entry.path().filename();
      if (name == "bool.npy") continue;
      EXPECT_TRUE(all_near(read(entry), times(a, name.ends_with("16bit.pgm") ? 1000 : 1), 0)) << name;
    }
  }
  EXPECT_EQ(sum_of(read(data_path("formats/npy/bool.npy"))), 9);
  EXPECT_EQ(sum_of(read(data_path("cbcl/cbcl.npy"))), 111458493);
  EXPECT_EQ(sum_of(read(data_path("orl"))), 464221104);
  EXPECT_TRUE(is_refused([] { read(data_path("yaleb/yaleB11")); }, "Ambient.pgm is 640 wide and 480 high"));
}

}  // namespace
}  // namespace snmf::test
