// Every setting for reading is applied to an input or refused by name, and one selection serves every format.
#include <fmt/format.h>

#include <set>

#include "host/core/spelling.hpp"
#include "host/jobs/settings/schema.hpp"
#include "snmf/files.hpp"
#include "tests/support/archive_file.hpp"
#include "tests/support/command.hpp"
#include "tests/support/npy_file.hpp"

#ifdef SNMF_HAS_HDF5
#include "tests/io/hdf5_writer.hpp"
#endif

namespace snmf::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

class ReadingSettings : public WithCommand {
 protected:
  /// Saves `x` in every format. Where a format has labels, they are r1 to r4 and c1 to c3.
  void SetUp() override {
    WithCommand::SetUp();
    std::string entries = "%%MatrixMarket matrix coordinate integer general\n4 3 12\n";
    std::string by_rows;
    std::string by_columns;
    Members images;
    for (Index j = 0; j < 3; ++j) {
      std::string pixels;
      for (Index i = 0; i < 4; ++i) {
        entries += fmt::format("{} {} {}\n", i + 1, j + 1, x(i, j));
        pixels += static_cast<char>(x(i, j));
      }
      by_columns += pixels;
      std::swap(pixels[1], pixels[2]);
      images.emplace_back(fmt::format("c{}.pgm", j + 1), "P5 2 2 255\n" + pixels);
      write("images/" + images.back().first, images.back().second);
    }
    for (Index i = 0; i < 12; ++i) by_rows += static_cast<char>(x(i / 3, i % 3));
    write_archive(folder / "images.tar", images);
    write("stack.npy", npy_file("'|u1'", "(3, 2, 2)", "\7\3\2\4\1\0\11\6\5\10\2\1"s));
    write("x.pgm", "P5 3 4 255\n" + by_rows);
    write("x.csv", "7,1,5\n2,9,2\n3,0,8\n4,6,1\n");
    write("x.idx", "\0\0\x08\2\0\0\0\4\0\0\0\3"s + by_rows);
    write("x.npy", npy_bytes(x));
    write("fortran.npy", npy_file("'|u1'", "(4, 3)", by_columns, true));
    write_archive(folder / "x.npz", {{"X.npy", npy_bytes(x)}});
    write("x.mtx", entries);
    write("cells/matrix.mtx", entries);
    write("cells/features.tsv", "E1\tr1\nE2\tr2\nE3\tr3\nE4\tr4\n");
    write("cells/barcodes.tsv", "c1\nc2\nc3\n");
    write("mixed/matrix.mtx", entries);
    write("mixed/features.tsv",
          "E1\tr1\tGene Expression\nE2\tr2\tGene Expression\nE3\tr3\tGene Expression\nCD4\tCD4\tAntibody "
          "Capture\n");
    write("mixed/barcodes.tsv", "c1\nc2\nc3\n");
#ifdef SNMF_HAS_HDF5
    write("x.mat", bytes_of<std::int32_t>({0, 4, 3, 0, 2}) + "X\0"s + bytes_of(x.values()));
    const Hdf5Writer file(folder / "x.h5ad");
    file.numbers("X", {3, 4}, x.values(), H5T_IEEE_F32LE);
    file.strings("var/_index", {"r1", "r2", "r3", "r4"});
    file.strings("obs/_index", {"c1", "c2", "c3"});
    inputs.insert(inputs.end(), {"x.mat", "x.h5ad"});
#endif
  }

  [[nodiscard]] Matrix read(const std::string& name, const Json& settings = Json::object()) const {
    const InputData input = read_input(folder / name, settings.dump());
    return input.x.sparse() != nullptr ? input.x.sparse()->dense() : Matrix(input.x.dense());
  }

  /// Makes a folder look as 0.2.0 left it, when it had ignored these settings.
  void backdate(const std::string& name, const Json& ignored) {
    Json config = json(name + "/config.json");
    config.update(ignored);
    write(name + "/config.json", config.dump());
    Json summary = json(name + "/summary.json");
    summary["reading"].erase("is_subset");
    write(name + "/summary.json", summary.dump());
  }

  const Matrix x = matrix({{7, 1, 5}, {2, 9, 2}, {3, 0, 8}, {4, 6, 1}});
  std::vector<std::string> inputs{"x.csv", "x.npy", "fortran.npy", "x.npz",  "x.idx",     "x.mtx",
                                  "cells", "x.pgm", "stack.npy",   "images", "images.tar"};
};

