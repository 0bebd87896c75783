#include <random>

#include "host/methods/survey/survey.hpp"
#include "host/solve/model_terms.hpp"
#include "host/solve/solution.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/planted.hpp"

namespace snmf::test {
namespace {

TEST(Consensus, HasTheCopheneticCorrelationWorkedByHand) {
  // The distances of 01, 02 and 12 are 1/4, 1 and 3/4, and the tree's are 1/4, 7/8 and 7/8.
  const Consensus consensus = consensus_of({{0, 0, 1}, {1, 1, 0}, {0, 0, 1}, {0, 1, 1}}, 2, 0);
  EXPECT_NEAR(consensus.cophenetic, std::sqrt(25.0 / 28), 1e-12);
  EXPECT_EQ(consensus.clusters, (std::vector{0, 0, 1}));
  EXPECT_TRUE(all_near(consensus.agreement, {0.875, 0.875, 1}, 1e-12));
}

TEST(Consensus, PlacesSamplesThatTheTreeWasNotGrownOn) {
  constexpr int kSamples = 100'000;
  const auto truth = [](int sample) { return sample % 6 < 3 ? 0 : (sample % 6 < 5 ? 1 : 2); };
  std::mt19937 random(1);
  std::vector<std::vector<int>> assignments(15, std::vector<int>(kSamples));
  for (int restart = 0; restart < 15; ++restart) {
    for (int j = 0; j < kSamples; ++j)
      assignments[restart][j] = (truth(j) + restart + (random() % 50 == 0 ? 1 : 0)) % 3;
  }
  const Consensus consensus = consensus_of(assignments, 3, 0);
  EXPECT_GT(consensus.cophenetic, 0.99);
  for (int j = 0; j < kSamples; ++j) ASSERT_EQ(consensus.clusters[j], truth(j));
}

/// Ranks from `first` on. Their folds differ by far more than their errors do, and their differences by 0.2%.
std::string recommended(Index first, const std::vector<double>& errors,
                        const std::vector<double>& split_half = {}) {
  std::vector<Candidate> candidates(errors.size());
  for (std::size_t i = 0; i < errors.size(); ++i) {
    candidates[i].options.rank = first++;
    if (!split_half.empty()) candidates[i].result.splits = {split_half[i] - 0.01, split_half[i] + 0.01};
    const double jitter = i % 2 == 0 ? 0.002 : 0;
    candidates[i].result.folds = {errors[i] * (0.9 + jitter), errors[i], errors[i] * (1.1 - jitter)};
  }
  const Recommendation result = recommend(candidates);
  return (result.is_clear ? "clear: " : "") + result.statement;
}

TEST(Recommendation, IsTheSimplestThatIsNotClearlyWorseFoldByFoldAtAnyScale) {
  using testing::StartsWith;
  for (const double unit : {1.0, 1e-4}) {
    EXPECT_THAT(recommended(1, {0.5 * unit, 0.2001 * unit, 0.2 * unit, 0.22 * unit}),
                StartsWith("clear: rank 2 is the simplest"));
    EXPECT_THAT(recommended(1, {0.5 * unit, 0.21 * unit, 0.2 * unit, 0.22 * unit}),
                StartsWith("clear: rank 3 has the lowest"));
  }
  EXPECT_THAT(recommended(1, {0.5, 0.4, 0.3, 0.25}), testing::HasSubstr("still falling at rank 4"));
  EXPECT_THAT(recommended(3, {0.2, 0.3, 0.4}), testing::HasSubstr("try lower ones"));
}

TEST(Recommendation, SaysNoPartsOnlyWhenNoneReproduce) {
  EXPECT_THAT(recommended(1, {0.9, 0.95, 0.97}, {NAN, 0.1, 0.2}), testing::HasSubstr("no parts"));
  EXPECT_THAT(recommended(1, {0.9, 0.95, 0.97}, {NAN, 0.1, 0.8}), testing::StartsWith("no setting predicts"));
  EXPECT_THAT(recommended(1, {0.9, 0.89, 0.95}, {NAN, 0.4, 0.3}),
              testing::HasSubstr("the noise hides how many"));
}

std::vector<Candidate> with_folds(Index first, const std::vector<std::vector<double>>& folds) {
  std::vector<Candidate> candidates(folds.size());
  for (std::size_t i = 0; i < folds.size(); ++i) {
    candidates[i].options.rank = first++;
    candidates[i].result.folds = folds[i];
  }
  return candidates;
}

TEST(Recommendation, NamesTheLowestErrorWhenTheFoldsDisagree) {
  const Recommendation result =
      recommend(with_folds(2, {{0.2, 0.2, 2.6}, {0.21, 0.2, 1.1}, {0.2, 0.21, 0.19}, {0.22, 0.23, 0.21}}));
  EXPECT_FALSE(result.is_clear);
  EXPECT_THAT(result.statement,
              testing::AllOf(testing::StartsWith("rank 4 has the lowest held-out error, 0.2 "),
                             testing::HasSubstr("against 1 ± 0.8 for rank 2, but the folds disagree")));
}

TEST(Recommendation, NeverPointsAwayFromAMuchLowerError) {
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  int clear = 0;
  int lower = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    const double spread = std::pow(10, -2.5 + trial % 6 * 0.5);
    std::vector<std::vector<double>> folds(5, std::vector<double>(5));
    for (std::vector<double>& own : folds) {
      const double level = 0.3 * normal(random);
      for (double& fold : own) fold = std::exp(level + spread * normal(random));
    }
    const std::vector<Candidate> candidates = with_folds(1 + trial % 2, folds);
    const auto error_of = [](const Candidate& each) { return each.result.held_out().mean; };
    const double lowest = error_of(std::ranges::min(candidates, {}, error_of));
    const Recommendation result = recommend(candidates);
    const bool says_lower = result.statement.find("try lower") != std::string::npos;
    clear += result.is_clear ? 1 : 0;
    lower += says_lower ? 1 : 0;
    if (!result.is_clear && !says_lower) continue;
    const double chosen = error_of(candidates[says_lower ? 0 : result.candidate]);
    ASSERT_LE(chosen, 1.1 * lowest) << result.statement;
    for (std::size_t i = 0; i < result.candidate; ++i) ASSERT_GT(error_of(candidates[i]), chosen);
  }
  EXPECT_GT(clear, 500);
  EXPECT_GT(lower, 100);
}

TEST(Recommendation, SaysWhereTheSolverWasCutShort) {
  std::vector<Candidate> candidates = with_folds(2, {{1, 1, 1}, {1, 1, 1}, {1, 1, 1}});
  for (Candidate& each : candidates) each.options.restarts = 4;
  candidates[0].result.unconverged = 1;
  EXPECT_EQ(solver_remark(candidates), "");
  candidates[1].result.unconverged = 3;
  candidates[2].result.unconverged_folds = 2;
  EXPECT_THAT(solver_remark(candidates),
              testing::StartsWith("at rank 3, rank 4, most fits reached max_iter"));
}

TEST(HeldOutSamples, AreNotUsedToTestWhatTiesTheSamplesTogether) {
  const DataSize large{{1000, 2000}};
  Options options;
  options.rank = 4;
  options.sparseness_w = 0.5;
  EXPECT_EQ(held_out_for(large, options), HeldOut::kSamples);
  options.sparseness_h = 0.5;
  EXPECT_EQ(held_out_for(large, options), HeldOut::kEntries);
}

TEST(HeldOutSamples, ArePredictedWithinBoundsWhenAQuarterHidesAWholePart) {
  // Each part is one feature, with a trace in the others.
  Matrix w = times(random_matrix(64, 4, 1), 1e-3);
  for (Index k = 0; k < 4; ++k) w(16 * k, k) = 1;
  const Matrix x = with_noise(reference::product(w, random_matrix(4, 400, 2)), 0.02, 3);
  Options options;
  options.rank = 4;
  const Monitor monitor{[](const Progress&) { return true; }, {}};
  EXPECT_LT(predict_samples(with_model(scale_data(x.view(), 1), options), options, 0, monitor).misfit, 1);
}

TEST(SplitHalves, AgreeOnRealPartsAndAreNotBiasedAgainstEachOtherOnNoise) {
  Options options;
  options.rank = 2;
  const std::vector<double> real =
      split_halves(with_noise(planted(60, 40, 2, 1), 0.01, 1).view(), options, {});
  ASSERT_EQ(real.size(), 5);
  EXPECT_GT(measured(real).mean, 0.9);
  // With few samples, the halves' averages differ much.
  const Measured noise = measured(split_halves(random_matrix(400, 8, 1).view(), options, {}));
  EXPECT_GT(noise.mean, -0.02);
  EXPECT_LT(noise.mean, 0.2);
  EXPECT_GT(noise.error, 0);
}

}  // namespace
}  // namespace snmf::test
