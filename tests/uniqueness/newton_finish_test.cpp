// The second-order finish of a polish.
#include "host/core/sparseness.hpp"
#include "host/solve/backends.hpp"
#include "host/solve/newton_system.hpp"
#include "host/solve/plan.hpp"
#include "host/solve/recheck.hpp"
#include "host/uniqueness/polish.hpp"
#include "snmf/snmf.hpp"
#include "tests/support/planted.hpp"

namespace snmf::test {
namespace {

/// Log-normal sources at 10 x 50, whose rows of H have a sparseness of 0.4.
kernels::Instance correlated_sources(Index rank, double correlation, Index number) {
  const kernels::Recipe recipe{.shape = {10, 50},
                               .rank = rank,
                               .generator = kernels::Generator::kLognormal,
                               .unit_l1 = {0, unit_l1(50, 0.4)},
                               .correlation = correlation};
  return cpus().front()->plant(recipe, number, 1, 1)->instance(0);
}

Options for_sources(Index rank) {
  Options options;
  options.rank = rank;
  options.sparseness_h = 0.4;
  return options;
}

Factors rough_fit(const Matrix& x, Options options) {
  options.refine = false;
  options.max_iter = 300;
  const Result fit = factorize(x.view(), options);
  return {fit.w, fit.h.transposed()};
}

double product_gap(const Factors& a, const Factors& b) {
  Matrix difference = product_of(a);
  add_to(difference, -1, product_of(b));
  return norm_of(difference.values());
}

TEST(NewtonFinish, AStepWithTheExactHessianReturnsToAnInexactMinimum) {
  for (unsigned trial = 0; trial < 12; ++trial) {
    const Shape shape = trial % 2 == 0 ? Shape{12, 30} : Shape{30, 12};
    const Matrix whole = with_noise(planted(shape.rows, shape.columns, 3, trial), 0.2, trial);
    const Matrix x = trial < 6 ? whole : with_missing(whole, 0.1, trial);
    Options options;
    options.rank = 3;
    if (trial % 3 != 0) options.sparseness_w = 0.45;
    if (trial % 3 != 1) options.sparseness_h = 0.45;
    const kernels::ScaledData data = scale_data_by(x.view(), 0, 1);
    kernels::Problem problem = problem_of(shape, options);
    problem.missing = data.missing();
    double operations = kOperationsPerPolish;
    const Polished minimum = Polisher(data, problem).polish(rough_fit(whole, options), operations);
    ASSERT_TRUE(minimum.is_settled) << trial;

    // Each entry moves in proportion, so the zeros stay.
    Factors near = minimum.factors;
    for (Matrix& factor : near) {
      Matrix change = random_matrix(factor.rows(), factor.columns(), trial, -1);
      multiply_entries(change, factor);
      add_to(factor, 1e-6, change);
    }
    near = made_feasible(near, problem);
    for (const auto side : {kW, kH})
      multiply_entries(near[side],
                       mapped(minimum.factors[side], [](double entry) { return entry > 0 ? 1 : 0; }));
    const auto gap_after = [&](Hessian hessian) {
      const LocalModel model(near, data, for_polishing(problem), hessian);
      NewtonSystem system(model, 1e-10);
      Factors moved = near;
      if (system.damp(1e-10)) add_to(moved, 1, system.move_for(model.descent));
      return product_gap(moved, minimum.factors);
    };
    // Any term that is missing from the Hessian leaves a share of the gap, as Gauss and Newton's does.
    EXPECT_LT(gap_after(Hessian::kExact), gap_after(Hessian::kGaussNewton) / 30) << trial;
  }
}

TEST(NewtonFinish, SettlesACrawlWithinItsBudgetAndAlwaysAlike) {
  for (Index number = 0; number < 4; ++number) {
    const kernels::Instance sources = correlated_sources(2, 0.999, number);
    const kernels::ScaledData data = scale_data_by(sources.x.view(), 0, 1);
    const Factors start = rough_fit(sources.x, for_sources(2));
    Settler settler(data, problem_of(sources.x.shape(), for_sources(2)));
    const kernels::PolishedFactors polished = settler.settle(start, {.most_steps = 300});
    EXPECT_TRUE(polished.outcome.is_settled) << number;
    EXPECT_LT(match(sources.planted, polished.factors).distance, 1e-6) << number;
    EXPECT_EQ(settler.settle(start, {.most_steps = 300}).factors[kH].values(), polished.factors[kH].values());

    const kernels::PolishOutcome cut_short = settler.settle(start, {.most_steps = 8}).outcome;
    EXPECT_FALSE(cut_short.is_settled) << number;
    // The last Newton step is paid for in full.
    EXPECT_LT(cut_short.steps, 20) << number;
  }
}

TEST(NewtonFinish, StaysNearItsStartInAContinuumOfSolutions) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    const Factors exact{random_matrix(10, 4, seed, 0.2F), random_matrix(40, 4, seed + 50, 0.2F)};
    const Matrix x = seed % 2 == 0 ? product_of(exact) : with_noise(product_of(exact), 1e-4, seed);
    const kernels::ScaledData data = scale_data_by(x.view(), 0, 1);
    Options options;
    options.rank = 4;
    double operations = kOperationsPerPolish;
    const Polished polished = Polisher(data, problem_of(x.shape(), options))
                                  .polish({with_noise(exact[kW], 1e-3, seed), exact[kH]}, operations);
    EXPECT_TRUE(polished.is_settled) << seed;
    EXPECT_LT(polished.error, seed % 2 == 0 ? kSameProduct : 1e-4) << seed;
    EXPECT_LT(match(exact, polished.factors).distance, 5e-3) << seed;
  }
}

TEST(NewtonFinish, ADefaultFitReturnsSourcesThatAreNearlyAlike) {
  for (const double correlation : {0.99, 0.999}) {
    for (Index number = 0; number < 4; ++number) {
      const kernels::Instance sources = correlated_sources(2, correlation, number);
      const Result fit = factorize(sources.x.view(), for_sources(2));
      EXPECT_EQ(fit.best.status, Status::kConverged) << correlation << " " << number;
      EXPECT_LT(match(sources.planted, {fit.w, fit.h.transposed()}).distance, kSameSolution)
          << correlation << " " << number;
    }
  }
}

}  // namespace
}  // namespace snmf::test
