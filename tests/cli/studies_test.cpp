// Studies, certify and the paper's simulation, through the command.
#include <fmt/format.h>

#include "tests/support/planted.hpp"
#include "tests/support/study.hpp"
#include "tests/support/witness.hpp"

namespace snmf::test {
namespace {

using testing::HasSubstr;
using Studies = WithStudy;

TEST_F(Studies, WriteSharesAFigureAndWitnessesThatAnyoneCanCheck) {
  ASSERT_TRUE(ends(0, study + "--out r"));
  const Table cells = table("r/cells.csv");
  ASSERT_EQ(cells.size(), 8);
  EXPECT_EQ(cells[0].at("share_unique"), "1.0");
  EXPECT_EQ(cells[4].at("rank") + " " + cells[4].at("sparseness") + " " + cells[4].at("instances"),
            "3 0.1 6");
  EXPECT_EQ(cells[4].at("share_not_unique"), "1.0");
  EXPECT_NEAR(std::stod(cells[4].at("share_not_unique_low")), 0.6097, 1e-4);
  EXPECT_EQ(cells[6].at("share_recovered"), "1.0");
  EXPECT_THAT(text("r/phase_map.svg"), HasSubstr("rank 3, noise 0.02"));
  for (const auto& row : table("r/instances.csv")) {
    const std::string command =
        "snmf witness r --overwrite --out w --cell " + row.at("cell") + " --instance " + row.at("instance");
    if (row.at("verdict") != "not_unique") {
      EXPECT_TRUE(ends(2, command, "has no witness"));
      continue;
    }
    ASSERT_TRUE(ends(0, command));
    EXPECT_TRUE(is_second_solution(array("w/X.npy"), array("w/W.npy"), array("w/H.npy"),
                                   array("w/witness_W.npy"), array("w/witness_H.npy"), false, true));
  }
  ASSERT_TRUE(ends(0, "snmf run r/config.json --set threads=3 --out again"));
  expect_same("r", "again");
}

TEST_F(Studies, ChangedCountsDoOnlyTheNewWorkAndGiveAnUnbrokenRunsResults) {
  for (const std::string path : {"fused", "general"}) {
    const std::string job = study + "--set path=" + path + " ";
    ASSERT_TRUE(ends(
        0, fmt::format("rm -rf r whole && {0} --out whole && {0} --set instances=2 --set restarts=3 --out r",
                       job)));
    EXPECT_TRUE(ends(0, job + "--set restarts=7 --out r", "48 of 336 restarts are already done"));
    EXPECT_TRUE(ends(0, job + "--out r", "336 of 480"));
    expect_same("r", "whole");
    ASSERT_TRUE(ends(0, fmt::format("{0} --set instances=7 --set restarts=11 --out r && {0} --out r", job)));
    expect_same("r", "whole");
    EXPECT_TRUE(ends(0, job + "--set instances=7 --set restarts=11 --out r", "616 of 616"));
    EXPECT_TRUE(ends(0,
                     fmt::format("{} --out r && snmf instance r --cell 0 --instance 1 --out {}", job, path),
                     "480 of 480"));
  }
  EXPECT_TRUE(ends(2, study + "--set path=general --set seed=1 --out r", "its seed is 0, not 1"));
}

TEST_F(Studies, AnInstanceOfSeveralBlocksIsTheSameHoweverItIsSplit) {
  const std::string job = study +
                          "--set grid.rows=3 --set grid.columns=5 --set grid.rank=2 --set grid.noise=0 --set "
                          "instances=1 --set max_iter=64 ";
  ASSERT_TRUE(ends(0, job + "--set restarts=140000 --set threads=1 --out whole && " + job +
                          "--set restarts=70000 --out r"));
  EXPECT_TRUE(ends(0, job + "--set restarts=140000 --out r", "140000 of 280000"));
  expect_same("r", "whole");
  Index counted = 0;
  for (const char* key : {"agreeing", "rival", "worse", "unconverged", "unexamined", "failed"})
    counted += std::stoll(table("r/instances.csv")[1].at(key));
  EXPECT_EQ(counted, 140000);
}

TEST_F(Studies, AnInstanceOfSeveralSpansIsTheSameHoweverItIsSplit) {
  // A span has 64 blocks of 65,536 restarts.
  const std::string job =
      study +
      "--set grid.rows=2 --set grid.columns=3 --set grid.rank=1 --set grid.noise=0.02 --set "
      "grid.planted_sparseness_h=0.6 --set instances=1 --set max_iter=1 --set restarts=4300000 ";
  ASSERT_TRUE(ends(0, job + "--threads 1 --out one && " + job + "--threads 3 --out three"));
  expect_same("one", "three");
  EXPECT_EQ(table("one/instances.csv")[0].at("restarts"), "4300000");
  EXPECT_TRUE(ends(0, "snmf instance one --cell 0 --instance 0 --out taken"));
}

TEST_F(Studies, TheShippedRecoveryStudyDrawsTheShareOfRestartsWithAnIntervalOverInstances) {
  const std::string job = "snmf run '" SNMF_CONFIGS "/studies/recovery.json' --device cpu ";
  ASSERT_TRUE(ends(0, job + "--set 'grid.rank=[3,5]' --set grid.planted_sparseness_h=0.6 --set "
                            "grid.noise=0.01 --set instances=6 --set restarts=100 --out r"));
  std::vector<double> shares{0, 0, 1, 1};
  for (const auto& row : table("r/instances.csv")) {
    if (row.at("rank") == "5") shares.push_back(std::stod(row.at("recovered")) / 100);
  }
  const double mean = std::reduce(shares.begin(), shares.end()) / 10;
  const double squares = std::inner_product(shares.begin(), shares.end(), shares.begin(), 0.0) / 10;
  const auto cell = table("r/cells.csv")[1];
  EXPECT_NEAR(std::stod(cell.at("restarts_recovered")), (10 * mean - 2) / 6, 1e-12);
  EXPECT_GT(std::stod(cell.at("restarts_recovered")), 0.5);
  // The study adds 1.92 instances at each end, where this adds 2.
  EXPECT_NEAR(std::stod(cell.at("restarts_recovered_low")),
              mean - 1.96 * std::sqrt((squares - mean * mean) / 10), 0.01);
  EXPECT_THAT(text("r/report.html"), HasSubstr("Restarts that recover the sources, by rank"));
}

TEST_F(Studies, SurviveAKillAnInterruptAndAFullDisk) {
  EXPECT_TRUE(ends(2, endless + longer + "--out r; second=$?; kill -9 $!; wait $!; exit $second", "in use"));
  // Only what was saved before the kill can be resumed, so this shows that the kill came after some work.
  EXPECT_TRUE(ends(130, "rm log; " + endless + "kill -INT $!; wait $!"));
  EXPECT_THAT(text("log"), HasSubstr("resuming"));
  ASSERT_TRUE(ends(0, study + "--set instances=2 --out full"));
  EXPECT_TRUE(ends(1, "(ulimit -f 600; " + longer + "--out full)", "cannot write"));
  ASSERT_TRUE(ends(0, longer + "--out full", "resuming"));
  EXPECT_TRUE(ends(0, longer + "--out r", "resuming"));
  ASSERT_TRUE(ends(0, longer + "--out whole"));
  expect_same("r", "whole");
  expect_same("full", "whole");
}

TEST_F(Studies, NeverJudgeALocalMinimumThatThePlantedFactorsBeat) {
  write("few.json", R"({"job": "study", "instances": 60, "restarts": 2,
                        "grid": {"rows": 6, "columns": 12, "rank": 4, "planted_sparseness_h": 0.7, "noise": 0.001}})");
  ASSERT_TRUE(ends(0, "snmf run few.json --out r"));
  Index stuck = 0;
  for (const auto& row : table("r/instances.csv")) {
    stuck += std::stod(row.at("best_restart_error")) > 0.005 ? 1 : 0;
    EXPECT_TRUE(std::stod(row.at("relative_error")) < 0.0015 || row.at("verdict") == "inconclusive")
        << row.at("instance");
  }
  EXPECT_GT(stuck, 0);
}

TEST_F(Studies, SweepAUsersOwnMatrix) {
  write("x.npy", npy_bytes(matrix({{6, 7, 8, 9}, {9, 8, 7, 6}, {5, 5, 5, 5}})));
  write(
      "own.json",
      R"({"job": "study", "input": "x.npy", "grid": {"rank": [1, 2], "sparseness_h": [null, 0.17425814164944609]}})");
  ASSERT_TRUE(ends(0, "snmf run own.json --out r"));
  std::vector<std::string> verdicts;
  for (const auto& row : table("r/instances.csv"))
    verdicts.push_back(row.at("verdict") + " " + row.at("verdict_scope"));
  EXPECT_THAT(verdicts, testing::ElementsAre("unique fitted_product", "not_unique data", "not_unique data",
                                             "unique data"));
  EXPECT_TRUE(ends(2, "snmf run own.json --set instances=5 --out other", "an input is one instance"));
}

TEST_F(Studies, ADryRunCountsAndTimesButWritesNothing) {
  const Outcome outcome = shell(study + "--set instances=1000 --dry-run --out r");
  EXPECT_THAT(outcome.out,
              testing::AllOf(HasSubstr("cells 8, instances 1000, restarts 10: 80000 restarts in all"),
                             HasSubstr("memory: "), HasSubstr("time: about")));
  EXPECT_FALSE(fs::exists(folder / "r"));
}

TEST_F(Studies, RunOnTheCudaBackEnd) {
  if (shell("snmf devices").out.find("cuda  none") != std::string::npos) GTEST_SKIP() << "no GPU";
  write("p.json", R"({"job": "simulation", "rank": 2, "accepted": 3000, "threshold": 0.02})");
  for (const std::string device : {"cpu", "cuda"}) {
    ASSERT_TRUE(ends(0, fmt::format("{0} --set grid.noise=0 --set instances=4 --set device={1} --out {1}",
                                    study, device)));
    ASSERT_TRUE(ends(0, fmt::format("snmf run p.json --set device={0} --out p_{0}", device)));
  }
  EXPECT_EQ(json("cuda/summary.json")["device"], "cuda");
  EXPECT_EQ(text("cuda/phase_map.svg"), text("cpu/phase_map.svg"));
  ASSERT_TRUE(ends(0, study + "--set device=auto --set instances=1 --out auto", "device: cpu"));
  ASSERT_TRUE(ends(0, study + "--set device=auto --set instances=1 --set restarts=1e8 --out auto 2>log & " +
                          until("grep -qs memory log") + "kill -9 $!"));
  EXPECT_THAT(text("log"), testing::AllOf(HasSubstr("device: cpu"), HasSubstr("the study began on it")));
  EXPECT_EQ(text("p_cuda/counts.csv"), text("p_cpu/counts.csv"));
}

/// One thread's graph capture would be invalidated by another's freeing memory or destroying a handle.
TEST_F(Studies, RunTheGeneralPathFromManyThreadsOnTheCudaBackEnd) {
  if (shell("snmf devices").out.find("cuda  none") != std::string::npos) GTEST_SKIP() << "no GPU";
  write("g.json",
        R"({"job": "study", "device": "cuda", "instances": 60, "restarts": 1, "max_iter": 2, "polish": 0,
                      "threads": 8, "grid": {"rows": 12, "columns": 24, "rank": 9, "planted_sparseness_h": 0.6}})");
  ASSERT_TRUE(ends(0, "snmf run g.json --out r"));
  EXPECT_EQ(table("r/instances.csv").size(), 60);
}

