// Whole jobs on the stand-in, which can count their calls and pose as several cards, or as a poor one.
#include <fmt/format.h>

#include "tests/support/study.hpp"

namespace snmf::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class StandInCards : public WithStudy {
 protected:
  void SetUp() override {
    WithStudy::SetUp();
    if (shell("snmf devices").out.find("stand-in") == std::string::npos) GTEST_SKIP() << "needs the stand-in";
    write("x.npy", npy_bytes(random_matrix(12, 20, 1)));
  }

  [[nodiscard]] Json counts_of(const std::string& command) const {
    EXPECT_TRUE(ends(0, "SNMF_STAND_IN_COUNTS=counts.json " + command));
    return json("counts.json");
  }

  const std::string phase_map = "snmf run '" SNMF_CONFIGS "/studies/phase_map.json' --device cuda ";
  const std::string fit = "snmf factorize x.npy --rank 3 --max-iter 8 --refine off --verdict never ";
  /// Large enough for `auto` to want a GPU.
  const std::string large_plan = "snmf factorize x.npy --rank 10 --restarts 100000000 --threads 1 --dry-run";
};

TEST_F(StandInCards, ThePhaseMapHardlyWaits) {
  const Json counts = counts_of(phase_map + "--threads 4 --set max_iter=1 --set polish=0 --out r");
  // It has 2520 instances.
  EXPECT_LT(counts["launches"], 100);
  EXPECT_LT(counts["host_waits"], 200);
}

TEST_F(StandInCards, AStudysLaunchesAndAllocationsDoNotGrowWithItsInstances) {
  // Under noise each instance is polished, and its sparseness is tested by a free fit.
  const std::string job = study +
                          "--device cuda --threads 2 --set grid.rank=2 --set grid.columns=12 --set "
                          "grid.noise=0.05 --set restarts=2 --set max_iter=100 --set instances=";
  const Json few = counts_of(job + "4 --out few");
  const Json many = counts_of(job + "128 --out many");
  // How the two feeders divide the units between them depends on their timing.
  for (const char* key : {"launches", "pool_requests"})
    EXPECT_LE(many[key], 3 * few[key].get<Index>()) << key;
}

TEST_F(StandInCards, AMidSizedStudysLaunchesDoNotGrowWithItsInstances) {
  const std::string job = phase_map +
                          "--set grid.rows=50 --set grid.columns=500 --set grid.rank=10 --set polish=0 "
                          "--set grid.planted_sparseness_h=0.5 --set max_iter=1 --set restarts=1 "
                          "--threads 2 --set instances=";
  const Json few = counts_of(job + "2 --out few");
  const Json many = counts_of(job + "24 --out many");
  EXPECT_LE(many["launches"], 3 * few["launches"].get<Index>());
  EXPECT_EQ(many["handles"], 0);
}

TEST_F(StandInCards, TheBytesThatComeBackHardlyGrowWithMatchedRestarts) {
  const std::string job =
      study +
      "--device cuda --threads 1 --set grid.rows=3 --set grid.columns=6 --set grid.rank=2 --set "
      "grid.planted_sparseness_h=0.6 --set instances=1 --set max_iter=200 --set restarts=";
  const double few = counts_of(job + "2048 --out few")["bytes_to_host"];
  const double many = counts_of(job + "16384 --out many")["bytes_to_host"];
  // A record alone has 48 bytes, and these factors 72. Each of the two instances has 14,336 more restarts.
  EXPECT_LT((many - few) / (2 * 14336), 8);
  ASSERT_TRUE(ends(0, "snmf run many/config.json --device cpu --out cpu"));
  for (const int cell : {0, 1}) {
    EXPECT_NEAR(std::stod(table("many/cells.csv")[cell].at("restarts_agreeing")),
                std::stod(table("cpu/cells.csv")[cell].at("restarts_agreeing")), 0.01);
  }
}

TEST_F(StandInCards, AStudyHasTheVerdictsOfTheCpuWithinSamplingError) {
  const std::string job = study + "--threads 2 --set grid.columns=12 --set restarts=4 --set max_iter=300 ";
  ASSERT_TRUE(ends(0, job + "--device cuda --out card && " + job + "--device cpu --out cpu"));
  const Json on_card = json("card/summary.json")["verdicts"];
  const Json on_cpu = json("cpu/summary.json")["verdicts"];
  EXPECT_GT(on_cpu["unique"], 10);
  EXPECT_GT(on_cpu["not_unique"], 5);
  // One standard error of a count among 48 is up to 3.5, and here only rounding differs.
  for (const auto& [verdict, count] : on_cpu.items()) EXPECT_NEAR(on_card[verdict], count, 3) << verdict;
}

TEST_F(StandInCards, AStudysThreadsShareOneHandle) {
  const Json counts = counts_of(phase_map +
                                "--set grid.rows=12 --set grid.columns=24 --set grid.rank=9 --set polish=0 "
                                "--set grid.planted_sparseness_h=0.6 --set max_iter=2 --set restarts=1 "
                                "--set path=general --set instances=40 --threads 8 --out r");
  EXPECT_EQ(counts["handles"], 1);
}

