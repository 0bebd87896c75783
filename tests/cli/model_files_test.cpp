// Weights, missing entries and known components, in the jobs of many fits and in `topics`.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "host/io/csv.hpp"
#include "host/solve/solution.hpp"
#include "tests/support/command.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/matrices.hpp"

namespace snmf::test {
namespace {

class FilesOfAModel : public WithCommand {
 protected:
  /// Three components with 2% of noise, of which known.npy has the first two.
  void SetUp() override {
    WithCommand::SetUp();
    const auto sharpened = [](const Matrix& factor) {
      return mapped(factor, [](double entry) { return std::pow(entry, 4); });
    };
    const Matrix w = sharpened(random_matrix(24, 3, 1));
    Matrix x = matrix_product(w, sharpened(random_matrix(3, 40, 2)));
    multiply_entries(x, mapped(random_matrix(24, 40, 3), [](double draw) { return 0.97 + 0.06 * draw; }));
    known = Matrix(w.view().block(0, 0, {24, 2}));
    write("known.npy", npy_bytes(known));
    write("x.npy", npy_bytes(x));
    Matrix weights = random_matrix(24, 40, 4);
    write("weights.npy", npy_bytes(weights));
    x(1, 2) = 1e6, weights(1, 2) = 0;
    write("spiked.npy", npy_bytes(x));
    write("masking.npy", npy_bytes(weights));
    for (Index j = 0; j < x.columns(); ++j) x((j + 23) % 24, j) = NAN;
    write("holes.npy", npy_bytes(x));
  }

  /// Runs a study of one cell, takes out its instance, and replays that as a fit.
  void study_and_replay(const std::string& settings, double most_error = 0.03) {
    write("study.json",
          fmt::format(R"({{"job": "study", "grid": {{"rank": 3}}, "restarts": 4, {}}})", settings));
    ASSERT_TRUE(
        ends(0,
             "rm -rf s i f; snmf run study.json --out s && snmf instance s --cell 0 --instance 0 --out i && "
             "snmf run i/config.json --out f"));
    const double error = json("f/summary.json")["relative_error"];
    EXPECT_LT(error, most_error);
    read_csv(folder / "s/instances.csv", [&](const CsvRow& instance) {
      EXPECT_NEAR(number_in(instance, "relative_error"), error, 1e-3 * error);
      return true;
    });
    const auto product = [&](const std::string& from) {
      return matrix_product(array(from + "/W.npy"), array(from + "/H.npy"));
    };
    EXPECT_TRUE(all_near(product("i"), product("f"), 1e-3));
  }

  Matrix known;
};

TEST_F(FilesOfAModel, AreAStudysAndItsReplays) {
  study_and_replay(R"("input": "spiked.npy", "weights": "masking.npy")");
  study_and_replay(R"("input": "holes.npy")");
  read_csv(folder / "s/cells.csv", [&](const CsvRow& cell) {
    const Json fit = json("f/summary.json");
    EXPECT_EQ(number_in(cell, "shrinkage"), fit["shrinkage"]);
    return true;
  });
  study_and_replay(R"("input": "holes.npy", "shrinkage": 0.01)", 0.1);
  study_and_replay(R"("input": "x.npy", "init_w": "known.npy", "fixed_w": 2)");
  EXPECT_TRUE(all_near(Matrix(array("i/W.npy").view().block(0, 0, {24, 2})), known, 0));
}

TEST_F(FilesOfAModel, MakeAnotherStudyWhenTheyChange) {
  study_and_replay(R"("input": "x.npy", "weights": "weights.npy")");
  write("weights.npy", npy_bytes(random_matrix(24, 40, 5)));
  EXPECT_TRUE(ends(2, "snmf run study.json --out s", "weights"));
  EXPECT_TRUE(ends(2, "snmf instance s --cell 0 --instance 0 --out j", "is not the file that the study had"));
}

TEST_F(FilesOfAModel, NeedAnInputInAStudy) {
  write("study.json",
        R"({"job": "study", "grid": {"rank": 2, "rows": 24, "columns": 40}, "weights": "weights.npy"})");
  EXPECT_TRUE(ends(2, "snmf run study.json --out s", "weights is set, but there is no input"));
}

TEST_F(FilesOfAModel, LetASurveyCountTheComponentsBeyondThoseKnown) {
  const std::string survey = "snmf rank x.npy --init-w known.npy --out r ";
  EXPECT_TRUE(ends(2, survey, "use --fixed-w 2"));
  EXPECT_TRUE(ends(2, survey + "--fixed-w 2 --ranks 1:4", "a rank counts the 2 fixed columns too"));
  ASSERT_TRUE(ends(0, survey + "--fixed-w 2 --ranks 2:5"));
  EXPECT_EQ(json("r/summary.json")["recommended_rank"], 3);
}

TEST_F(FilesOfAModel, BeginASurveyAboveARankWhoseDivergenceIsInfinite) {
  known(5, 0) = known(5, 1) = 0;
  write("known.npy", npy_bytes(known));
  ASSERT_TRUE(ends(0,
                   "snmf rank x.npy --init-w known.npy --fixed-w 2 --loss kl --max-iter 30 --restarts 3 "
                   "--folds 3 --out r"));
  EXPECT_THAT(text("r/ranks.csv"), testing::Not(testing::HasSubstr("\n2,")));
  EXPECT_THAT(text("r/summary.json"), testing::Not(testing::HasSubstr("try lower ones")));
}

TEST_F(FilesOfAModel, SeedATopicWithSomeWords) {
  std::string lines;
  for (const char* text : {"cat dog cat", "dog cat dog", "otter heron", "heron otter otter", "cat dog heron"})
    lines += Json{{"text", text}}.dump() + "\n";
  write("documents.jsonl", lines);
  write("seeds.csv", "word,river\nOtter,3\nkingfisher,2\nheron,1\n");
  ASSERT_TRUE(ends(0, "snmf topics documents.jsonl --rank 2 --init-w seeds.csv --fixed-w 1 --out r",
                   "such as \"kingfisher\""));
  const Matrix w = array("r/W.npy");
  EXPECT_THAT(Vector(w.column(0), w.column(1)), testing::UnorderedElementsAre(0, 0, 1, 3));
  EXPECT_THAT(text("r/report.html"), testing::HasSubstr("Topic 0, given as river"));
  EXPECT_THAT(text("r/topics.csv"), testing::ContainsRegex("otter.*heron"));
}

}  // namespace
}  // namespace snmf::test