TEST_F(Studies, ThePapersRankTwoCountIsReproducedAndItsRankFourCountIsNot) {
  const std::string papers = "snmf run '" SNMF_CONFIGS "/papers/theis_rank";
  ASSERT_TRUE(ends(0, papers + "2.json' --out two && " + papers + "4.json' --set accepted=4000 --out four"));
  const Json two = json("two/summary.json");
  const Json four = json("four/summary.json");
  // Three standard errors about the shares that a separate NumPy program gave.
  EXPECT_EQ(two["accepted"], 100000);
  EXPECT_NEAR(two["below_threshold"], 2349, 144);
  EXPECT_NEAR(1e5 / two["draws"].get<double>(), 0.219, 0.003);
  EXPECT_NEAR(four["below_threshold"], 320, 55);
  EXPECT_NEAR(4e3 / four["draws"].get<double>(), 0.00195, 0.0001);
  EXPECT_EQ(two["agrees_with_paper"], true);
  EXPECT_EQ(four["agrees_with_paper"], false);
  EXPECT_THAT(text("four/counts.csv"), HasSubstr("paper,4,0.07,20000,7211"));
  EXPECT_THAT(text("two/figure2.svg"), HasSubstr("<circle"));
}

TEST_F(Studies, CertifyAndFactorizeSaveTheirWitness) {
  const Matrix w = matrix({{2, 1}, {1, 2}, {1, 1}});
  const Matrix h = matrix({{1, 2, 3, 4}, {4, 3, 2, 1}});
  const Matrix x = reference::product(w, h);
  write("w.npy", npy_bytes(w));
  write("h.npy", npy_bytes(h));
  write("x.npy", npy_bytes(x));
  ASSERT_TRUE(ends(0,
                   "snmf certify --w w.npy --h h.npy --fixed none --out c && snmf factorize x.npy --rank 2 "
                   "--restarts 4 --out f"));
  EXPECT_EQ(json("c/summary.json")["verdict"], "not_unique");
  EXPECT_TRUE(is_second_solution(x, w, h, array("c/witness_W.npy"), array("c/witness_H.npy"), false, false));
  EXPECT_TRUE(is_second_solution(x, array("f/W.npy"), array("f/H.npy"), array("f/witness_W.npy"),
                                 array("f/witness_H.npy"), false, false));
  ASSERT_TRUE(ends(0, "snmf run c/config.json --set fixed=h --overwrite --out c"));
  EXPECT_EQ(json("c/summary.json")["verdict"], "unique");
  EXPECT_FALSE(fs::exists(folder / "c/witness_W.npy"));
}

