// Seeded instances on which a verdict must never be wrong.
#include "host/core/sparseness.hpp"
#include "host/engine/engine.hpp"
#include "host/report/shares.hpp"
#include "host/solve/backends.hpp"
#include "host/uniqueness/local_test.hpp"
#include "host/uniqueness/restart_tally.hpp"
#include "snmf/certify.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/witness.hpp"

namespace snmf::test {
namespace {

using kernels::Generator;

kernels::Instance planted(Shape shape, Index rank, double sparseness_h, Index instance,
                          Generator generator = Generator::kUniform, double noise = 0) {
  return cpus()
      .front()
      ->plant({shape, rank, generator, {0, unit_l1(shape.columns, sparseness_h)}, noise, 1}, instance, 1, 1)
      ->instance(0);
}

Options options_for(Index rank, std::optional<double> sparseness_h, Index restarts = 6) {
  Options options;
  options.rank = rank;
  options.sparseness_h = sparseness_h;
  options.restarts = restarts;
  options.max_iter = 2000;
  options.polish = 4;
  options.resources = {Device::kCpu, 0, 1, {}};
  return options;
}

/// Any witness is checked, and so is the sum of the counts.
Verdict verdict_on(const Matrix& x, const Options& options) {
  const Result result = factorize(x.view(), options);
  Verdict verdict = result.verdict.value_or(Verdict{});
  const RestartCounts& n = verdict.restarts;
  EXPECT_EQ(n.agreeing + n.rival + n.worse + n.unconverged + n.unexamined + n.failed, options.restarts);
  EXPECT_GE(std::min({n.agreeing, n.rival, n.worse, n.unconverged, n.unexamined}), 0);
  if (verdict.witness && verdict.scope == Scope::kWithinNoise) {
    const Witness& witness = *verdict.witness;
    EXPECT_LE(std::pow(reference::relative_error(x, witness.w, witness.h) / result.best.relative_error, 2),
              1.01);
    EXPECT_GT(reference::distance(result.w, result.h, witness.w, witness.h), std::sqrt(2 * 0.05));
  } else if (verdict.witness) {
    EXPECT_TRUE(is_second_solution(x, result.w, result.h, verdict.witness->w, verdict.witness->h, false,
                                   options.sparseness_h.has_value()));
  }
  return verdict;
}

TEST(Matching, IsTheBestOfAllPermutations) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    const Index rank = 1 + seed % 6;
    const Factors a{random_matrix(4, rank, seed), random_matrix(5, rank, seed + 100)};
    const Factors b{random_matrix(4, rank, seed + 200), random_matrix(5, rank, seed + 300)};
    EXPECT_NEAR(match(a, b).distance,
                reference::distance(a[kW], a[kH].transposed(), b[kW], b[kH].transposed()), 1e-9);
    const Factors shuffled = in_matching_order({times(a[kW], 7), a[kH]}, match(b, a));
    EXPECT_LT(match(a, shuffled).distance, 1e-7);
  }
}

TEST(Cones, AreClosedOnlyWhenTheirRowsSurroundTheOrigin) {
  const auto solve = [](const std::vector<Vector>& at_least_zero, const std::vector<Vector>& zero = {}) {
    Cone cone(2);
    for (const Vector& row : at_least_zero) cone.add_row(std::array{0, 1}, row, Cone::Relation::kAtLeastZero);
    for (const Vector& row : zero) cone.add_row(std::array{0, 1}, row, Cone::Relation::kZero);
    return cone.solve();
  };
  using Kind = Cone::Answer::Kind;
  EXPECT_EQ(solve({{1, 0}, {0, 1}, {-1, -1}}).kind, Kind::kOnlyZero);
  EXPECT_EQ(solve({{1, 0}, {0, 1}}, {{1, 1}}).kind, Kind::kOnlyZero);
  EXPECT_EQ(solve({{1, 0}, {-1, 0}}).kind, Kind::kOpen);
  EXPECT_EQ(solve({}).kind, Kind::kOpen);
  EXPECT_TRUE(all_near(solve({{1, 0}, {-1, 0}, {0, -1}}).direction, {0, -1}, 1e-9));
}

