// The verdict's word against the restarts, on inexact fits.
#include "host/solve/plan.hpp"
#include "host/solve/settler.hpp"
#include "snmf/snmf.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/planted.hpp"

namespace snmf::test {
namespace {

using testing::HasSubstr;

Options with_restarts(Index rank, Index restarts, Loss loss = Loss::kFrobenius) {
  Options options;
  options.rank = rank;
  options.restarts = restarts;
  options.loss = loss;
  options.verdict = Judge::kAlways;
  return options;
}

Verdict verdict_of_fit(const DataView& x, const Options& options) {
  return factorize(x, options).verdict.value_or(Verdict{});
}

Matrix poisson_noise() { return as_counts(on_a_baseline(Matrix(100, 80), 0.05), 1); }

Vector divergence_by_sample(const Matrix& x, const Matrix& w, const Matrix& h) {
  const Matrix fit = reference::product(w, h);
  Vector losses(x.columns());
  for (Index j = 0; j < x.columns(); ++j) {
    for (Index i = 0; i < x.rows(); ++i)
      losses[j] += fit(i, j) + (x(i, j) > 0 ? x(i, j) * (std::log(x(i, j) / fit(i, j)) - 1) : 0);
  }
  return losses;
}

TEST(Rivals, PureNoiseHasAWitnessThatAnyoneCanCheck) {
  const Matrix x = poisson_noise();
  const Result result = factorize(x.view(), with_restarts(4, 16, Loss::kKl));
  const Verdict verdict = result.verdict.value_or(Verdict{});
  ASSERT_EQ(verdict.uniqueness, Uniqueness::kNotUnique);
  EXPECT_EQ(verdict.scope, Scope::kWithinNoise);
  const Witness witness = verdict.witness.value_or(Witness{});
  const Vector ours = divergence_by_sample(x, result.w, result.h);
  const Vector theirs = divergence_by_sample(x, witness.w, witness.h);
  double sum = 0;
  double squares = 0;
  for (Index j = 0; j < x.columns(); ++j)
    sum += theirs[j] - ours[j], squares += std::pow(theirs[j] - ours[j], 2);
  const double t = sum / std::sqrt((squares - sum * sum / 80) * 80 / 79);
  EXPECT_NEAR(witness.t.value_or(NAN), t, 1e-6);
  EXPECT_LT(t, 2);
  EXPECT_LT(sum, 0.01 * result.loss);
  EXPECT_GT(reference::distance(result.w, result.h, witness.w, witness.h), std::sqrt(2 * 0.05));
}

TEST(Rivals, AreSoughtAmongAllRestartsAndByTheThresholdsGiven) {
  const Matrix x = poisson_noise();
  Options options = with_restarts(4, 60, Loss::kKl);
  const RestartCounts counts = verdict_of_fit(x.view(), options).restarts;
  EXPECT_EQ(counts.agreeing + counts.rival + counts.worse, 60);
  options.rival = {1000, 1, 0.95};
  EXPECT_EQ(verdict_of_fit(x.view(), options).restarts.rival, 60 - counts.agreeing);
  options.rival = {};
  options.restarts = 8;
  ASSERT_GT(verdict_of_fit(x.view(), options).restarts.rival, 0);
  for (const RivalThresholds strict : {RivalThresholds{0, 0.01, 0.95}, {2, 0, 0.95}, {2, 0.01, 0}}) {
    options.rival = strict;
    EXPECT_EQ(verdict_of_fit(x.view(), options).restarts.rival, 0);
  }
}

TEST(Rivals, AnExactTieCountsUnderEitherLossAndAtAnySize) {
  std::vector<SparseMatrix::Entry> entries;
  for (int i = 0; i < 1200; ++i) {
    for (int j = i / 30 * 30; j < i / 30 * 30 + 30; ++j) entries.push_back({i, j, 1});
  }
  for (const Verdict& verdict :
       {verdict_of_fit(matrix({{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}).view(), with_restarts(2, 16, Loss::kKl)),
        verdict_of_fit(SparseMatrix({1200, 1200}, entries), with_restarts(3, 8))}) {
    EXPECT_EQ(verdict.uniqueness, Uniqueness::kNotUnique);
    EXPECT_EQ(verdict.scope, Scope::kData);
  }
}

TEST(Rivals, ShareTheComponentsThatTheDataPinsDown) {
  // One strong block, and three equal weak ones of which a fit of rank 2 can take any.
  Matrix x(12, 12);
  for (Index i = 0; i < 12; ++i) std::fill_n(x.column(i) + i / 3 * 3, 3, i < 3 ? 5 : 1);
  const Result result = factorize(x.view(), with_restarts(2, 16));
  const Verdict verdict = result.verdict.value_or(Verdict{});
  ASSERT_EQ(verdict.components.size(), 2);
  ASSERT_GT(verdict.restarts.rival, 0);
  for (Index k = 0; k < 2; ++k) {
    const bool is_strong = result.w(0, k) > 0.5;
    EXPECT_EQ(verdict.components[k].is_shared, is_strong);
    EXPECT_EQ(verdict.components[k].rivals_with_it, is_strong ? verdict.restarts.rival : 0);
  }
}

TEST(Rivals, WellSeparatedPartsHaveNoneAndEveryRestartAgrees) {
  const Matrix x = as_counts(blocks({40, 30, 20}, {20, 30}), 1);
  for (const Loss loss : {Loss::kFrobenius, Loss::kKl}) {
    const Verdict verdict = verdict_of_fit(x.view(), with_restarts(3, 40, loss));
    EXPECT_EQ(verdict.uniqueness, Uniqueness::kUnique);
    EXPECT_EQ(verdict.scope, Scope::kFittedProduct);
    EXPECT_EQ(verdict.restarts.agreeing, 40);

    const Verdict alone = verdict_of_fit(x.view(), with_restarts(3, 1, loss));
    EXPECT_EQ(alone.uniqueness, Uniqueness::kInconclusive);
    EXPECT_THAT(alone.reason, HasSubstr("raise restarts"));
  }
}

TEST(Matching, PassesOverOnlyPairsThatAreTooFarApart) {
  int passed_over = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    Factors first{random_matrix(9, 4, seed), random_matrix(14, 4, seed + 500)};
    if (seed % 5 == 0) std::fill(first[kW].column(1), first[kW].column(2), 0);
    const double size = seed % 5 == 0 && seed % 2 == 0 ? 0 : 0.001 * seed;
    const Factors second = in_matching_order(
        {times(with_noise(first[kW], size, seed), 7), with_noise(first[kH], size / 2, seed)},
        {{2, 0, 3, 1}, {}, {}, 0});
    const double distance = match(first, second).distance;
    const double quick = distance_between(first, second, 0.1);
    EXPECT_TRUE(quick == distance || (quick == HUGE_VAL && distance > 0.1)) << seed;
    passed_over += quick == HUGE_VAL ? 1 : 0;
  }
  EXPECT_GT(passed_over, 50);
  EXPECT_LT(passed_over, 150);
}

TEST(Polishing, GivesUpOnALargeFitOnlyIfItCannotSettle) {
  const auto polish_of = [](const Matrix& x, Index rank) {
    Options options = with_restarts(rank, 1);
    options.verdict = Judge::kNever;
    const Result fit = factorize(x.view(), options);
    const kernels::ScaledData data = scale_data_by(x.view(), 0, 1);
    Settler settler(data, problem_of(x.shape(), options));
    return settler.settle({fit.w, fit.h.transposed()}, {.most_steps = 64, .gives_up = true}).outcome;
  };
  EXPECT_TRUE(
      polish_of(with_noise(reference::product(mostly_zero(400, 4, 1), mostly_zero(4, 600, 2)), 0.01, 1), 4)
          .is_settled);
  const kernels::PolishOutcome on_noise = polish_of(random_matrix(300, 300, 1), 20);
  EXPECT_FALSE(on_noise.is_settled);
  EXPECT_LT(on_noise.steps, 20);
}

TEST(Polishing, NeverReturnsAWorseFitOrACollapsedWitness) {
  int polished = 0;
  for (unsigned seed = 0; seed < 8; ++seed) {
    Matrix w = random_matrix(6, 2, seed);
    Matrix h = random_matrix(2, 8, seed + 50);
    w(1, 0) = w(2, 1) = h(0, 0) = h(1, 1) = 0;
    w(0, 0) *= 1000, w(0, 1) *= 1000;
    const Matrix x = reference::product(w, h);
    for (const bool refine : {false, true}) {
      Options options = with_restarts(2, 16);
      options.refine = refine;
      const Result result = factorize(x.view(), options);
      EXPECT_THAT(result.verdict.value_or(Verdict{}).uniqueness,
                  testing::AnyOf(Uniqueness::kUnique, Uniqueness::kInconclusive))
          << seed;
      polished += result.verdict.value_or(Verdict{}).is_polished ? 1 : 0;
      options.verdict = Judge::kNever;
      EXPECT_LE(result.best.relative_error, factorize(x.view(), options).best.relative_error + kSameFit)
          << seed;
    }
  }
  EXPECT_GT(polished, 4);
}

}  // namespace
}  // namespace snmf::test
