// Losses, weights, penalties and fixed columns on every back end, against their definitions.
#include "tests/reference/models.hpp"

#include <random>

#include "host/core/method.hpp"
#include "host/solve/model_terms.hpp"
#include "host/solve/recheck.hpp"
#include "kernels/losses/losses.hpp"
#include "tests/support/on_backend.hpp"
#include "tests/support/planted.hpp"

namespace snmf::test {
namespace {

SNMF_ON_EVERY_BACKEND(Models, Path::kGeneral);

Options from_a_start(Options options, Shape shape, Index iterations) {
  options.init = Init::kGiven;
  options.init_w = random_matrix(shape.rows, options.rank, 7, 0.1F);
  options.init_h = times(random_matrix(options.rank, shape.columns, 8, 0.1F), 20);
  options.max_iter = iterations;
  options.tol = 0;
  return options;
}

/// In units other than the solver's.
Matrix positive_data(Shape shape) { return times(random_matrix(shape.rows, shape.columns, 1, 0.05F), 37); }

TEST_P(Models, MultiplicativeUpdatesFollowTheReference) {
  // Sizes straddle the packs, bands and slices of every back end.
  for (const Shape shape : {Shape{5, 135}, Shape{133, 6}}) {
    std::vector<Options> models(7, from_a_start(options_for(3), shape, 2));
    for (const auto& [place, beta] : {std::pair(0, -1.0), std::pair(1, 0.5), std::pair(2, 2.5)})
      models[place].loss = Loss::kBeta, models[place].beta = beta;
    models[3].loss = Loss::kItakuraSaito, models[3].weights = random_matrix(1, shape.columns, 2, 0.1F);
    models[4].loss = Loss::kHuber, models[4].huber_delta = 5, models[4].fixed_w = 1;
    models[5].weights = random_matrix(shape.rows, shape.columns, 3);
    models[6].loss = Loss::kKl, models[6].penalty_h = {0.3, 0.02}, models[6].unit_norm = false;
    for (std::size_t i = 0; i < models.size(); ++i) {
      SCOPED_TRACE(i);
      Options& options = models[i];
      options.solver = Solver::kMultiplicative;
      options.shrinkage = 0;
      Matrix x = positive_data(shape);
      x(2, 3) = i == 6 ? 0 : NAN;
      const Result result = solve(x, options);
      Matrix w = options.init_w;
      Matrix h = options.init_h;
      for (int step = 0; step < 2; ++step) reference::model_iteration(x, w, h, options);
      const double tolerance = by_precision(2e-5, 1e-12);
      EXPECT_TRUE(all_near(times(reference::product(result.w, result.h), 1.0 / 37),
                           times(reference::product(w, h), 1.0 / 37), tolerance));
      EXPECT_NEAR((result.loss + result.penalty) / reference::objective(x, result.w, result.h, options), 1,
                  1e-11);
    }
  }
}

TEST_P(Models, CoordinateDescentWithPenaltiesFollowsTheReference) {
  // Each side is too short for a second sweep.
  const Shape shape{19, 18};
  const Matrix x = positive_data(shape);
  std::vector<Options> models(5, from_a_start(options_for(5), shape, 3));
  models[0].penalty_h = {2, 0.01};
  models[1].penalty_w = {0.5, 0.05};
  models[2].penalty_h = {2, 0}, models[2].fixed_w = 2;
  models[3].penalty_w = {1, 1}, models[3].unit_norm = false;
  models[4].fixed_w = 3;
  for (std::size_t i = 0; i < models.size(); ++i) {
    SCOPED_TRACE(i);
    Options& options = models[i];
    options.max_iter = 0;
    const Result start = solve(x, options);
    options.max_iter = 3;
    const Result result = solve(x, options);
    Matrix w = start.w;
    Matrix h = start.h;
    for (int step = 0; step < 3; ++step) reference::penalised_sweep(x, w, h, options);
    EXPECT_TRUE(all_near(reference::product(result.w, result.h), reference::product(w, h),
                         37 * by_precision(1e-4, 1e-11)));
    EXPECT_NEAR((result.loss + result.penalty) / reference::objective(x, w, h, options), 1,
                by_precision(1e-5, 1e-12));
    for (Index k = 0; k < options.fixed_w; ++k)
      EXPECT_EQ(reference::column(result.w, k), reference::column(options.init_w, k));
  }
}

TEST_P(Models, ConstraintsHoldExactlyWhileTheLossFalls) {
  const Matrix x = positive_data({9, 12});
  std::vector<Options> models{options_for(2, 0.6, 0.2), options_for(2, 0.05), options_for(2, 0.5)};
  models[0].loss = Loss::kKl;
  models[1].loss = Loss::kItakuraSaito;
  models[2].loss = Loss::kKl, models[2].penalty_h = {0.2, 0};
  for (Options& options : models) {
    options.solver = Solver::kMultiplicative;
    options.tol = 0;
    double before = HUGE_VAL;
    for (const Index iterations : {0, 6}) {
      options.max_iter = iterations;
      const Result result = solve(x, options);
      const Vector part = reference::column(result.w, 1);
      EXPECT_NEAR(reference::sparseness(part), options.sparseness_w.value_or(NAN), by_precision(1e-6, 1e-11));
      EXPECT_NEAR(reference::dot(part, part), 1, by_precision(1e-6, 1e-12));
      const double now = reference::objective(x, result.w, result.h, options);
      EXPECT_LT(now, before);
      before = now;
    }
  }
}

/// A model of the multiplicative solvers, with any mixture of penalties and constraints.
Options drawn_model(Options options, unsigned seed) {
  std::mt19937 random(seed);
  const auto sometimes = [&](double value) { return random() % 3 == 0 ? value : 0; };
  options.loss = seed % 4 == 0 ? Loss::kKl : (seed % 4 == 1 ? Loss::kHuber : Loss::kBeta);
  if (options.loss == Loss::kHuber) options.huber_delta = 3;
  if (options.loss == Loss::kBeta) options.beta = std::array{-1.0, 0.0, 0.5, 1.5, 3.0}[random() % 5];
  options.penalty_w = {sometimes(0.3), sometimes(2)};
  options.penalty_h = {sometimes(0.3), sometimes(2)};
  if (random() % 3 == 0) options.sparseness_w = 0.3;
  if (random() % 3 == 0) options.sparseness_h = 0.2;
  if (random() % 3 == 0) options.solver = Solver::kMultiplicative;
  return options;
}

TEST_P(Models, NoIterationRaisesTheObjective) {
  const Matrix x = positive_data({6, 9});
  for (unsigned seed = 0; seed < 12; ++seed) {
    const Options options = drawn_model(options_for(2), seed);
    const kernels::ScaledData data = with_model(scale_data(x.view(), 1), options);
    const auto run = backend().open(problem_of(x.shape(), options), data, 1);
    run->start(std::array<Index, 1>{seed}, {});
    const auto misfit = [&] { return measure_fit(run->factors(0), data, 1, working_loss(options)).misfit(); };
    const double first = misfit();
    double before = first;
    for (int iteration = 0; iteration < 30; ++iteration) {
      run->advance(1);
      const double now = misfit();
      ASSERT_LE(now, before * (1 + by_precision(1e-6, 1e-12)))
          << "seed " << seed << ", iteration " << iteration;
      before = now;
    }
    EXPECT_LT(before, first) << seed;
  }
}

TEST(Exponentials, AgreeWithTheStandardLibrary) {
  for (int i = -600; i <= 600; ++i) {
    const double z = i * std::abs(i) * 1e-4;
    const kernels::Exponential<double, double> fine(z);
    EXPECT_NEAR(fine.value() / std::exp(z), 1, 1e-14);
    EXPECT_NEAR(fine.minus_one(), std::expm1(z), 1e-14 * std::abs(std::expm1(z)));
    const auto base = static_cast<float>(std::exp(z));
    EXPECT_NEAR(kernels::power<float>(base, -0.7F) / std::pow(double{base}, double{-0.7F}), 1, 5e-6);
  }
}

}  // namespace
}  // namespace snmf::test
