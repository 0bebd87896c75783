// Counting restarts on their device must give what sorting each of them on the host gives.
#include "kernels/sieve.hpp"

#include <random>

#include "host/engine/codec.hpp"
#include "host/solve/restarts.hpp"
#include "host/uniqueness/restart_classifier.hpp"
#include "tests/support/on_backend.hpp"
#include "tests/support/recipe.hpp"

namespace snmf::test {
namespace {

using kernels::SieveBin;

SNMF_ON_EVERY_BACKEND(Sieves, Path::kFused);

/// A sieve that counts every restart, and says which are within `tolerance` of the solution.
kernels::Sieve sieve_around(const Factors& solution, double tolerance) {
  kernels::Sieve sieve;
  sieve.rules.recovery_tolerance = tolerance;
  sieve.solutions = {solution};
  return sieve;
}

TEST_P(Sieves, DistancesAreThoseOfTheBestOfAllPermutations) {
  constexpr Index kNear = 40;
  const Factors solution{random_matrix(6, 5, 1), random_matrix(8, 5, 2)};
  std::mt19937 random(3);
  std::vector<Factors> starts(kernels::kFirstRestarts + kNear, solution);
  for (Factors& start : std::span(starts).last(kNear)) {
    std::vector<int> order{0, 1, 2, 3, 4};
    std::ranges::shuffle(order, random);
    start = in_matching_order(solution, {order, {}, {}, 0});
    for (Matrix& factor : start) {
      for (double& entry : std::span(factor.data(), factor.values().size()))
        entry += std::uniform_real_distribution(0.0, 0.1)(random);
    }
  }
  Options options = options_for(5);
  options.max_iter = 0;
  const Matrix x = product_of(solution);
  const auto ended = backend()
                         .hold(scale_data_by(x.view(), 0, 1), 1)
                         ->solve(problem_of(x.shape(), options), 0, std::ssize(starts), starts);
  for (Index slot = kernels::kFirstRestarts; slot < std::ssize(starts); ++slot) {
    const Factors other = ended->factors(slot);
    const double expected =
        reference::distance(solution[kW], solution[kH].transposed(), other[kW], other[kH].transposed());
    for (const double offset : {-1e-7, 1e-7}) {
      const auto counts = ended->sifter_from(slot)->count(sieve_around(solution, expected + offset), slot, 1);
      EXPECT_EQ(counts[SieveBin::kUncompared], 1) << slot;
      EXPECT_EQ(counts[SieveBin::kRecovered], offset > 0 ? 1 : 0) << slot;
    }
  }
}

TEST_P(Sieves, ReturnTheUnmatchedRestartsInOrderAndShortenAStretchThatHasTooMany) {
  constexpr Index kSlots = 6000;
  Options options = options_for(2);
  options.max_iter = 1;
  const auto ended =
      backend().plant(recipe_for({3, 4}, 2), 0, 1, 2)->solve(problem_of({3, 4}, options), 0, kSlots, {});
  kernels::Sieve matches_none;
  matches_none.rules.best_misfit = HUGE_VAL;
  const Index first = kernels::kFirstRestarts;
  const kernels::Sifted sifted = ended->sifter_from(first)->sift(matches_none, first, kSlots - first);
  ASSERT_EQ(std::ssize(sifted.unmatched), sifted.slots);
  EXPECT_THAT(sifted.slots, testing::AllOf(testing::Gt(1000), testing::Lt(kSlots - first)));
  for (Index i = 0; i < sifted.slots; ++i) ASSERT_EQ(sifted.unmatched[i].record.restart, first + i);
  EXPECT_TRUE(all_near(sifted.unmatched[700].factors[kH], ended->factors(first + 700)[kH], 0));
}

/// What the trials of the test below have exercised among their late restarts.
struct LateChanges {
  Index counted_toward_contenders = 0;
  Index displaced = 0;
  Index settled = 0;
  Index unexamined = 0;

