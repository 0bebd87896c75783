#include <zlib.h>

#include "host/io/csv.hpp"
#include "host/io/input.hpp"
#include "tests/io/read.hpp"
#include "tests/support/archive_file.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/npy_file.hpp"
#include "tests/support/scratch.hpp"

namespace snmf::test {
namespace {

class SparseFiles : public InScratch {
 protected:
  Matrix market(const std::string& kind, const std::string& rest) {
    return read(write("x.mtx", "%%MatrixMarket matrix " + kind + "\n" + rest));
  }

  fs::path zipped(const std::map<std::string, std::string>& arrays) {
    Members members;
    for (const auto& [name, bytes] : arrays) members.emplace_back(name + ".npy", bytes);
    return write_archive(folder / "x.npz", members);
  }

  static std::string integers(const std::vector<int>& values) {
    return npy_file("'<i4'", "(" + std::to_string(values.size()) + ",)", bytes_of(values));
  }
};

TEST_F(SparseFiles, MatrixMarketInEveryForm) {
  const Matrix symmetric = matrix({{1, 2}, {2, 0}});
  EXPECT_TRUE(
      all_near(market("coordinate real general", "2 2 4\n2 1 2\n1 2 1.5\n1 1 1\n1 2 +5e-1\n"), symmetric, 0));
  EXPECT_TRUE(all_near(market("Coordinate Integer Symmetric\r", "% note\r\n\r\n 2\t2  2 \r\n1 1 1\r\n2 1 2"),
                       symmetric, 0));
  EXPECT_TRUE(all_near(market("array real symmetric", "2 2\n1\n2\n0\n"), symmetric, 0));
  EXPECT_TRUE(all_near(market("array integer general", "2 3\n1\n2\n3\n4\n5\n6\n"),
                       matrix({{1, 3, 5}, {2, 4, 6}}), 0));
  EXPECT_TRUE(all_near(market("coordinate pattern hermitian", "2 2 1\n2 1\n"), matrix({{0, 1}, {1, 0}}), 0));
  EXPECT_TRUE(all_near(market("array real skew-symmetric", "3 3\n1\n2\n3\n"),
                       matrix({{0, -1, -2}, {1, 0, -3}, {2, 3, 0}}), 0));
}

TEST_F(SparseFiles, MatrixMarketFaultsAreNamedByLine) {
  for (const auto& fault : std::vector<std::array<std::string, 3>>{
           {"coordinate complex general", "", R"(line 1: snmf does not read "complex")"},
           {"coordinate real general", "2 2 2\n1 1 1\n", "truncated, after 1 of its 2"},
           {"coordinate real general", "2 2 1\n1 1 1\n2 2 2\n", "line 4: the header promised only 1"},
           {"coordinate real general", "2 2 1\n0 1 1\n", "line 3: a row is numbered from 1 to 2, not 0"},
           {"coordinate real general", "2 2 1\n1 1 1,5\n", R"(a value should stand here, not "1,5")"},
           {"coordinate pattern general", "2 2 1\n1 1 7\n", "should end before"},
           {"coordinate real symmetric", "2 3 0\n", "must be square"},
           {"coordinate real general", "1000000000000 1 0\n", "impossible"},
           {"array real general", std::string(2'000'000, '1'), "longer than the limit"}}) {
    EXPECT_TRUE(is_refused([&] { market(fault[0], fault[1]); }, fault[2]));
  }
}

TEST_F(SparseFiles, GzippedWholeOrTruncated) {
  const fs::path path = folder / "x.mtx.gz";
  gzFile file = gzopen(path.c_str(), "wb");
  gzputs(file, "%%MatrixMarket matrix coordinate real general\n1 2 1\n1 2 7\n");
  gzclose(file);
  EXPECT_TRUE(all_near(read(path), matrix({{0, 7}}), 0));
  fs::resize_file(path, fs::file_size(path) - 6);
  EXPECT_TRUE(is_refused([&] { read(path); }, "is truncated"));
}

TEST_F(SparseFiles, ScipysArchivesSoundAndDamaged) {
  const std::map<std::string, std::string> sound{{"format", npy_file("'|S3'", "()", "csr")},
                                                 {"shape", integers({2, 3})},
                                                 {"data", integers({5, 6, 7})},
                                                 {"indices", integers({2, 0, 1})},
                                                 {"indptr", integers({0, 2, 3})}};
  EXPECT_TRUE(all_near(read(zipped(sound)), matrix({{6, 0, 5}, {0, 7, 0}}), 0));
  EXPECT_EQ(open_input(zipped(sound)).nonzeros, 3);
  for (const auto& fault : std::vector<std::array<std::string, 3>>{
           {"indices", integers({3, 0, 1}), "an index is 3"},
           {"indptr", integers({0, 4, 3}), "indptr is 4"},
           {"indptr", integers({0, 3}), "has 2 entries, not 3"},
           {"format", npy_file("'|S3'", "()", "bsr"), "save its tocsr()"}}) {
    auto damaged = sound;
    damaged[fault[0]] = fault[1];
    EXPECT_TRUE(is_refused([&] { read(zipped(damaged)); }, fault[2]));
  }
  EXPECT_TRUE(all_near(read(zipped({{"arr_0", integers({7})}})), as_column({7}), 0));
  EXPECT_TRUE(is_refused([&] { read(write("cut.npz", "PK\3\4")); }, "is truncated"));
}

TEST_F(SparseFiles, UsersTextInATableIsNoFormulaAndComesBackWhole) {
  const std::vector<std::string> texts{"=1+1", "-a", "'quoted", "\"", "a,\"b\"\nc", "", " @x", "é"};
  std::string table = "n,text\n";
  for (const std::string& text : texts) table += "1," + csv_text(text) + "\n";
  EXPECT_EQ(csv_text("=1+1"), "\"'=1+1\"");
  std::vector<std::string> back;
  read_csv(write("t.csv", table), [&](const CsvRow& row) { return back.push_back(row.at("text")), true; });
  EXPECT_EQ(back, texts);
}

TEST(RealFormats, SparseSamplesHaveTheirListedSums) {
  SNMF_NEED_DATA("formats/mtx");
  for (const auto& [name, sum] :
       std::map<std::string, double>{{"mtx/jgl009.mtx", 50},
                                     {"mtx/lund_a.mtx", 18825992055.6},
                                     {"mtx/matrix_array_integer_general.mtx", 72},
                                     {"mtx/matrix_array_real_general.mtx", 72},
                                     {"mtx/matrix_coordinate_integer_general.mtx", 3},
                                     {"mtx/matrix_coordinate_pattern_symmetric.mtx", 5},
                                     {"mtx/matrix_coordinate_real_general.mtx.gz", 3},
                                     {"mtx/nist_ex1.mtx", 33.335},
                                     {"mtx/pores_1.mtx", -35697276.9681},
                                     {"npz/csc_py3.npz", 0}}) {
    const Vector values = read(data_path("formats") / name).values();
    EXPECT_NEAR(std::reduce(values.begin(), values.end()), sum, 1e-11 * std::abs(sum)) << name;
  }
  for (const char* name : {"sparse_coo_array.npz", "sparse_csc_stored.npz", "sparse_csr.npz"}) {
    EXPECT_TRUE(all_near(read(data_path("formats/npz") / name),
                         matrix({{0, 1, 2, 3}, {10, 0, 12, 13}, {20, 21, 0, 23}}), 0))
        << name;
  }
}

}  // namespace
}  // namespace snmf::test
