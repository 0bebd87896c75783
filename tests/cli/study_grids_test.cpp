// Studies whose grids grow, that run no restarts, that take a user's stacks, or that compare solvers.
#include <fmt/format.h>

#include "host/report/transitions.hpp"
#include "tests/support/study.hpp"
#include "tests/support/witness.hpp"

namespace snmf::test {
namespace {

using testing::HasSubstr;

class StudyGrids : public WithStudy {
 protected:
  /// The rows without their cells' numbers, in one order.
  [[nodiscard]] Table unnumbered(const std::string& name) const {
    Table rows = table(name);
    for (auto& row : rows) row.erase("cell");
    std::ranges::sort(rows);
    return rows;
  }

  const std::string exact = study + "--set grid.noise=0 ";
};

TEST_F(StudyGrids, GrowAndShrinkWithOnlyTheNewWorkAndKeepTheirCellsNumbers) {
  const std::string finer = exact + "--set grid.planted_sparseness_h=0.1:0.6:0.25 ";
  ASSERT_TRUE(ends(0, exact + "--out r && cp r/cells.csv first.csv && " + finer + "--out whole"));
  ASSERT_TRUE(ends(0, finer + "--out r", "240 of 360 restarts are already done"));
  EXPECT_EQ(unnumbered("r/cells.csv"), unnumbered("whole/cells.csv"));
  EXPECT_EQ(unnumbered("r/instances.csv"), unnumbered("whole/instances.csv"));
  std::map<std::string, std::string> cells;
  for (const auto& row : table("r/cells.csv"))
    cells[row.at("cell")] = row.at("rank") + " " + row.at("sparseness");
  const std::map<std::string, std::string> expected{{"0", "2 0.1"}, {"1", "2 0.6"},  {"2", "3 0.1"},
                                                    {"3", "3 0.6"}, {"4", "2 0.35"}, {"5", "3 0.35"}};
  EXPECT_EQ(cells, expected);
  EXPECT_TRUE(ends(0, exact + "--out r", "240 of 240"));
  EXPECT_EQ(text("r/cells.csv"), text("first.csv"));
  EXPECT_TRUE(ends(0, finer + "--out r", "360 of 360"));
}

TEST_F(StudyGrids, RefuseARangeThatMakesNoSense) {
  for (const std::string range : {"0.4:0.1:0.1", "0.1:0.4:0", "0:1:1e-9", "0.5:1.5:0.5", "a:b"})
    EXPECT_TRUE(ends(2, study + "--out r --set grid.planted_sparseness_h=" + range, "planted_sparseness_h"));
}

TEST_F(StudyGrids, WithoutRestartsGiveTheSameVerdictsAndEvidenceThatIsVerified) {
  ASSERT_TRUE(ends(0, exact + "--out with && " + exact + "--set restarts=0 --out r"));
  const Table with_restarts = table("with/instances.csv");
  const Table direct = table("r/instances.csv");
  ASSERT_EQ(direct.size(), 24);
  for (std::size_t i = 0; i < direct.size(); ++i) {
    const std::string verdict = direct[i].at("verdict");
    EXPECT_EQ(verdict, with_restarts[i].at("verdict")) << i;
    if (i % 3 > 0) continue;
    const std::string which = fmt::format(" r --overwrite --cell {} --instance {} --out ",
                                          direct[i].at("cell"), direct[i].at("instance"));
    ASSERT_TRUE(ends(0, "snmf instance" + which + "one && snmf verify one"));
    EXPECT_EQ(json("one/summary.json")["verdict"], verdict);
    EXPECT_TRUE(all_near(reference::product(array("one/planted_W.npy"), array("one/planted_H.npy")),
                         array("one/X.npy"), 1e-14));
    if (verdict != "not_unique") continue;
    EXPECT_FALSE(json("one/summary.json").contains("shared_components"));
    ASSERT_TRUE(ends(0, "snmf witness" + which + "w"));
    EXPECT_TRUE(is_second_solution(array("one/X.npy"), array("w/W.npy"), array("w/H.npy"),
                                   array("w/witness_W.npy"), array("w/witness_H.npy"), false, true));
  }
  EXPECT_TRUE(ends(2, study + "--set restarts=0 --out noisy", "a noise of 0"));
}

TEST_F(StudyGrids, WithoutRestartsStoreUnderAKilobyteAnInstance) {
  ASSERT_TRUE(ends(0, exact + "--set restarts=0 --set grid.rank=4 --set instances=300 --out r"));
  EXPECT_GE(json("r/summary.json")["verdicts"]["not_unique"], 300);
  EXPECT_LT(fs::file_size(folder / "r/store.sqlite"), 600 * 1000);
}

TEST_F(StudyGrids, GiveAnInstanceWhoseConfigReplaysItsRestarts) {
  ASSERT_TRUE(ends(0, study +
                          "--set grid.rank=3 --set grid.noise=0.02 --set grid.planted_sparseness_h=0.6 --set "
                          "grid.init=random,nndsvdar --set grid.momentum=off,on --set instances=3 --out r"));
  for (const auto& row : table("r/instances.csv")) {
    if (row.at("instance") != "2") continue;
    ASSERT_TRUE(ends(0, "snmf instance r --overwrite --instance 2 --out one --cell " + row.at("cell") +
                            " && snmf run one/config.json --overwrite --out again"));
    double iterations = 0;
    double least_error = HUGE_VAL;
    for (const auto& restart : table("again/restarts.csv")) {
      iterations += std::stod(restart.at("iterations"));
      least_error = std::min(least_error, std::stod(restart.at("relative_error")));
    }
    EXPECT_EQ(iterations / 10, std::stod(row.at("mean_iterations"))) << row.at("cell");
    EXPECT_EQ(least_error, std::stod(row.at("best_restart_error")));
  }
  EXPECT_TRUE(ends(2, "snmf instance r --cell 0 --instance 3 --out none", "instance 3"));
}

TEST_F(StudyGrids, TakeAUsersStacksAndKeepThemForEachInstance) {
  write_stacks();
  ASSERT_TRUE(ends(0, "snmf run stacks.json --set instances=5 --out r"));
  ASSERT_TRUE(ends(0, "snmf run stacks.json --out r", "20 of 80"));
  for (const auto& row : table("r/instances.csv")) {
    const bool is_separable = std::stoi(row.at("instance")) % 2 == 0;
    EXPECT_EQ(row.at("verdict"), is_separable ? "unique" : "not_unique");
    EXPECT_NEAR(std::stod(row.at("zeros_w")), is_separable ? 1.0 / 3 : 0, 1e-12);
  }
  EXPECT_TRUE(ends(2, "snmf run stacks.json --set instances=21 --out r", "the stacks hold 20"));
  EXPECT_TRUE(ends(2, "snmf run stacks.json --set planted_h=ws.npy --out other", "(instances, r, n)"));
  ASSERT_TRUE(ends(0, "rm ws.npy hs.npy && snmf instance r --cell 0 --instance 7 --out one"));
  EXPECT_LT(reference::distance(array("one/planted_W.npy"), array("one/planted_H.npy"),
                                random_matrix(6, 3, 7), random_matrix(3, 9, 107)),
            1e-7);
}

TEST_F(StudyGrids, ImposeTheSparsenessThatRoundedStacksShareAndNameABadEntry) {
  write("w.csv", "1,0\n0,1\n1,2\n");
  write("h.csv", "0.333,0,1,0.667\n3,2,0,1\n");
  write("bad.csv", "1,0,1,2\n3,2,-1,1\n");
  write("own.json", R"({"job": "study", "planted_w": "w.csv", "planted_h": "h.csv", "restarts": 0})");
  EXPECT_TRUE(ends(0, "snmf run own.json --out r", "imposed sparseness: W free; H 0.396"));
  EXPECT_TRUE(ends(2, "snmf run own.json --set planted_h=bad.csv --out other", "planted_h[0, 1, 2] is -1"));
}

TEST_F(StudyGrids, UnderKlFindWhatLeastSquaresDoesAndDrawNoProfileAcrossLosses) {
  write("kl.json", R"({"job": "study", "instances": 6, "restarts": 4, "grid":
      {"rows": 10, "columns": 50, "rank": 3, "noise": 0.05, "loss": ["frobenius", "kl"]}})");
  ASSERT_TRUE(ends(0, "snmf run kl.json --out r && test ! -e r/profiles.csv"));
  for (const auto& row : table("r/instances.csv")) {
    EXPECT_EQ(row.at("verdict"), "not_unique") << row.at("reason");
    EXPECT_NEAR(std::stod(row.at("relative_error")), std::stod(row.at("best_restart_error")), 1e-4);
  }
}

TEST_F(StudyGrids, GiveNoMidpointThatOnlyInconclusiveInstancesMake) {
  write("short.json", R"({"job": "study", "instances": 15, "restarts": 0, "grid":
      {"rows": 10, "columns": 50, "rank": 3, "generator": "lognormal", "planted_sparseness_h": [0.3, 0.9]}})");
  ASSERT_TRUE(ends(0, "snmf run short.json --out r"));
  ASSERT_LT(std::stod(table("r/cells.csv")[1].at("share_not_unique")), 0.5);
  EXPECT_EQ(table("r/transitions.csv").at(0).at("midpoint"), "");
}