  void add(const RestartTally& early, const RestartTally& whole) {
    for (std::size_t i = 0; i < whole.groups.size(); ++i) {
      const Group& group = whole.groups[i];
      const bool is_new = i >= early.groups.size();
      settled += is_new && group.state == Group::kSettled ? 1 : 0;
      if (is_new || !group.is_contender()) continue;
      const bool is_same = group.best_restart.restart == early.groups[i].best_restart.restart;
      displaced += is_same ? 0 : 1;
      counted_toward_contenders += is_same ? group.restarts - early.groups[i].restarts : 0;
    }
    unexamined += whole.ungrouped.unexamined - early.ungrouped.unexamined;
  }
};

TEST_P(Sieves, GiveTheTallyOfSortingOneByOneHoweverTheRestartsAreBatched) {
  constexpr Index kRestarts = 900;
  constexpr Shape kShape{4, 7};
  std::mt19937 random(11);
  const auto one_of = [&]<class T>(std::initializer_list<T> values) {
    return values.begin()[random() % values.size()];
  };
  LateChanges changes;
  for (Index trial = 0; trial < 24; ++trial) {
    const kernels::Recipe recipe =
        recipe_for(kShape, 3, kernels::Generator::kUniform, one_of({0.0, 0.05, 0.3}));
    const auto matrix = backend().plant(recipe, trial, 1, 2);
    const kernels::Instance instance = matrix->instance(0);
    const kernels::ScaledData data = scale_data(instance.x.view(), 1);
    Options options = options_for(3, {}, one_of({std::optional<double>(), std::optional(0.4)}));
    options.max_iter = 48;
    // A loose tolerance ends restarts early, all over the place.
    options.tol = one_of({0.1, 3.0, 30.0});
    const kernels::Problem problem = problem_of(kShape, options);
    SortingRules rules{.compares = trial != 5,
                       .polish = one_of({0, 2, 16}),
                       .rival_loss = 0.01,
                       .is_fused = true,
                       .planted = &instance.planted,
                       .recovery_tolerance = one_of({0.01, 0.3})};
    // In odd trials the first restarts are all poor, so that the later ones overturn what they show.
    std::vector<Factors> starts;
    if (trial % 2 == 1) {
      kernels::Problem brief = problem;
      brief.stop.max_iter = 16;
      std::deque<RunningRestart> drawn = ended_restarts(*matrix->solve(brief, 0, kRestarts, {}));
      std::ranges::sort(drawn, std::greater{}, [](const RunningRestart& each) { return each.record.misfit; });
      std::shuffle(drawn.begin() + 300, drawn.end(), random);
      for (RunningRestart& each : drawn) starts.push_back(std::move(each.image.factors));
      starts[800][kW](0, 0) = std::nan("");
    }
    const auto ended = matrix->solve(problem, 0, kRestarts, starts);
    const auto tally_of = [&](const kernels::FinishedRestarts& finished, const std::vector<Index>& cuts) {
      RestartTally tally;
      RestartClassifier classifier(data, problem, rules);
      if (trial % 3 == 0) classifier.add_planted(tally);
      for (const Index cut : cuts) {
        classifier.add(tally, finished, tally.restarts, cut - tally.restarts);
        tally = from_bytes<RestartTally>(to_bytes(tally));
      }
      return tally;
    };
    const auto on_host = held_on_host(ended_restarts(*ended));
    const RestartTally expected = tally_of(*on_host, {kRestarts});
    const auto cut = static_cast<Index>(random() % kRestarts);
    EXPECT_TRUE(to_bytes(tally_of(*ended, {kRestarts})) == to_bytes(expected)) << "trial " << trial;
    EXPECT_TRUE(to_bytes(tally_of(*ended, {cut, kRestarts})) == to_bytes(expected)) << "trial " << trial;
    changes.add(tally_of(*on_host, {kernels::kFirstRestarts}), expected);
  }
  EXPECT_GT(changes.counted_toward_contenders, 0);
  EXPECT_GT(changes.displaced, 0);
  EXPECT_GT(changes.settled, 0);
  EXPECT_GT(changes.unexamined, 0);
}

}  // namespace
}  // namespace snmf::test
