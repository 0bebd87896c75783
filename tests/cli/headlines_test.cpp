// What a user reads first is true: the recommended rank, the parts to trust, a study's shares.
#include "host/io/csv.hpp"
#include "tests/support/command.hpp"
#include "tests/support/planted.hpp"

namespace snmf::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Headlines : public WithCommand {
 protected:
  [[nodiscard]] Json survey_of(const Matrix& x, const std::string& ranks) {
    write("x.npy", npy_bytes(x));
    EXPECT_TRUE(ends(0, "snmf rank x.npy --restarts 3 --overwrite --out survey --ranks " + ranks));
    return json("survey/summary.json");
  }
};

TEST_F(Headlines, ASurveySeesPartsOnABaseline) {
  EXPECT_EQ(
      survey_of(with_noise(on_a_baseline(planted(60, 100, 3, 1), 100), 0.003, 1), "1:6")["recommended_rank"],
      4);
}

TEST_F(Headlines, ASurveySaysNoPartsOfNoiseAndNeverOfSparseCounts) {
  const Json noise = survey_of(random_matrix(40, 60, 1), "1:4");
  EXPECT_EQ(noise["recommended_rank"], 1);
  EXPECT_THAT(noise["reason"].get<std::string>(), HasSubstr("no parts"));

  const Json counts = survey_of(as_counts(blocks({0.5, 0.5, 0.5, 0.5}, {60, 40}), 1), "1:6");
  EXPECT_THAT(counts["recommended_rank"], testing::AnyOf(Json(4), Json()));
  EXPECT_THAT(counts["reason"].get<std::string>(), Not(HasSubstr("no parts")));
}

TEST_F(Headlines, AReportNamesThePartsToTrustAndDrawsTheWitness) {
  write("x.csv", "5,5,0,0\n5,5,0,0\n0,0,1,0\n0,0,0,1\n");
  ASSERT_TRUE(ends(0, "snmf factorize x.csv --rank 2 --restarts 16 --out fit"));
  const int strong = array("fit/W.npy")(0, 0) > 0.5 ? 0 : 1;
  EXPECT_EQ(json("fit/summary.json")["shared_components"], Json::array({strong}));
  EXPECT_EQ(json("fit/summary.json")["unshared_components"], Json::array({1 - strong}));
  EXPECT_THAT(text("fit/report.html"),
              HasSubstr("Do not interpret W&#39;s column " + std::to_string(1 - strong)));
  EXPECT_THAT(text("fit/witness.svg"), HasSubstr("in any fit that was found to be as good: 1 of 2"));
}

TEST_F(Headlines, AFeatureInTinyUnitsIsFilledOnItsOwnScale) {
  Matrix x = with_noise(on_a_baseline(planted(8, 60, 2, 1), 1), 0.05, 1);
  for (Index j = 0; j < x.columns(); ++j) x(0, j) *= 1e-6;
  write("x.npy", npy_bytes(with_missing(x, 0.2, 1)));
  ASSERT_TRUE(ends(0, "snmf factorize x.npy --rank 2 --sparseness-w 0.05 --save-filled --out fit"));
  EXPECT_TRUE(
      all_near(reference::column(array("fit/filled.npy").transposed(), 0), Vector(60, 1.75e-6), 1.25e-6));
}

TEST_F(Headlines, AStudyKeepsTheScopesApartAndIsJudgedAgainAtOtherThresholds) {
  write("study.json",
        R"({"job": "study", "instances": 10, "restarts": 256, "grid": {"rows": 10, "columns": 50,
                         "rank": 4, "planted_sparseness_h": 0.5, "sparseness_h": 0.7}})");
  ASSERT_TRUE(ends(0, "snmf run study.json --out study"));
  const Json scopes = json("study/summary.json")["verdicts_by_scope"];
  const int within_noise = scopes["not_unique"]["within_noise"];
  EXPECT_GT(within_noise, 0);
  EXPECT_EQ(scopes["unique"]["data"], 0);
  read_csv(folder / "study/cells.csv", [&](const CsvRow& row) {
    EXPECT_DOUBLE_EQ(number_in(row, "share_not_unique_within_noise"), within_noise / 10.0);
    EXPECT_DOUBLE_EQ(number_in(row, "share_not_unique_data") + within_noise / 10.0,
                     number_in(row, "share_not_unique"));
    return true;
  });
  EXPECT_THAT(text("study/phase_map.svg"), HasSubstr("+ " + std::to_string(10 * within_noise) + "%"));
  EXPECT_THAT(text("study/report.html"), HasSubstr("hold for such sources only"));

  ASSERT_TRUE(
      ends(0, "snmf run study.json --set rival_t=0 --out study", "2560 of 2560 restarts are already done"));
  EXPECT_EQ(json("study/summary.json")["verdicts_by_scope"]["not_unique"]["within_noise"], 0);
}

TEST_F(Headlines, TheSimulationGivesBothCorrelations) {
  ASSERT_TRUE(ends(0, "snmf run " SNMF_CONFIGS "/papers/theis_rank2.json --out theis"));
  EXPECT_NEAR(json("theis/summary.json")["correlation"].get<double>(), 0.49, 0.02);
  EXPECT_NEAR(json("theis/summary.json")["correlation_below_threshold"].get<double>(), 0.02, 0.06);
  EXPECT_THAT(text("theis/report.html"), HasSubstr("which are the ones plotted"));
}

TEST_F(Headlines, NoJobSpinsUnderALimitOnTheAddressSpace) {
  write("x.npy", npy_bytes(random_matrix(150, 200, 1)));
  write("study.json", R"({"job": "study", "instances": 2, "grid": {"rows": 10, "columns": 50, "rank": 3}})");
  constexpr int kAmple = 8'000'000;
  for (const int limit : {160'000, 280'000, 340'000, 480'000, 2'000'000, kAmple}) {
    for (const std::string job :
         {"factorize x.npy --rank 3 --restarts 2", "factorize x.npy --rank 3 --threads 4",
          "pca x.npy --rank 3 --threads 16", "vq x.npy --rank 3", "run study.json"}) {
      const Outcome outcome = shell("ulimit -v " + std::to_string(limit) + "; timeout -s KILL 60 snmf " +
                                    job + " --overwrite --out out");
      EXPECT_TRUE(outcome.status == 0 || (limit < kAmple && outcome.status == 2 &&
                                          outcome.err.find("too big for memory") != std::string::npos))
          << job << " under " << limit << " ended with " << outcome.status << ": " << outcome.err;
    }
  }
}

}  // namespace
}  // namespace snmf::test