class Ranks : public Studies {
 protected:
  void SetUp() override {
    Studies::SetUp();
    if (shell("command -v mpirun && test -e $(dirname $(command -v snmf))/libsnmf_mpi.so").status != 0)
      GTEST_SKIP() << "no MPI";
  }
  static std::string on(int ranks) {
    return "mpirun --allow-run-as-root --oversubscribe -n " + std::to_string(ranks) + " ";
  }
};

TEST_F(Ranks, GiveTheSameResultsAndAJobThatLostOneResumesWithAnyNumber) {
  ASSERT_TRUE(ends(0, longer + "--out alone"));
  const Outcome lost = shell(on(2) + endless + "pkill -9 -n -P $!; wait $!");
  EXPECT_NE(lost.status, 0);
  EXPECT_TRUE(ends(0, on(3) + longer + "--out r", "resuming"));
  EXPECT_EQ(json("r/summary.json")["ranks"], 3);
  expect_same("r", "alone");
}

TEST_F(Ranks, ShareAUsersStacks) {
  write_stacks();
  ASSERT_TRUE(ends(0, "snmf run stacks.json --out alone && " + on(2) + "snmf run stacks.json --out r"));
  EXPECT_EQ(json("r/summary.json")["ranks"], 2);
  expect_same("r", "alone");
}

