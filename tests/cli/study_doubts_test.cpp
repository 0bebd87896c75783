// What a study or a survey says when its figures do not speak for the model.
#include <fmt/format.h>

#include "tests/support/planted.hpp"
#include "tests/support/study.hpp"

namespace snmf::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using StudyDoubts = WithStudy;

TEST_F(StudyDoubts, RestartsThatDidNotConvergeAreSaidToHaveDecidedTheRecovery) {
  write("s.json",
        R"({"job": "study", "instances": 4, "restarts": 4, "max_iter": 2000, "polish": 0, "grid": {"rows": 10,
      "columns": 50, "rank": 2, "generator": "lognormal", "correlation": [0, 0.999], "planted_sparseness_h": 0.4}})");
  EXPECT_THAT(shell(study + "--out r").out,
              testing::ContainsRegex("in 1 of the 2 cells, [0-9]+% of the restarts did not converge"));
  const Table cells = table("r/cells.csv");
  EXPECT_EQ(cells.at(0).at("share_solver_limited"), "0.0");
  EXPECT_EQ(std::stod(cells.at(1).at("share_solver_limited")),
            1 - std::stod(cells.at(1).at("share_recovered")));
  for (const char* file : {"r/phase_map.svg", "r/recovered_by_correlation.svg", "r/report.html"})
    EXPECT_THAT(text(file), HasSubstr("the solver")) << file;
  EXPECT_THAT(shell(study + "--set grid.correlation=0 --out r").out, Not(HasSubstr("solver")));
  EXPECT_THAT(text("r/phase_map.svg"), Not(HasSubstr("the solver")));
}

TEST_F(StudyDoubts, APolishRecoversSourcesThatAreNearlyAlike) {
  write("s.json", R"({"job": "study", "instances": 4, "restarts": 4, "max_iter": 2000, "grid": {"rows": 10,
      "columns": 50, "rank": 2, "generator": "lognormal", "correlation": [0.99, 0.999], "planted_sparseness_h": 0.4}})");
  EXPECT_THAT(shell(study + "--out r").out, Not(HasSubstr("solver")));
  for (const auto& row : table("r/cells.csv")) EXPECT_EQ(row.at("share_recovered"), "1.0");
  EXPECT_LT(std::stod(table("r/cells.csv").at(1).at("restarts_recovered")), 0.5);

  ASSERT_TRUE(ends(0, study + "--set polish=0 --out raw"));
  const Table polished = table("r/instances.csv");
  const Table raw = table("raw/instances.csv");
  ASSERT_EQ(polished.size(), 8);
  for (std::size_t i = 0; i < polished.size(); ++i) {
    EXPECT_EQ(polished[i].at("best_restart_error"), raw.at(i).at("best_restart_error"));
    EXPECT_LT(std::stod(polished[i].at("polished_restart_error")), 1e-12);
    EXPECT_EQ(raw.at(i).at("polished_restart_error"), "");
  }
}

TEST_F(StudyDoubts, TheShareOfRestartsThatRecoverIsSaidWithItsTolerance) {
  const std::string printed = shell(study + "--set grid.rank=2 --set recovery_tolerance=0.05 --out r").out;
  double share = 0;
  for (const auto& row : table("r/cells.csv")) share += std::stod(row.at("restarts_recovered")) / 4;
  EXPECT_GT(share, 0.2);
  EXPECT_NEAR(json("r/summary.json")["restarts_recovered"], share, 1e-12);
  const auto said = HasSubstr(fmt::format(
      "{:.1f}% of the restarts recovered the planted factors, to within a distance of 0.05", 100 * share));
  EXPECT_THAT(printed, said);
  EXPECT_THAT(text("r/report.html"), testing::AllOf(said, HasSubstr(" of 24 instances have")));
}

TEST_F(StudyDoubts, TheSolverIsNotBlamedForWhatTheNoiseHides) {
  write("s.json", R"({"job": "study", "instances": 4, "restarts": 32, "max_iter": 200, "grid": {"rows": 10,
      "columns": 50, "rank": 2, "generator": "lognormal", "correlation": 0.999, "planted_sparseness_h": 0.4,
      "noise": 0.0001}, "recovery_tolerance": 1e-6})");
  ASSERT_TRUE(ends(0, study + "--out r"));
  const auto cell = table("r/cells.csv").at(0);
  EXPECT_GT(std::stod(cell.at("restarts_unconverged")), 0.5);
  EXPECT_EQ(cell.at("share_recovered"), "0.0");
  EXPECT_LT(std::stod(cell.at("share_inconclusive")), 1);
  EXPECT_EQ(cell.at("share_solver_limited"), cell.at("share_inconclusive"));
}

