// Missing entries, under every solver.
#include "host/solve/known_entries.hpp"
#include "host/solve/model_terms.hpp"
#include "host/solve/recheck.hpp"
#include "host/solve/shrinkage.hpp"
#include "kernels/math/working_entry.hpp"
#include "tests/support/on_backend.hpp"

namespace snmf::test {
namespace {

using kernels::kH;
using kernels::kW;

SNMF_ON_EVERY_BACKEND(Missing, Path::kGeneral);

Matrix with_missing(Matrix x, unsigned seed, double share) {
  const Matrix draws = random_matrix(x.rows(), x.columns(), seed);
  std::ranges::transform(x.values(), draws.values(), x.data(),
                         [&](double value, double draw) { return draw < share ? NAN : value; });
  return x;
}

/// Exact steps for each entry of W over the entries that its row has, with 1 / 1024 of the missing ones in
/// the curvature.
void sweep_rows(const Matrix& x, Matrix& w, const Matrix& h) {
  for (Index k = 0; k < w.columns(); ++k) {
    const Matrix fitted = reference::product(w, h);
    for (Index i = 0; i < w.rows(); ++i) {
      double descent = 0;
      double curvature = 0;
      for (Index j = 0; j < x.columns(); ++j) {
        descent += std::isnan(x(i, j)) ? 0 : (x(i, j) - fitted(i, j)) * h(k, j);
        curvature += h(k, j) * h(k, j) / (std::isnan(x(i, j)) ? 1024 : 1);
      }
      w(i, k) = std::max(0.0, w(i, k) + descent / curvature);
    }
  }
}

double known_loss(const Matrix& x, const Matrix& fitted, Loss loss) {
  double sum = 0;
  for (std::size_t i = 0; i < x.values().size(); ++i) {
    const double value = x.data()[i];
    const double p = fitted.data()[i];
    if (std::isnan(value)) continue;
    sum += loss == Loss::kKl ? (value > 0 ? value * std::log(value / p) : 0) - value + p
                             : (value - p) * (value - p) / 2;
  }
  return sum;
}

Matrix fit_of(const kernels::Factors& factors) {
  return reference::product(factors[kW], factors[kH].transposed());
}

std::vector<Options> every_method(const Options& base) {
  std::vector<Options> methods(7, base);
  methods[1].sparseness_w = methods[2].sparseness_h = methods[4].sparseness_w = 0.3;
  methods[3].solver = methods[4].solver = Solver::kHoyer;
  methods[5].loss = methods[6].loss = Loss::kKl;
  methods[5].solver = Solver::kMultiplicative;
  return methods;
}

TEST_P(Missing, FreeSweepsFollowTheReference) {
  for (const auto& [rank, share] :
       {std::pair(3, 0.2), std::pair(9, 0.2), std::pair(3, 0.6), std::pair(14, 0.6)}) {
    const Matrix x = with_missing(random_matrix(23, 37, 1), 2, share);
    const kernels::ScaledData data = scale_data_by(x.view(), 0, 1);
    const kernels::Problem problem = problem_of(x.shape(), options_for(rank), 0, data.missing());
    const auto run = backend().open(problem, with_known_entries(data, problem), 2);
    run->start(std::array<Index, 2>{0, 1}, {});
    kernels::Factors expected = run->snapshot(1).factors;
    for (int step = 0; step < 2; ++step) {
      run->advance(1);
      for (int sweep = 0; sweep < kernels::sweeps_per_product(rank, x.rows()); ++sweep)
        sweep_rows(x.transposed(), expected[kH], expected[kW].transposed());
      for (int sweep = 0; sweep < kernels::sweeps_per_product(rank, x.columns()); ++sweep)
        sweep_rows(x, expected[kW], expected[kH].transposed());
      ASSERT_TRUE(all_near(fit_of(run->snapshot(1).factors), fit_of(expected), by_precision(1e-4, 1e-11)))
          << rank << ", " << share;
    }
  }
}

/// Free, constrained and penalised, each with momentum.
std::vector<Options> every_rule(const Options& base) {
  std::vector<Options> rules(4, base);
  for (Options& options : rules) options.momentum = true;
  rules[1].sparseness_w = 0.3;
  rules[2].penalty_h = {0.02, 0.1};
  rules[3].penalty_w = rules[3].penalty_h = {0.01, 0.2};
  return rules;
}

TEST_P(Missing, EitherListGivesTheSameStepsAndMomentumMeasuresTheWholeLoss) {
  const Matrix x = with_missing(random_matrix(7, 9, 1), 2, 0.65);
  for (const Options& options : every_rule(options_for(2))) {
    for (const double shrinkage : {0.0, 0.1, 3.0}) {
      const kernels::ScaledData data =
          with_shrinkage(with_model(scale_data(x.view(), 1), options), shrinkage);
      const kernels::Problem problem = problem_of(x.shape(), options, 0, data.missing());
      ASSERT_TRUE(problem.lists_known_entries());
      const Vector& typical = data.missing_entries->values();
      const double at_zero = data.squares + shrinkage * reference::dot(typical, typical);
      std::vector<Matrix> fits;
      for (const kernels::ScaledData& listed : {data, with_known_entries(data, problem)}) {
        const auto run = backend().open(problem, listed, 1);
        const std::array<kernels::Factors, 1> start{{{random_matrix(7, 2, 3), random_matrix(9, 2, 4)}}};
        run->start(std::array<Index, 1>{0}, start);
        run->advance(3);
        const kernels::SlotImage image = run->snapshot(0);
        const double misfit = measure_fit(image.factors, data, 1).misfit();
        EXPECT_NEAR(run->slot_fits()[0].misfit, misfit, by_precision(1e-5, 1e-10));
        const double measured = image.solver_state[2];
        EXPECT_NEAR((measured + at_zero) / data.squares, misfit * misfit, by_precision(1e-5, 1e-10));
        fits.push_back(fit_of(image.factors));
      }
      // Without shrinkage, a row with one known entry has only the damping to bound its rounding.
      const double rounding = by_precision(FLT_EPSILON, DBL_EPSILON) / kernels::kMissingDamping<double>;
      EXPECT_TRUE(all_near(fits[0], fits[1], 8 * rounding)) << shrinkage;
    }
  }
}

TEST(MissingAndShortcuts, TheLossNeverRisesAndEndsAsLowAsWithoutMomentum) {
  // Large enough for lagged sweeps and products by steps, with a component that one sample hides.
  Matrix w = random_matrix(300, 4, 1);
  for (Index i = 20; i < w.rows(); ++i) w(i, 0) = 0;
  Matrix x = reference::product(w, random_matrix(4, 450, 2));
  const Matrix noise = random_matrix(300, 450, 5);
  std::ranges::transform(x.values(), noise.values(), x.data(),
                         [](double value, double draw) { return std::round(40 * value + 20 * draw); });
  x = with_missing(x, 3, 0.1);
  std::fill_n(x.column(7), 17, NAN);
  for (const std::optional<double> sparseness : {std::optional<double>(), std::optional(0.2)}) {
    Options options;
    options.rank = 4;
    options.sparseness_w = sparseness;
    options.shrinkage = 0.03;
    options.refine = false;
    options.resources.device = Device::kCpu;
    const Result result = factorize(x.view(), options);
    for (std::size_t i = 1; i < result.trace.size(); ++i)
      EXPECT_LE(result.trace[i].misfit, result.trace[i - 1].misfit * (1 + 1e-4));
    options.momentum = false;
    const Result plain = factorize(x.view(), options);
    EXPECT_LE(result.best.misfit, plain.best.misfit * (1 + options.tol));
    EXPECT_LT(result.best.iterations, plain.best.iterations);
  }
}

TEST_P(Missing, LongRowsAreFilledFromTheFitAndTheLossNeverRises) {
  const Matrix whole = reference::product(random_matrix(130, 2, 1), random_matrix(2, 131, 2));
  const Matrix x = with_missing(whole, 3, 0.1);
  const kernels::ScaledData data = scale_data_by(x.view(), 0, 1);
  const auto run = backend().open(problem_of(x.shape(), options_for(2), 0, data.missing()), data, 1);
  run->start(std::array<Index, 1>{0}, {});
  double before = HUGE_VAL;
  for (int step = 0; step < 3; ++step) {
    run->advance(1);
    const double loss = known_loss(x, fit_of(run->snapshot(0).factors), Loss::kFrobenius);
    ASSERT_LT(loss, before);
    before = loss;
  }
}

TEST(MissingInLongRows, AreRecoveredEvenWhereAComponentHidesAmongThem) {
  Matrix w = random_matrix(200, 3, 1);
  for (Index i = 20; i < w.rows(); ++i) w(i, 0) = 0;
  const Matrix whole = reference::product(w, random_matrix(3, 220, 2));
  Matrix x = with_missing(whole, 3, 0.1);
  std::fill_n(x.column(7), 17, NAN);
  Options options;
  options.rank = 3;
  const Result result = factorize(x.view(), options);
  EXPECT_TRUE(all_near(reference::product(result.w, result.h), whole, 1e-4));
}

TEST_P(Missing, TheLossOverKnownEntriesIsReportedAndNeverRises) {
  const Matrix x = with_missing(mostly_zero(9, 14, 3), 4, 0.25);
  const SparseMatrix sparse = sparse_of(x);
  for (const Options& options : every_method(options_for(3))) {
    for (const DataView view : {DataView(x.view()), DataView(sparse)}) {
      const kernels::ScaledData data = scale_data_by(view, 0, 1);
      const kernels::Problem problem = problem_of(x.shape(), options, view.size().nonzeros, data.missing());
      const auto run = backend().open(problem, data, 1);
      run->start(std::array<Index, 1>{0}, {});
      double before = HUGE_VAL;
      for (int step = 0; step < 5; ++step) {
        run->advance(1);
        const double loss = known_loss(x, fit_of(run->snapshot(0).factors), options.loss);
        ASSERT_NEAR(run->slot_fits()[0].misfit,
                    std::sqrt(2 * loss / (options.loss == Loss::kKl ? data.sum : data.squares)),
                    by_precision(1e-5, 1e-10));
        if (problem.solver == Solver::kExtrapolated) continue;
        ASSERT_LE(loss, before * (1 + by_precision(1e-5, 1e-12)));
        before = loss;
      }
    }
  }
}

TEST_P(Missing, AreFilledWithWhatTheRestImplies) {
  // In the second, the missing entry would be nearly all of its column.
  for (const auto& [x, wanted] :
       {std::pair(matrix({{1, 2}, {3, NAN}}), 6.0), std::pair(matrix({{1, 2, 3}, {30, 60, NAN}}), 90.0)}) {
    for (const std::size_t method : {0, 3, 5, 6}) {
      Options options = every_method(options_for(1))[method];
      options.max_iter = 100;
      const Result result = solve(x, options);
      EXPECT_NEAR(result.w(1, 0) * result.h(0, x.columns() - 1) / wanted, 1, by_precision(1e-3, 1e-9))
          << method;
    }
  }
}

TEST_P(Missing, ARowWithNoEntryGetsNoWeight) {
  for (const std::size_t method : {0, 3, 6}) {
    Options options = every_method(options_for(1))[method];
    options.max_iter = 20;
    EXPECT_TRUE(
        all_near(solve(matrix({{3, 6}, {NAN, NAN}, {4, 8}}), options).w, as_column({0.6, 0, 0.8}), 1e-6));
  }
}

TEST(MissingAndSparseness, RecoverPlantedEntries) {
  Matrix w(40, 3);
  for (Index k = 0; k < 3; ++k)
    std::ranges::copy(reference::project(random_matrix(40, 1, 5 + k).values(), 0.4), w.column(k));
  const Matrix whole = reference::product(w, random_matrix(3, 50, 9));
  Options options;
  options.rank = 3;
  options.sparseness_w = 0.4;
  options.restarts = 4;
  const Result result = factorize(with_missing(whole, 10, 0.3).view(), options);
  EXPECT_TRUE(all_near(reference::product(result.w, result.h), whole, 1e-6));
  EXPECT_EQ(result.verdict.value_or(Verdict{}).scope, Scope::kFittedProduct);
}

TEST(MissingAndVerdicts, AMissingEntryThatCouldHoldAnythingIsNotUnique) {
  Options options;
  options.rank = 1;
  options.restarts = 8;
  EXPECT_EQ(factorize(matrix({{1, NAN}, {NAN, 4}}).view(), options).verdict.value_or(Verdict{}).uniqueness,
            Uniqueness::kNotUnique);
}

}  // namespace
}  // namespace snmf::test