TEST_F(StudyGrids, GiveEachSolversOwnErrorsSecondsAndProfile) {
  const std::string job =
      exact + "--set grid.rank=3 --set grid.planted_sparseness_h=0.6 --set grid.momentum=off,on ";
  ASSERT_TRUE(ends(0, job + "--set timed=true --out r && " + job + "--set max_iter=1 --out short"));
  EXPECT_GT(std::stod(table("short/cells.csv")[0].at("mean_relative_error")), 0.01);
  EXPECT_EQ(table("short/cells.csv")[0].at("seconds_per_restart"), "");
  const Table cells = table("r/cells.csv");
  EXPECT_GT(std::stod(cells[0].at("seconds_per_restart")), 0);
  EXPECT_LT(std::stod(cells[1].at("mean_iterations")), std::stod(cells[0].at("mean_iterations")));
  EXPECT_THAT(text("r/profiles.csv"), testing::AllOf(HasSubstr(",iterations,"), HasSubstr(",seconds,")));
  EXPECT_THAT(text("r/profile_seconds.svg"), HasSubstr("momentum on"));
}

TEST_F(StudyGrids, FindTheTransitionWhereASeparateProgramDid) {
  ASSERT_TRUE(ends(0, "snmf run '" SNMF_CONFIGS
                      "/studies/samples.json' --set grid.rank=4 --set grid.columns=100 "
                      "--set grid.planted_sparseness_h=0.16:0.23:0.01 --set instances=100 --out r"));
  const auto row = table("r/transitions.csv").at(0);
  EXPECT_NEAR(std::stod(row.at("midpoint")), 0.192, 0.006);
  EXPECT_LT(std::stod(row.at("midpoint_low")), std::stod(row.at("midpoint")));
  EXPECT_GT(std::stod(row.at("midpoint_high")), std::stod(row.at("midpoint")));
  EXPECT_THAT(text("r/not_unique_by_planted_sparseness_h.svg"), HasSubstr("10 × 100, rank 4"));
}

TEST(Transitions, AreTheMedianOfTheInstancesOwnWithTheMediansInterval) {
  // Instance i stops being not unique at i + 0.5.
  std::vector<double> values;
  std::vector<std::vector<bool>> verdicts;
  for (int value = 0; value <= 400; value += 4) {
    values.push_back(value);
    std::vector<bool>& at_value = verdicts.emplace_back(400);
    for (int i = value; i < 400; ++i) at_value[i] = true;
  }
  std::vector<const std::vector<bool>*> cells;
  cells.reserve(verdicts.size());
  for (const auto& each : verdicts) cells.push_back(&each);
  const Transition whole = transition_of(values, cells);
  EXPECT_EQ(whole.midpoint, 200);
  // The median of 400 uniform draws has a deviation of a fortieth of their range.
  EXPECT_NEAR(whole.low, 200 - 19.6, 3);
  EXPECT_NEAR(whole.high, 200 + 19.6, 3);
  EXPECT_TRUE(std::isnan(transition_of({values.data(), 20}, {cells.data(), 20}).midpoint));
  EXPECT_TRUE(std::isnan(transition_of({values.data(), 53}, {cells.data(), 53}).high));
}

}  // namespace
}  // namespace snmf::test
