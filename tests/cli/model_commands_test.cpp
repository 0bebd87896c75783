// The models from the command line, and what their folders and reports say.
#include "tests/support/planted.hpp"
#include "tests/support/study.hpp"

namespace snmf::test {
namespace {

using testing::HasSubstr;

class ModelCommands : public WithStudy {
 protected:
  void SetUp() override {
    WithStudy::SetUp();
    write("x.npy", npy_bytes(data));
    write("counts.csv", "type,ann,bob,cy\nT>G,5,6,5\nC>A,8,1,4\nC>T,2,11,6\n");
    write("catalogue.csv", "type,smoke,=sun\nC>T,0,0.5\nC>A,0.5,0\nT>G,0.25,0.25\n");
  }

  const Matrix data = on_a_baseline(with_noise(planted(14, 40, 3, 1), 0.05, 1), 0.1);
};

TEST_F(ModelCommands, ATableServesAsWAndIsMatchedByLabel) {
  ASSERT_TRUE(ends(0, "snmf transform catalogue.csv counts.csv --loss kl --out r"));
  EXPECT_NEAR(array("r/H.npy")(0, 0), 16, 1e-6);
  EXPECT_NEAR(array("r/H.npy")(1, 1), 22, 1e-6);
  EXPECT_THAT(text("r/H.csv"), testing::AllOf(HasSubstr("\n\"smoke\",16"), HasSubstr("'=sun")));
  EXPECT_THAT(text("r/components.svg"), HasSubstr("smoke, 40.6%: its top features"));
  ASSERT_TRUE(ends(0, "snmf factorize counts.csv --rank 2 --init-w catalogue.csv --fixed-w 2 --out f"));
  EXPECT_TRUE(all_near(array("f/W.npy"), matrix({{0.25, 0.25}, {0.5, 0}, {0, 0.5}}), 0));
  EXPECT_TRUE(all_near(array("f/H.npy"), array("r/H.npy"), 1e-4));
}

TEST_F(ModelCommands, WeightsAreMatchedByLabelAndCheckedForTheirShape) {
  write("weights.csv", "sample,weight\ncy,0\nann,1\nbob,0\n");
  ASSERT_TRUE(ends(0, "snmf factorize counts.csv --rank 1 --weights weights.csv --scale-w sum --out r"));
  EXPECT_TRUE(all_near(array("r/W.npy"), times(matrix({{5}, {8}, {2}}), 1.0 / 15), 1e-6));
  EXPECT_NEAR(array("r/H.npy")(0, 0), 15, 1e-4);
  write("weights.csv", "sample,weight\ncy,1\nann,1\nbob,0\n");
  EXPECT_TRUE(
      ends(2, "snmf factorize counts.csv --rank 1 --weights weights.csv --out r", "its weights differs"));
  EXPECT_TRUE(
      ends(2, "snmf factorize x.npy --rank 1 --weights weights.csv --out s", "each of the 40 samples"));
}

TEST_F(ModelCommands, AWeightForEachSampleLeavesASparseMatrixSparseUnlessEntriesAreMissing) {
  const std::string entries =
      "%%MatrixMarket matrix coordinate real general\n3 3 6\n1 1 5\n2 1 8\n2 2 1\n3 2 11\n1 3 5\n";
  write("whole.mtx", entries + "3 3 6\n");
  write("holed.mtx", entries + "3 3 nan\n");
  write("w.npy", npy_bytes(matrix({{1, 9, 2}})));
  const std::string job = "snmf factorize --rank 2 --restarts 4 --weights w.npy ";
  ASSERT_TRUE(ends(0, job + "whole.mtx --out r"));
  EXPECT_EQ(json("r/summary.json")["nonzeros"], 6);
  EXPECT_EQ(json("r/config.json")["solver"], "coordinate");
  EXPECT_EQ(json("r/summary.json")["momentum"], "on");
  EXPECT_TRUE(ends(0, "snmf run r/config.json --out r", "resuming"));
  ASSERT_TRUE(ends(0, job + "whole.mtx --solver extrapolated --out slow"));
  EXPECT_NEAR(json("r/summary.json")["loss"].get<double>() / json("slow/summary.json")["loss"].get<double>(),
              1, 2e-3);
  ASSERT_TRUE(ends(0, job + "holed.mtx --out holed"));
  EXPECT_EQ(json("holed/config.json")["solver"], "extrapolated");
}

TEST_F(ModelCommands, ASurveyFindsTheRankUnderTheModelThatSuitsTheData) {
  const Matrix clean = times(with_noise(planted(16, 40, 2, 1), 0.02, 1), 1e3);
  Matrix with_junk = clean;
  Matrix weights(1, 40);
  for (Index j = 0; j < 40; ++j) weights(0, j) = j < 8 ? 1e-6 : 1;
  std::ranges::copy(times(planted(16, 8, 1, 5), 1e3).values(), with_junk.data());
  write("junk.npy", npy_bytes(with_junk));
  write("clean.npy", npy_bytes(on_a_baseline(clean, 1e-9)));
  write("w.npy", npy_bytes(weights));
  const auto rank_under = [&](const std::string& flags) {
    EXPECT_TRUE(ends(0, "snmf rank " + flags + " --ranks 1:4 --restarts 3 --folds 3 --overwrite --out r"));
    return json("r/summary.json")["recommended_rank"];
  };
  EXPECT_EQ(rank_under("junk.npy"), 3);
  EXPECT_EQ(rank_under("junk.npy --weights w.npy"), 2);
  for (const std::string model : {"--l1-h 1", "--loss huber", "--loss beta --beta 1.5"})
    EXPECT_EQ(rank_under("clean.npy " + model), 2) << model;
  EXPECT_TRUE(ends(0, "snmf rank clean.npy --dry-run | grep '^time: about'"));
}

TEST_F(ModelCommands, TransformTakesTheModelsLossAndPenalty) {
  ASSERT_TRUE(ends(
      0, "snmf factorize x.npy --rank 3 --loss huber --l1-h 0.02 --tol 1e-8 --precision float64 --out m"));
  ASSERT_TRUE(ends(0, "snmf transform m x.npy --out t"));
  EXPECT_TRUE(all_near(array("t/H.npy"), array("m/H.npy"), 2e-3));
  EXPECT_EQ(json("t/summary.json")["huber_delta"], json("m/summary.json")["huber_delta"]);
  EXPECT_THAT(text("m/report.html"), HasSubstr("columns held at unit norm"));
  EXPECT_TRUE(
      ends(2, "snmf factorize x.npy --rank 3 --loss huber --l1-h 0.03 --tol 1e-8 --precision float64 --out m",
           "different job"));
  EXPECT_TRUE(
      ends(2, "snmf factorize x.npy --rank 3 --loss huber --tol 1e-8 --precision float64 --out m", "l1_h"));
}

TEST_F(ModelCommands, AWitnessUnderAPenaltyIsCheckedWithThatPenalty) {
  write("eye.npy", npy_bytes(matrix({{1, 0, 0}, {0, 1, 0}, {0, 0, 1}})));
  ASSERT_TRUE(
      ends(0, "snmf factorize eye.npy --rank 1 --l1-h 0.1 --restarts 16 --precision float64 --out r"));
  ASSERT_EQ(json("r/summary.json")["verdict"], "not_unique");
  EXPECT_TRUE(ends(0, "snmf verify r"));
  // The same product, at another scale, pays another penalty.
  write("r/witness_W.npy", npy_bytes(times(array("r/witness_W.npy"), 0.5)));
  write("r/witness_H.npy", npy_bytes(times(array("r/witness_H.npy"), 2)));
  EXPECT_TRUE(ends(2, "snmf verify r", "its loss on the input differs"));
}

TEST_F(ModelCommands, AReportOpensWithTheErrorAndThePartsLargestFirst) {
  write("blocks.npy", npy_bytes(blocks({1, 9, 3}, {4, 5})));
  ASSERT_TRUE(ends(0, "snmf factorize blocks.npy --rank 3 --restarts 4 --scale-w sum --out r"));
  EXPECT_EQ(json("r/summary.json")["verdict"], "unique");
  EXPECT_TRUE(ends(0, "snmf verify r"));
  const std::string report = text("r/report.html");
  EXPECT_LT(report.find("Relative error"), report.find("Parts"));
  EXPECT_LT(report.find("Parts"), report.find("Verdict"));
  std::map<std::size_t, double> shares;
  for (const auto& row : table("r/components.csv"))
    shares[text("r/components.svg").find("component " + row.at("component"))] = std::stod(row.at("share"));
  ASSERT_EQ(shares.size(), 3);
  EXPECT_GT(shares.begin()->second, 0.5);
  EXPECT_LT(shares.rbegin()->second, 0.15);
  ASSERT_TRUE(ends(0, "snmf factorize blocks.npy --rank 3 --out one"));
  EXPECT_THAT(text("one/components.csv"), testing::StartsWith("component,share\n0,"));
}

TEST_F(ModelCommands, AHintNeverLeadsToAnotherMeaning) {
  const std::string job = "snmf factorize x.npy --rank 2 --out r ";
  EXPECT_TRUE(ends(2, job + "--loss kullback-leibler", "did you mean \"kl\"?"));
  EXPECT_TRUE(ends(2, job + "--loss itakura-saito", "did you mean \"is\"?"));
  EXPECT_TRUE(ends(2, job + "--sparseness 0.5", "--sparseness-w or --sparseness-h?"));
  EXPECT_TRUE(ends(2, job + "--loss l1", "; use one of"));
  EXPECT_TRUE(ends(2, job + "--init nndsvda", "; use one of"));
  EXPECT_TRUE(ends(2, job + "--fixed-h 1", "; see --help"));
  EXPECT_TRUE(ends(2, job + "--alpha 1", "; see --help"));
}

TEST_F(ModelCommands, AStudySweepsLossesAndPenaltiesAndItsInstancesReplay) {
  write(
      "s.json",
      R"({"job": "study", "device": "cpu", "instances": 2, "restarts": 3, "max_iter": 300, "grid": {"rows": 8,
      "columns": 20, "rank": 2, "noise": 0.02, "loss": ["frobenius", "beta", "huber"], "beta": 1.5, "l1_h": [0, 0.2]}})");
  ASSERT_TRUE(ends(0, study + "--out r"));
  const Table cells = table("r/cells.csv");
  ASSERT_EQ(cells.size(), 6);
  EXPECT_FALSE(cells[0].contains("l2_w"));
  EXPECT_EQ(cells[0].at("beta"), "");
  EXPECT_THAT(text("r/report.html"), HasSubstr("L1 penalty of H 0, 0.2"));
  for (const std::size_t cell : {1, 3, 5}) {
    EXPECT_GT(std::stod(cells[cell].at("mean_relative_error")),
              1.5 * std::stod(cells[cell - 1].at("mean_relative_error")));
    ASSERT_TRUE(
        ends(0, "snmf instance r --cell " + std::to_string(cell) +
                    " --instance 0 --overwrite --out i && snmf run i/config.json --overwrite --out again"));
    EXPECT_NEAR(json("again/summary.json")["misfit"],
                std::stod(table("r/instances.csv").at(2 * cell).at("best_restart_misfit")), 1e-5);
  }
  EXPECT_TRUE(ends(0, study + "--set 'grid.l1_h=[0,0.2,0.4]' --out r", "36 of 54 restarts are already done"));
  EXPECT_TRUE(ends(0, study + "--set grid.loss=kl --out k", "no cell has the beta loss"));
  EXPECT_TRUE(ends(2, study + "--set grid.loss=is --set grid.noise=2 --out z", "plants a matrix with zeros"));
  EXPECT_TRUE(ends(1, "test -e z"));
  ASSERT_TRUE(ends(0, study + "--set grid.loss=frobenius --set grid.l1_h=1e30 --set grid.l1_w=1e30 --out h"));
  EXPECT_NEAR(std::stod(table("h/cells.csv").at(0).at("mean_relative_error")), 1, 1e-6);
}