TEST_F(StudyDoubts, ACellThatIsAllInconclusiveHasNoShare) {
  write("s.json", R"({"job": "study", "instances": 3, "restarts": 2, "max_iter": 2, "grid": {"rows": 10,
      "columns": 30, "rank": [3, 4], "planted_rank": 5, "loss": "kl"}})");
  ASSERT_TRUE(ends(0, study + "--out r"));
  ASSERT_EQ(json("r/summary.json")["verdicts"]["inconclusive"], 6);
  EXPECT_THAT(text("r/phase_map.svg"), testing::AllOf(HasSubstr(">incon-<"), Not(HasSubstr(">0%<"))));
  EXPECT_THAT(text("r/not_unique_by_rank.svg"), Not(HasSubstr("<circle")));
  EXPECT_THAT(text("r/report.html"), HasSubstr("No instance was decided"));
}

TEST_F(StudyDoubts, InstancesThatRejectTheSparsenessAreCountedApart) {
  write("s.json", R"({"job": "study", "instances": 4, "restarts": 4, "grid": {"rows": 10, "columns": 50,
      "rank": 3, "planted_sparseness_h": 0.5, "sparseness_h": [0.5, 0.55]}})");
  EXPECT_THAT(shell(study + "--out r").out,
              HasSubstr("4 unique, 4 whose data rejects the imposed sparseness"));
  const Table cells = table("r/cells.csv");
  EXPECT_EQ(cells.at(0).at("share_unique") + " " + cells.at(0).at("share_sparseness_rejected"), "1.0 0.0");
  EXPECT_EQ(cells.at(1).at("share_unique") + " " + cells.at(1).at("share_sparseness_rejected"), "0.0 1.0");
  for (const auto& row : table("r/instances.csv"))
    EXPECT_EQ(row.at("sparseness_fits_data"), row.at("cell") == "0" ? "true" : "false");
  EXPECT_EQ(json("r/summary.json")["sparseness_rejected"], 4);
  EXPECT_THAT(text("r/phase_map.svg"), HasSubstr(">rejected<"));
  EXPECT_THAT(text("r/report.html"), HasSubstr("counted apart"));
}

TEST_F(StudyDoubts, TheStoresOfEarlierReleasesGainTheTestOfTheSparseness) {
  for (const std::string release : {"0.1.0", "0.2.0"}) {
    fs::copy(fs::path(SNMF_STORES) / release, folder / release, fs::copy_options::recursive);
    const std::string job = "cd " + release + " && snmf run study.json --out study";
    for (int run = 0; run < 2; ++run) {
      ASSERT_TRUE(ends(0, job, "6 of 6 restarts are already done"));
      EXPECT_EQ(json(release + "/study/summary.json")["sparseness_rejected"], 3) << release;
    }
    EXPECT_TRUE(ends(0, job + " --set instances=4", "6 of 8 restarts are already done"));
  }
}

TEST_F(StudyDoubts, ASurveyMarksTheSettingsThatItCutShort) {
  write("x.npy", npy_bytes(with_noise(planted(20, 20, 3, 1), 0.01, 1)));
  const std::string survey = "snmf rank x.npy --ranks 2:3 --restarts 3 --folds 3 ";
  EXPECT_THAT(shell(survey + "--max-iter 3 --out short").out,
              HasSubstr("* at rank 2, rank 3, most fits reached"));
  for (const char* file : {"short/held_out.svg", "short/report.html"})
    EXPECT_THAT(text(file), HasSubstr("most fits reached max_iter")) << file;
  EXPECT_THAT(shell(survey + "--out full").out, Not(HasSubstr("max_iter")));
  EXPECT_GT(std::stod(table("full/ranks.csv").at(0).at("split_half_se")), 0);
}

TEST_F(StudyDoubts, ASurveyOfAnEarlierReleaseIsOnlySplitAgain) {
  fs::copy(fs::path(SNMF_STORES) / "0.2.0", folder, fs::copy_options::recursive);
  ASSERT_TRUE(
      ends(0, "snmf rank counts.csv --ranks 2:3 --restarts 3 --out survey", "with 2 of 2 settings done"));
  EXPECT_GT(std::stod(table("survey/ranks.csv").at(1).at("split_half_se")), 0);
}

}  // namespace
}  // namespace snmf::test
