// Folders that earlier releases stored, in tests/stores, still open and go on as they began.
#include "tests/support/command.hpp"

namespace snmf::test {
namespace {

using testing::HasSubstr;

class Stored : public WithCommand {
 protected:
  void copy_folders_of(const char* release) const {
    fs::copy(fs::path(SNMF_STORES) / release, folder, fs::copy_options::recursive);
  }

  [[nodiscard]] double error_in(const std::string& name) const {
    return json(name + "/summary.json")["relative_error"];
  }
};

class StoredBy010 : public Stored {
 protected:
  void SetUp() override {
    Stored::SetUp();
    copy_folders_of("0.1.0");
  }
};

class StoredBy020 : public Stored {
 protected:
  void SetUp() override {
    Stored::SetUp();
    copy_folders_of("0.2.0");
    ASSERT_TRUE(ends(0, "bash pixels.sh >pixels.csv && bash beside_pixels.sh"));
  }
};

TEST_F(StoredBy020, AFinishedFitWithMissingEntriesIsNeverSaidToHaveHadMomentum) {
  for (int run = 0; run < 2; ++run) {
    ASSERT_TRUE(ends(0, "snmf factorize holes.csv --rank 3 --restarts 2 --out missing", "resuming"));
    EXPECT_EQ(json("missing/summary.json")["momentum"], "off");
  }
}

TEST_F(StoredBy020, FitsThatWereUnderWayOnEveryPathAreFinished) {
  for (const auto& [name, flags] : std::map<std::string, std::string>{
           {"general", "pixels.csv --rank 6 --sparseness-w 0.5 --restarts 2 --path general"},
           {"blocks", "pixels.csv --rank 4 --path blocks --tol 0 --max-iter 1500"},
           {"divergence", "pixels.csv --rank 4 --loss kl"},
           {"weighted", "pixels.csv --rank 6 --weights weights.csv"},
           {"holed", "holed.csv --rank 6 --shrinkage 0.01"},
           {"fused", "counts.csv --rank 3 --restarts 2000 --polish 0 --path fused"}}) {
    ASSERT_EQ(json(name + "/summary.json")["status"], "time_limit");
    const std::string job = "snmf factorize " + flags;
    ASSERT_TRUE(ends(0, std::string(job).append(" --out ").append(name), "resuming"));
    ASSERT_TRUE(ends(0, job + " --overwrite --out unbroken"));
    EXPECT_NE(json(name + "/summary.json")["status"], "time_limit");
    EXPECT_NEAR(error_in(name) / error_in("unbroken"), 1, 2e-3) << name;
  }
}

TEST_F(StoredBy020, FinishedFoldersOpenAndGrow) {
  EXPECT_TRUE(ends(0, "snmf verify proved"));
  const double before = error_in("missing");
  ASSERT_TRUE(
      ends(0, "snmf factorize holes.csv --rank 3 --restarts 2 --out missing", "with 2 restarts done"));
  EXPECT_NEAR(error_in("missing"), before, 1e-9);
  EXPECT_TRUE(
      ends(0, "snmf run study.json --set restarts=3 --out study", "6 of 9 restarts are already done"));
  const Json recommended = json("survey/summary.json")["reason"];
  ASSERT_TRUE(ends(0, "snmf rank counts.csv --ranks 2:3 --restarts 3 --out survey"));
  EXPECT_EQ(json("survey/summary.json")["reason"], recommended);
}

TEST_F(StoredBy010, EveryFinishedFolderIsRedrawn) {
  EXPECT_TRUE(ends(0, "for name in stalled tied missing survey study; do snmf report $name || exit; done"));
}

TEST_F(StoredBy010, AFitKeepsItsPlainRestartsHoweverOftenItGoesOn) {
  const double stalled = error_in("stalled");
  const std::string job = "snmf factorize diagonal.csv --rank 3 --seed 1";
  for (int run = 0; run < 2; ++run) {
    ASSERT_TRUE(ends(0, job + " --out stalled", "resuming"));
    EXPECT_NEAR(error_in("stalled"), stalled, 1e-12);
    EXPECT_EQ(json("stalled/config.json")["refine"], "off");
  }
  ASSERT_TRUE(ends(0, job + " --restarts 3 --out stalled && " + job +
                          " --restarts 3 --refine off --momentum off --out plain && " + job +
                          " --restarts 3 --out refined"));
  const auto last_restart = [&](const std::string& name) {
    return shell("tail -1 " + name + "/restarts.csv").out;
  };
  ASSERT_NE(last_restart("refined"), last_restart("plain"));
  EXPECT_EQ(last_restart("stalled"), last_restart("plain"));

  ASSERT_TRUE(ends(0, job + " --out fresh"));
  EXPECT_LT(error_in("fresh"), 1e-6);
  EXPECT_TRUE(ends(2, job + " --refine off --out fresh", "its refine is"));
}

TEST_F(StoredBy010, AFitWithMissingEntriesStaysUnshrunk) {
  const double before = error_in("missing");
  const std::string job = "snmf factorize holes.csv --rank 3 --out missing";
  ASSERT_TRUE(ends(0, job, "resuming"));
  EXPECT_NEAR(error_in("missing"), before, 1e-12);
  EXPECT_EQ(json("missing/summary.json")["shrinkage"], 0);
  EXPECT_TRUE(ends(2, job + " --shrinkage 0.1", "a different job"));
}

TEST_F(StoredBy010, RestartsThatWereUnderWayAreFinished) {
  const std::string job =
      "snmf factorize counts.csv --rank 5 --solver hoyer --path general --precision float64 --tol 1e-12 "
      "--max-iter 300000 --restarts 2 --threads 1";
  fs::copy(folder / "paused", folder / "probe");
  const Json config{{"rank", 5},    {"solver", "hoyer"},  {"path", "general"}, {"precision", "float64"},
                    {"tol", 1e-12}, {"max_iter", 300000}, {"restarts", 2}};
  EXPECT_GE(first_iteration(config, "counts.csv", "probe"), 131072) << "where both restarts were stored";
  ASSERT_TRUE(ends(0, job + " --out paused", "resuming"));
  ASSERT_TRUE(ends(0, job + " --refine off --out unbroken"));
  EXPECT_NEAR(error_in("paused"), error_in("unbroken"), 1e-7);
}

TEST_F(StoredBy010, VerdictsAreJudgedAgain) {
  ASSERT_EQ(json("tied/summary.json")["verdict"], "unique");
  ASSERT_TRUE(ends(0, "snmf factorize identity.csv --rank 2 --loss kl --restarts 4 --out tied", "resuming"));
  EXPECT_EQ(json("tied/summary.json")["verdict"], "not_unique");

  ASSERT_EQ(json("study/summary.json")["verdicts"]["unique"], 3);
  ASSERT_TRUE(ends(0, "snmf run study.json --out study", "6 of 6 restarts are already done"));
  EXPECT_LT(json("study/summary.json")["verdicts"]["unique"].get<int>(), 3);
}

TEST_F(StoredBy010, AStudyGrowsAndItsCellKeepsItsNumber) {
  ASSERT_TRUE(
      ends(0, "snmf run study.json --set grid.rank=3,4 --out study", "6 of 12 restarts are already done"));
  EXPECT_THAT(text("study/cells.csv"), testing::AllOf(HasSubstr("\n0,10,50,4,"), HasSubstr("\n1,10,50,3,")));
  EXPECT_TRUE(ends(0, "snmf instance study --cell 0 --instance 2 --out one"));
  EXPECT_EQ(json("one/config.json")["rank"], 4);
}

TEST_F(StoredBy010, AStoreGainsItsIdentityWhenItIsNextWritten) {
  const auto version = [&](const std::string& name) { return text(name + "/store.sqlite").at(63); };
  const std::string more = "snmf factorize diagonal.csv --rank 3 --seed 1 --restarts 2 --out stalled";
  ASSERT_EQ(version("stalled"), 1);
  ASSERT_TRUE(ends(0, more + " && snmf run study.json --out study"));
  EXPECT_EQ(version("stalled"), 2);
  EXPECT_EQ(version("study"), 2);
  EXPECT_TRUE(ends(0, more, "with 2 restarts done"));
  EXPECT_TRUE(ends(0, "snmf run study.json --out study", "6 of 6 restarts are already done"));
}

TEST_F(StoredBy010, AStoreOfOtherDataIsKnownByItsFactorsAndKept) {
  write("diagonal.csv", "1,0,0\n0,3,0\n0,0,6\n");
  const std::string job = "snmf factorize diagonal.csv --rank 3 --seed 1 --out other";
  EXPECT_TRUE(ends(2, job + " && cp stalled/store.sqlite other && " + job, "is the store of another job"));
  // As if 0.1.0 had begun that folder too.
  EXPECT_TRUE(
      ends(2, "sed -i /store_version/d other/.snmf.json && " + job, "of another job (its data differs)"));
  EXPECT_EQ(text("other/store.sqlite"), text("stalled/store.sqlite"));
}

TEST_F(StoredBy010, ASurveyIsComparedFoldByFold) {
  ASSERT_TRUE(ends(0, "snmf rank counts.csv --ranks 2:4 --restarts 3 --out survey"));
  EXPECT_THAT(json("survey/summary.json")["reason"].get<std::string>(), HasSubstr("fold by fold"));
  EXPECT_EQ(json("survey/config.json")["shrinkage"], 0);
}

}  // namespace
}  // namespace snmf::test