TEST(LocalTest, PassesAsOftenAsInAnIndependentTrial) {
  // Shares of 200 instances from a separate NumPy program: W positive, 50 samples.
  constexpr Index kInstances = 200;
  constexpr std::array kSparseness{0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.7};
  const std::map<Index, Vector> table{{2, {1, 1, 1, 1, 1, 1, 1}},
                                      {3, {0, 0, 0.33, 0.96, 1, 1, 1}},
                                      {4, {0, 0, 0.06, 0.77, 0.99, 1, 1}},
                                      {6, {0, 0, 0, 0.10, 0.73, 1, 1}}};
  for (const auto& [rank, shares] : table) {
    for (std::size_t i = 0; i < kSparseness.size(); ++i) {
      const kernels::UnitL1 targets = problem_of({10, 50}, options_for(rank, kSparseness.at(i))).unit_l1;
      double passed = 0;
      for (Index instance = 0; instance < kInstances; ++instance) {
        const Factors factors = planted({10, 50}, rank, kSparseness.at(i), instance).planted;
        const LocalTest test = local_test(factors, targets, structure_of(factors, targets)).test;
        EXPECT_NE(test, LocalTest::kNotRun);
        passed += test == LocalTest::kPassed ? 1.0 / kInstances : 0;
        if (instance == 0) {
          EXPECT_EQ(local_test(factors, {}, structure_of(factors, {})).test, LocalTest::kFailed);
        }
      }
      // Three standard errors of the difference between two such shares.
      const double pooled = (passed + shares[i]) / 2;
      EXPECT_NEAR(passed, shares[i], 3 * std::sqrt(std::abs(pooled * (1 - pooled)) * 2 / kInstances) + 1e-9)
          << "rank " << rank << ", sparseness " << kSparseness.at(i);
    }
  }
}

TEST(Verdicts, RankTwoAtItsPlantedSparsenessIsNeverNotUniqueHoweverSlowlyItConverges) {
  Index unique = 0;
  for (Index instance = 0; instance < 240; ++instance) {
    const double sparseness = std::array{0.002, 0.02, 0.1, 0.5, 0.9}.at(instance % 5);
    auto [x, factors] = planted({2 + instance % 3, 10}, 2, sparseness, instance);
    // Nearly parallel columns of W make the solvers crawl.
    const double apart = std::array{1.0, 1e-1, 1e-2, 1e-4}.at(instance / 5 % 4);
    for (Index i = 0; i < x.rows(); ++i)
      factors[kW](i, 1) = std::lerp(factors[kW](i, 0), factors[kW](i, 1), apart);
    if (structure_of(factors, {}).numerical_rank < 2) continue;
    Options options = options_for(2, sparseness);
    options.solver = instance % 7 == 0 ? Solver::kHoyer : Solver::kCoordinate;
    options.max_iter = instance % 11 == 0 ? 30 : 2000;
    options.tol = instance % 13 == 0 ? 0.9 : options.tol;
    const Verdict verdict = verdict_on(product_of(factors), options);
    EXPECT_NE(verdict.uniqueness, Uniqueness::kNotUnique) << instance;
    unique += verdict.uniqueness == Uniqueness::kUnique ? 1 : 0;
  }
  EXPECT_GT(unique, 100);
}

TEST(Verdicts, ANoisyFitThatStopsEarlyIsOneClassAfterPolishing) {
  for (Index instance = 0; instance < 10; ++instance) {
    Options options = options_for(3, 0.5, 40);
    options.tol = 0.5;
    const Verdict verdict =
        verdict_on(planted({10, 50}, 3, 0.5, instance, Generator::kUniform, 0.05).x, options);
    EXPECT_THAT(verdict.uniqueness, testing::AnyOf(Uniqueness::kUnique, Uniqueness::kLocallyUnique))
        << verdict.reason;
    EXPECT_EQ(verdict.scope, Scope::kFittedProduct);
    EXPECT_GT(verdict.restarts.agreeing, 20);
  }
}