TEST_F(Ranks, ShareAFitsRestartsAndGiveTheSameBits) {
  write("x.npy", npy_bytes(random_matrix(30, 40, 1)));
  for (const int rank : {4, 10}) {
    write("f.json",
          fmt::format(R"({{"input": "x.npy", "rank": {}, "restarts": 40, "sparseness_w": 0.5}})", rank));
    ASSERT_TRUE(ends(0, "snmf run f.json --overwrite --out alone"));
    ASSERT_TRUE(ends(0, on(3) + "snmf run f.json --overwrite --out r", "on each of 3 ranks"));
    for (const std::string name : {"/W.npy", "/H.npy", "/restarts.csv", "/stability.csv"})
      EXPECT_EQ(text("r" + name), text("alone" + name)) << name;
    EXPECT_EQ(json("r/summary.json")["verdict"], json("alone/summary.json")["verdict"]);
  }
}

TEST_F(Ranks, ShareAFitInOtherTerms) {
  write("x.npy", npy_bytes(random_matrix(30, 40, 1)));
  write("w.npy", npy_bytes(random_matrix(1, 40, 2, 0.1F)));
  write("tall.npy", npy_bytes(random_matrix(160'000, 64, 3)));
  for (const std::string flags : {"x.npy --weights w.npy --restarts 6", "x.npy --weights w.npy --path blocks",
                                  "tall.npy --max-iter 4"}) {
    const std::string job = "snmf factorize " + flags + " --rank 3 --threads 1 --overwrite --out ";
    ASSERT_TRUE(ends(0, job + "alone"));
    ASSERT_TRUE(ends(0, on(2).append(job).append("r"), "on each of 2 ranks"));
    EXPECT_EQ(text("r/H.npy"), text("alone/H.npy")) << flags;
  }
}

TEST_F(Ranks, StopAFitPartWayAndAnyNumberGoesOn) {
  write("x.npy", npy_bytes(random_matrix(120, 150, 1)));
  write("f.json",
        R"({"input": "x.npy", "rank": 12, "restarts": 6, "tol": 0, "max_iter": 12000, "verdict": "never"})");
  ASSERT_TRUE(ends(0, "snmf run f.json --out alone"));
  static_cast<void>(shell(on(2) + "snmf run f.json --set restarts=1000 --out r 2>log & " +
                          until("grep -qs iteration log") + "pkill -INT -o -P $!; wait $!"));
  EXPECT_THAT(text("log"), HasSubstr("interrupted"));
  ASSERT_TRUE(ends(0, on(3) + "snmf run f.json --out r", "resuming"));
  EXPECT_THAT(text("r/restarts.csv"), testing::StartsWith(text("alone/restarts.csv")));
}

TEST_F(Ranks, SplitOneMatrixBySamplesAndAnyNumberGoesOn) {
  write("x.npy", npy_bytes(random_matrix(32, 70000, 1)));
  const std::string fit = "snmf factorize x.npy --rank 3 --device cpu --threads 1 --max-iter 30 ";
  const std::string in_blocks = fit + "--path blocks ";
  ASSERT_TRUE(ends(0, in_blocks + "--out alone"));
  ASSERT_TRUE(
      ends(0, on(2) + in_blocks + "--time-limit 0.02 --out r; " + on(3) + in_blocks + "--out r", "resuming"));
  for (const std::string name : {"/W.npy", "/H.npy", "/restarts.csv"})
    EXPECT_TRUE(text("r" + name) == text("alone" + name)) << name;
  EXPECT_TRUE(ends(0, on(2) + fit + "--sparseness-h 0.5 --out h", "ties them all together"));
}

TEST_F(Ranks, SplitOneMatrixUnderAnyModel) {
  write("x.npy", npy_bytes(random_matrix(8, 40000, 1, 0.1F)));
  write("holed.npy", npy_bytes(with_missing(random_matrix(8, 40000, 1, 0.1F), 0.2, 1)));
  write("weights.npy", npy_bytes(random_matrix(8, 40000, 2)));
  for (const std::string model :
       {"x.npy --l1-h 0.01 --l2-w 1", "x.npy --loss is", "x.npy --weights weights.npy",
        "holed.npy --shrinkage 0.1", "holed.npy --loss kl --shrinkage 0.1", "x.npy --l1-w 1"}) {
    const std::string fit =
        "snmf factorize " + model +
        " --rank 2 --device cpu --threads 1 --max-iter 6 --path blocks --overwrite --out ";
    ASSERT_TRUE(ends(0, fit + "alone"));
    ASSERT_TRUE(ends(0, on(2) + fit + "r"));
    EXPECT_TRUE(text("r/H.npy") == text("alone/H.npy")) << model;
  }
}

TEST_F(Ranks, LeaveOtherJobsToRankZeroAndRefuseDifferentJobs) {
  write("x.npy", npy_bytes(random_matrix(5, 6, 1)));
  write("f.json", R"({"input": "x.npy", "rank": 2})");
  write("p.json", R"({"job": "simulation", "rank": 2, "accepted": 100, "threshold": 0.02})");
  EXPECT_TRUE(
      ends(0, on(2) + "snmf run p.json --out p && test -e p/counts.csv", "rank 0 runs this job alone"));
  const std::string farm = "sh -c 'snmf run f.json --out f$OMPI_COMM_WORLD_RANK'";
  EXPECT_TRUE(ends(2, on(2) + farm, "different jobs"));
  EXPECT_TRUE(ends(0, "SNMF_MPI=0 " + on(2) + farm + " && test -e f1/W.npy"));
}

}  // namespace
}  // namespace snmf::test