TEST_F(StandInCards, AutoPassesOverACardThatCannotRunTheJob) {
  EXPECT_THAT(shell(large_plan).out, HasSubstr("device: cuda"));
  EXPECT_THAT(shell("SNMF_STAND_IN_OLD_CARD=0 " + large_plan).out,
              AllOf(HasSubstr("device: cpu"), HasSubstr("failed its test"), HasSubstr("no kernel image")));
  EXPECT_THAT(shell("SNMF_STAND_IN_OLD_CARD=0 SNMF_STAND_IN_CARDS=3 " + large_plan).out,
              AllOf(HasSubstr("device: cuda"), HasSubstr("2 cards")));
  EXPECT_THAT(shell("SNMF_STAND_IN_BYTES=100000000 " + large_plan).out,
              AllOf(HasSubstr("device: cpu"), HasSubstr("the GPU can spare")));
}

TEST_F(StandInCards, AFitsRestartsSpreadOverEveryCardAndKeepTheirBits) {
  for (const std::string path : {"fused", "general"}) {
    const std::string job = fmt::format("{}--restarts 12 --device cuda --path {} --overwrite ", fit, path);
    ASSERT_TRUE(ends(0, job + "--out one"));
    const Json counts = counts_of("SNMF_STAND_IN_CARDS=3 " + job + "--out three");
    EXPECT_EQ(json("three/summary.json")["gpus"], 3);
    EXPECT_LE(counts["handles"], 3);
    // On the general path a product's rounding depends on how many restarts share it.
    EXPECT_TRUE(all_near(array("three/W.npy"), array("one/W.npy"), path == "fused" ? 0 : 1e-4));
    EXPECT_EQ(counts["cards"], 3);
    EXPECT_TRUE(path == "general" || text("three/restarts.csv") == text("one/restarts.csv"));
  }
}

TEST_F(StandInCards, AFitOfSeveralBatchesHasTheSameResultsOnAnyNumberOfCards) {
  write("tiny.npy", npy_bytes(random_matrix(3, 4, 1)));
  const std::string job =
      "snmf factorize tiny.npy --rank 2 --restarts 30000 --max-iter 20 --refine off --device cuda "
      "--memory-limit 4M ";
  ASSERT_TRUE(ends(0, job + "--out one && SNMF_STAND_IN_CARDS=2 " + job + "--out two"));
  ASSERT_LT(json("one/summary.json")["wave_size"], 30000);
  EXPECT_EQ(json("two/summary.json")["restart_counts"], json("one/summary.json")["restart_counts"]);
  for (const std::string name : {"/W.npy", "/restarts.csv"})
    EXPECT_TRUE(text("two" + name) == text("one" + name)) << name;
}

TEST_F(StandInCards, OneMatrixSplitsOverTheCardsBySamples) {
  write("long.npy", npy_bytes(random_matrix(2, 270000, 1)));
  const std::string job = "snmf factorize long.npy --rank 1 --path blocks --tol 0 --max-iter 1 ";
  EXPECT_EQ(counts_of("SNMF_STAND_IN_CARDS=2 " + job + "--device cuda --out two")["cards"], 2);
  ASSERT_TRUE(ends(0, job + "--device cpu --out cpu"));
  EXPECT_TRUE(all_near(array("two/W.npy"), array("cpu/W.npy"), 1e-4));
}

TEST_F(StandInCards, AStudyGivesTheSameResultsOnAnyNumberOfCardsAndThreads) {
  const std::string job = phase_map +
                          "--set 'grid.rank=[2,3]' --set grid.rows=4 --set grid.columns=8 --set instances=2 "
                          "--set restarts=2 --set max_iter=200 ";
  ASSERT_TRUE(ends(0, job + "--threads 1 --out one"));
  ASSERT_TRUE(ends(0, "SNMF_STAND_IN_CARDS=2 " + job + "--threads 3 --out two"));
  EXPECT_EQ(text("two/instances.csv"), text("one/instances.csv"));
}

TEST_F(StandInCards, AFinishedStoreGivesBackTheRoomThatItsWaveTook) {
  write("wide.npy", npy_bytes(random_matrix(10, 1000, 1)));
  const Json config{{"rank", 9},     {"restarts", 60},  {"device", "cuda"},
                    {"max_iter", 2}, {"refine", "off"}, {"verdict", "never"}};
  EXPECT_EQ(first_iteration(config, "wide.npy", "r"), 1);
  const auto stopped = fs::file_size(folder / "r/store.sqlite");
  ASSERT_TRUE(ends(0,
                   "snmf factorize wide.npy --rank 9 --restarts 60 --device cuda --max-iter 2 --refine off "
                   "--verdict never --out r",
                   "resuming"));
  EXPECT_LT(10 * fs::file_size(folder / "r/store.sqlite"), stopped);
}

TEST_F(StandInCards, ACardCanBeNamed) {
  const std::string cards = "SNMF_STAND_IN_CARDS=2 SNMF_STAND_IN_OLD_CARD=0 ";
  EXPECT_TRUE(ends(0, cards + fit + "--restarts 4 --device cuda:1 --out r"));
  EXPECT_TRUE(ends(1, cards + fit + "--device cuda:0 --out old", "no kernel image"));
  EXPECT_TRUE(ends(2, cards + fit + "--device cuda:2 --out none", "numbered from 0 to 1"));
}

}  // namespace
}  // namespace snmf::test