TEST(Verdicts, LessThanFullRankIsNeverCalledUniqueOrLocallyUnique) {
  for (Index instance = 0; instance < 45; ++instance) {
    const double sparseness = std::array{0.2, 0.5, 0.8}.at(instance / 3 % 3);
    // Overcomplete, degenerate, and fitted above the data's rank.
    const Matrix x = std::array{planted({2, 12}, 3, sparseness, instance),
                                planted({5, 12}, 3, sparseness, instance, Generator::kDegenerate),
                                planted({5, 12}, 2, sparseness, instance)}
                         .at(instance % 3)
                         .x;
    EXPECT_THAT(verdict_on(x, options_for(3, sparseness)).uniqueness,
                testing::Not(testing::AnyOf(Uniqueness::kUnique, Uniqueness::kLocallyUnique)))
        << instance;
  }
}

TEST(Verdicts, NorIsAFitThatTheConstraintsForceAboveTheDatasRank) {
  for (Index instance = 0; instance < 10; ++instance) {
    Options options = options_for(4, 0.7);
    options.sparseness_w = 0.7;
    EXPECT_THAT(verdict_on(planted({6, 12}, 1, 0.2, instance).x, options).uniqueness,
                testing::Not(testing::AnyOf(Uniqueness::kUnique, Uniqueness::kLocallyUnique)));
  }
}

TEST(Verdicts, LowSparsenessHasAContinuumAndHighSparsenessRecoversThePlantedFactors) {
  for (Index instance = 0; instance < 4; ++instance) {
    EXPECT_EQ(verdict_on(planted({10, 50}, 3, 0.1, instance).x, options_for(3, 0.1)).uniqueness,
              Uniqueness::kNotUnique);
    const auto [x, factors] = planted({10, 50}, 3, 0.5, instance);
    const Result result = factorize(x.view(), options_for(3, 0.5));
    EXPECT_LT(match(factors, {result.w, result.h.transposed()}).distance, 1e-7);
    const Verdict verdict = result.verdict.value_or(Verdict{});
    EXPECT_EQ(verdict.uniqueness, Uniqueness::kUnique);
    EXPECT_EQ(verdict.scope, Scope::kData);
    EXPECT_THAT(verdict.stability, testing::AllOf(testing::SizeIs(3), testing::Each(testing::Gt(0.99))));
  }
}

TEST(Verdicts, RestartsCutShortAreInconclusiveAndReturnedAsTheyEnded) {
  Options options = options_for(3, 0.1);
  options.max_iter = 5;
  const Result result = factorize(planted({10, 50}, 3, 0.1, 0).x.view(), options);
  const Verdict verdict = result.verdict.value_or(Verdict{});
  EXPECT_EQ(verdict.uniqueness, Uniqueness::kInconclusive);
  EXPECT_EQ(verdict.restarts.unconverged, 6);
  EXPECT_NEAR(result.best.relative_error,
              std::ranges::min(result.restarts, {}, &RestartRecord::relative_error).relative_error, 1e-6);
}

TEST(Verdicts, AtRankFortyNineTheyGoByComponentsOrSayWhatTheySkipped) {
  const Factors factors = planted({80, 600}, 49, 0.7, 0).planted;
  const auto certified = [&](bool fixed_h) {
    return certify(factors[kW].view(), factors[kH].view().transposed(), {false, fixed_h, 0, 0, {}});
  };
  EXPECT_THAT(certified(true).reason, testing::HasSubstr("a pair certificate"));
  const Verdict free = certified(false);
  EXPECT_EQ(free.uniqueness, Uniqueness::kNotUnique);
  EXPECT_THAT(free.skipped, testing::ElementsAre(testing::HasSubstr("the local test")));
}

TEST(Shares, HaveWilsonsInterval) {
  // Newcombe 1998, table II.
  EXPECT_TRUE(all_near(
      {Share(81, 263).low, Share(81, 263).high, Share(0, 20).low, Share(0, 20).high, Share(1, 29).low},
      {0.2553, 0.3662, 0, 0.1611, 0.0061}, 5e-5));
}

}  // namespace
}  // namespace snmf::test
