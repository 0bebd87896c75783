// A long fit can be stopped, looked at and taken further.
#include "tests/support/planted.hpp"
#include "tests/support/study.hpp"

namespace snmf::test {
namespace {

using testing::HasSubstr;

class LongFits : public WithStudy {
 protected:
  void SetUp() override {
    WithStudy::SetUp();
    write("x.npy", npy_bytes(x));
  }

  void expect_factors_so_far(const std::string& status) const {
    const Json summary = json("r/summary.json");
    EXPECT_EQ(summary["status"], status);
    EXPECT_NEAR(summary["relative_error"], reference::relative_error(x, array("r/W.npy"), array("r/H.npy")),
                1e-9);
    EXPECT_LT(summary["relative_error"], 0.5);
    EXPECT_FALSE(summary.contains("verdict"));
  }

  const Matrix x = random_matrix(80, 90, 1);
  const std::string fit = "snmf factorize x.npy --rank 10 --device cpu ";
  const std::string endless = fit + "--tol 0 --max-iter 2e9 --out r ";
};

TEST_F(LongFits, ATimeLimitGivesTheBestFactorsSoFarAndTheSameCommandGoesOn) {
  for (const std::string path : {"general", "blocks"}) {
    const std::string job = endless + "--restarts 2 --time-limit 0.2 --path " + path;
    ASSERT_TRUE(ends(0, "rm -rf r; " + job, "the time is up"));
    expect_factors_so_far("time_limit");
    const Index first = json("r/summary.json")["iterations"];
    ASSERT_TRUE(ends(0, job, "resuming"));
    EXPECT_GT(json("r/summary.json")["iterations"], first);
  }
}

TEST_F(LongFits, OneThatLeavesItsPlannedPathSaysSo) {
  write("exact.npy", npy_bytes(reference::product(random_matrix(100, 1, 1), random_matrix(1, 100'001, 2))));
  EXPECT_TRUE(ends(0, "snmf factorize exact.npy --rank 1 --max-iter 2 --device cpu --out r",
                   "ran on the general path instead"));
}

TEST_F(LongFits, CtrlCLeavesTheBestFactorsSoFarMarkedAsSuch) {
  ASSERT_TRUE(ends(130, endless + "2>log & " + until("grep -q iteration log") + "kill -INT $!; wait $!"));
  expect_factors_so_far("interrupted");
  EXPECT_THAT(text("r/report.html"), HasSubstr("so far"));
}

TEST_F(LongFits, CtrlCNeverReplacesAFinishedResult) {
  ASSERT_TRUE(ends(0, fit + "--tol 0 --max-iter 10 --out r"));
  const std::string before = text("r/W.npy");
  ASSERT_TRUE(ends(130, endless + "2>log & " + until("grep -q iteration log") + "kill -INT $!; wait $!"));
  EXPECT_EQ(text("r/W.npy"), before);
}

TEST_F(LongFits, WiderLimitsContinueTheBestRestart) {
  for (const std::string path : {"general", "blocks", "fused"}) {
    const std::string job =
        "snmf factorize x.npy --rank 8 --device cpu --restarts 3 --verdict never --out r --path " + path;
    ASSERT_TRUE(ends(0, job + " --overwrite --max-iter 5 --tol 0.05"));
    EXPECT_TRUE(ends(2, job + " --tol 0.1", "its tol is 0.05"));
    const Json early = json("r/summary.json");
    ASSERT_TRUE(ends(0, job + " --tol 0.05", "with 3 restarts done")) << path;
    const Json later = json("r/summary.json");
    EXPECT_EQ(later["status"], "converged");
    EXPECT_EQ(later["best_restart"], early["best_restart"]);
    EXPECT_LT(later["relative_error"], early["relative_error"]);
    EXPECT_EQ(table("r/restarts.csv").at(later["best_restart"]).at("iterations"), later["iterations"].dump());
    ASSERT_TRUE(ends(0, job + " --tol 0.0001", "resuming"));
    EXPECT_GT(json("r/summary.json")["iterations"], later["iterations"]);
    EXPECT_TRUE(ends(2, job + " --max-iter 5", "--overwrite"));
  }
}

TEST_F(LongFits, ConvergenceHasSecondsFromTheFirstIteration) {
  for (const std::string path : {"general", "blocks", "fused"}) {
    ASSERT_TRUE(ends(0, "snmf factorize x.npy --rank 8 --device cpu --overwrite --out r --path " + path));
    const Table trace = table("r/convergence.csv");
    EXPECT_EQ(trace.at(0).at("iteration"), "1");
    double before = 0;
    for (const auto& row : trace) {
      const double seconds = std::stod(row.at("seconds"));
      EXPECT_LE(before, seconds);
      before = seconds;
    }
    EXPECT_GT(before, 0);
  }
}

TEST_F(LongFits, BenchRacesEachSolverOnTheUsersMatrix) {
  ASSERT_TRUE(ends(0, "snmf bench x.npy --rank 4 --max-iter 40 --out r"));
  const Table solvers = table("r/solvers.csv");
  ASSERT_EQ(solvers.size(), 3);
  EXPECT_EQ(solvers[0].at("solver"), "coordinate");
  ASSERT_TRUE(ends(0, "snmf factorize x.npy --rank 4 --max-iter 40 --out f"));
  EXPECT_NEAR(std::stod(solvers[0].at("misfit")), json("f/summary.json")["relative_error"], 1e-6);
  for (const auto& row : solvers) EXPECT_THAT(text("r/race.svg"), HasSubstr(row.at("solver")));
  EXPECT_THAT(text("r/report.html"), HasSubstr("Error against time"));
}

TEST_F(LongFits, ASurveyShowsItsTimeLeft) {
  const Json config{{"job", "rank"}, {"input", (folder / "x.npy").string()}, {"ranks", {2, 3, 4}}};
  const Monitor until_known{[](const Progress& progress) { return !progress.seconds_left; }, {}};
  EXPECT_THROW(run_job(config.dump(), {.out = folder / "r"}, until_known), Interrupted);
}

}  // namespace
}  // namespace snmf::test