TEST_F(ReadingSettings, EachIsAppliedToEachFormatOrRefusedByName) {
  struct Case {
    Json value;
    std::vector<std::string> takers;
  };
  const std::vector<std::string> sets{"images", "images.tar", "stack.npy"};
  const std::map<std::string, Case> cases{{"variable", {"absent", {"x.npz", "x.mat", "x.h5ad"}}},
                                          {"resize", {"1x1", {"x.pgm", "images", "images.tar"}}},
                                          {"color", {"rgb", sets}},
                                          {"image_order", {"row", sets}},
                                          {"skip_unreadable", {true, {"images", "images.tar"}}},
                                          {"header", {"yes", {"x.csv"}}},
                                          {"row_labels", {"yes", {"x.csv"}}},
                                          {"label_columns", {1, {"x.csv"}}},
                                          {"skip_lines", {1, {"x.csv"}}},
                                          {"delimiter", {"semicolon", {"x.csv"}}},
                                          {"decimal", {"comma", {"x.csv"}}},
                                          {"totals", {"drop", {"x.csv"}}},
                                          {"encoding", {"utf-16le", {"x.csv"}}},
                                          {"keep_rows", {"1:2", inputs}},
                                          {"drop_rows", {"2", inputs}},
                                          {"keep_columns", {"2:", inputs}},
                                          {"drop_columns", {"1", inputs}},
                                          {"negative", {"zero", inputs}}};
  // These change nothing in a sound input. Other tests give them something to act on.
  const std::set<std::string> idle{"skip_unreadable", "totals", "negative"};
  for (const std::string& name : inputs) {
    ASSERT_TRUE(all_near(read(name), x, 0)) << name;
    for (const std::string key : kReadingKeys) {
      const Case& each = cases.at(key);
      std::string outcome = "the same";
      try {
        if (!all_near(read(name, {{key, each.value}}), x, 0)) outcome = "another matrix";
      } catch (const InputError& error) {
        outcome = error.what();
      }
      const bool is_taken = std::ranges::count(each.takers, name) > 0;
      EXPECT_EQ(outcome.starts_with(setting(key) + " is for "), !is_taken)
          << key << ", " << name << ": " << outcome;
      EXPECT_EQ(outcome == "the same", is_taken && idle.contains(key)) << key << ", " << name;
    }
  }
}

TEST_F(ReadingSettings, RowsAndColumnsAreChosenByNumberInEveryFormat) {
  for (const std::string& name : inputs) {
    EXPECT_TRUE(all_near(read(name, {{"keep_rows", "1,3:"}, {"drop_rows", "4"}, {"drop_columns", "2:2"}}),
                         matrix({{7, 5}, {3, 8}}), 0))
        << name;
    for (const char* list : {"9", "9:", "3:2", "absent"})
      EXPECT_TRUE(is_refused(
          [&] {
            static_cast<void>(read(name, {{"drop_columns", list}}));
          },
          "lists"))
          << name;
    EXPECT_THROW(static_cast<void>(read(name, {{"drop_rows", "1:"}})), InputError) << name;
  }
}

TEST_F(ReadingSettings, AndByLabelAndSparseStaysSparse) {
  const InputData input = read_input(folder / "cells", R"({"keep_rows": "r4,E2", "drop_columns": "c1"})");
  ASSERT_NE(input.x.sparse(), nullptr);
  EXPECT_TRUE(all_near(input.x.sparse()->dense(), matrix({{9, 2}, {6, 1}}), 0));
  EXPECT_EQ(input.row_labels, (std::vector<Label>{{"E2", "r2"}, {"E4", "r4"}}));
  EXPECT_EQ(input.column_labels, (std::vector<Label>{{"c2"}, {"c3"}}));
  EXPECT_EQ(Json::parse(input.reading)["left_out"],
            Json::array({"row 1 \"E1\"", "row 3 \"E3\"", "column 1 \"c1\""}));
}

TEST_F(ReadingSettings, OfSeveralTypesOfFeatureTheGenesAreTaken) {
  EXPECT_TRUE(all_near(read("mixed"), matrix({{7, 1, 5}, {2, 9, 2}, {3, 0, 8}}), 0));
  EXPECT_THAT(shell("snmf inspect mixed").out,
              HasSubstr("give --keep-rows a type such as \"Antibody Capture\""));
  EXPECT_TRUE(all_near(read("mixed", {{"keep_rows", "Antibody Capture"}}), matrix({{4, 6, 1}}), 0));
  EXPECT_TRUE(all_near(read("mixed", {{"keep_rows", "1:"}}), x, 0));
  write("mixed/features.tsv", "a\ta\tPeaks\nb\tb\tPeaks\nc\tc\tPeaks\nCD4\tCD4\tAntibody Capture\n");
  EXPECT_TRUE(ends(2, "snmf inspect mixed", "has 2 types of feature"));
  write("mixed/features.tsv", "a\ta\tchr1\nb\tb\tchr1\nc\tc\tchr2\nd\td\tchrX\n");
  EXPECT_TRUE(all_near(read("mixed"), x, 0));
}

