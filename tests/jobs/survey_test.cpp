#include <random>

#include "host/methods/survey/survey.hpp"
#include "tests/support/matchers.hpp"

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
    candidates[i].result.split_half = split_half.empty() ? NAN : split_half[i];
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

}  // namespace
}  // namespace snmf::test