TEST_F(ModelCommands, ALargeSurveyHoldsOutSamplesAndKeepsSparseDataSparse) {
  const Matrix counts = as_counts(times(blocks({1, 1, 1}, {200, 600}), 0.2), 1);
  write("counts.npy", npy_bytes(counts));
  std::string entries;
  sparse_of(counts).for_each([&](Index row, Index column, double value) {
    entries +=
        std::to_string(row + 1) + " " + std::to_string(column + 1) + " " + std::to_string(value) + "\n";
  });
  write("counts.mtx", "%%MatrixMarket matrix coordinate real general\n600 1800 " +
                          std::to_string(sparse_of(counts).nonzeros()) + "\n" + entries);
  const std::string survey = " --ranks 2:5 --restarts 3 --folds 3 --device cpu ";
  for (const std::string loss : {"frobenius", "kl"}) {
    const std::string job = "snmf rank counts.mtx --out " + loss;
    ASSERT_TRUE(ends(0, std::string(job).append(survey).append("--loss ").append(loss)));
    EXPECT_EQ(json(loss + "/summary.json")["held_out"], "samples");
    EXPECT_EQ(json(loss + "/summary.json")["recommended_rank"], 3);
  }
  ASSERT_TRUE(ends(0, "snmf rank counts.npy" + survey + "--out dense"));
  EXPECT_NEAR(std::stod(table("dense/ranks.csv").at(1).at("held_out")),
              std::stod(table("frobenius/ranks.csv").at(1).at("held_out")), 1e-4);
  write("huge.mtx", "%%MatrixMarket matrix coordinate real general\n100000 100000 2\n1 1 1\n2 2 1\n");
  EXPECT_TRUE(ends(0, "snmf rank huge.mtx" + survey + "--memory-limit 1G --dry-run --out h"));
}

}  // namespace
}  // namespace snmf::test