TEST_F(ReadingSettings, EveryJobChoosesBeforeItTransposes) {
  write("chosen.npy", npy_bytes(matrix({{7, 1, 5}, {3, 0, 8}, {4, 6, 1}})));
  for (const char* job :
       {"factorize --rank 2", "factorize --rank 2 --transpose", "pca --rank 1", "vq --rank 2"}) {
    ASSERT_TRUE(ends(
        0, fmt::format(
               "snmf {0} x.npy --drop-rows 2 --overwrite --out a && snmf {0} chosen.npy --overwrite --out b",
               job)));
    EXPECT_EQ(json("a/summary.json").at("data_hash"), json("b/summary.json").at("data_hash")) << job;
  }
  ASSERT_TRUE(ends(0, "snmf project x.mtx --drop-rows 2 --sparseness 0.5 --along rows --out p.npy"));
  EXPECT_EQ(array("p.npy").shape(), (Shape{3, 3}));
}

TEST_F(ReadingSettings, NewSamplesHaveTheModelsFeatures) {
  for (const auto& [fitted, encoded, samples] : std::vector<std::tuple<std::string, std::string, Index>>{
           {"x.npy --drop-rows 2", "x.mtx", 3},
           {"x.npy --keep-rows 2: --keep-columns 1:2", "x.npy", 3},
           {"x.npy --drop-columns 1 --transpose", "x.npy", 4},
           {"x.npy --drop-columns 3", "x.npy --keep-columns 1:", 3},
           {"cells --drop-rows r1 --drop-columns c2", "cells", 2},
           {"mixed", "mixed", 3},
           {"mixed --keep-rows 'Antibody Capture,r1'", "mixed", 3},
           {"images --drop-rows 1 --drop-columns c1.pgm", "images/c2.pgm", 1},
           {"x.csv --header no --delimiter comma --keep-rows 1:", "x.npy", 3}}) {
    ASSERT_TRUE(ends(0, fmt::format("snmf factorize {} --rank 2 --overwrite --out fit && snmf transform fit "
                                    "{} --overwrite --out codes",
                                    fitted, encoded)));
    EXPECT_EQ(json("codes/summary.json")["columns"], samples) << fitted;
    EXPECT_EQ(json("codes/summary.json")["missing"], 0) << fitted;
  }
  EXPECT_TRUE(ends(2, "snmf transform fit x.npy --header no --out other", "--header is for a table"));
  write("a.jsonl", "{\"text\":\"apple pear\"}\n{\"text\":\"pear fig\"}\n");
  EXPECT_TRUE(ends(2,
                   "snmf topics a.jsonl --rank 1 --min-documents 1 --out topics && snmf transform topics "
                   "a.jsonl --drop-rows 1 --out other",
                   "--drop-rows is for"));
}

TEST_F(ReadingSettings, AFolderWhoseSettingsWereIgnoredStillOpens) {
  // The identity has three best fits of rank 2, with different products, so checking a witness reads the
  // input.
  write("tied/matrix.mtx", "%%MatrixMarket matrix coordinate integer general\n3 3 3\n1 1 1\n2 2 1\n3 3 1\n");
  write("tied/features.tsv", "a\ta\tGene Expression\nb\tb\tGene Expression\nc\tc\tAntibody Capture\n");
  write("tied/barcodes.tsv", "c1\nc2\nc3\n");
  ASSERT_TRUE(ends(0, "snmf factorize tied --keep-rows 1: --rank 2 --restarts 16 --out fit"));
  backdate("fit", {{"keep_rows", nullptr},
                   {"drop_rows", "absent"},
                   {"drop_columns", "1"},
                   {"header", "yes"},
                   {"color", "rgb"}});
  EXPECT_THAT(shell("snmf verify fit").out, HasSubstr("fits the input"));
  ASSERT_TRUE(ends(0, "snmf report fit && snmf transform fit tied --out codes"));
  EXPECT_EQ(json("codes/summary.json")["columns"], 3);
  EXPECT_EQ(json("codes/summary.json")["missing"], 0);
}

}  // namespace
}  // namespace snmf::test
