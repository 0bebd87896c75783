// What a fit puts where entries are missing.
#include "host/solve/shrinkage.hpp"
#include "host/solve/recheck.hpp"
#include "snmf/snmf.hpp"
#include "tests/support/on_backend.hpp"
#include "tests/support/planted.hpp"

namespace snmf::test {
namespace {

struct FillErrors {
  double of_fit = 0;
  double of_row_means = 0;
};

/// Root mean squares over the entries that `x` lacks.
FillErrors fill_errors(const Matrix& x, const Matrix& whole, const Matrix& fitted) {
  FillErrors errors;
  double missing = 0;
  for (Index i = 0; i < x.rows(); ++i) {
    Vector known = reference::column(x.transposed(), i);
    std::erase_if(known, [](double value) { return std::isnan(value); });
    const double mean = std::reduce(known.begin(), known.end()) / static_cast<double>(known.size());
    for (Index j = 0; j < x.columns(); ++j) {
      if (!std::isnan(x(i, j))) continue;
      errors.of_fit += std::pow(fitted(i, j) - whole(i, j), 2);
      errors.of_row_means += std::pow(mean - whole(i, j), 2);
      ++missing;
    }
  }
  return {std::sqrt(errors.of_fit / missing), std::sqrt(errors.of_row_means / missing)};
}

Matrix fitted(const Matrix& x, Index rank, Loss loss = Loss::kFrobenius,
              std::optional<double> sparseness_w = {}, Index restarts = 1) {
  Options options;
  options.rank = rank;
  options.restarts = restarts;
  options.loss = loss;
  options.sparseness_w = sparseness_w;
  const Result result = factorize(x.view(), options);
  return reference::product(result.w, result.h);
}

SNMF_ON_EVERY_BACKEND(Shrinkage, Path::kGeneral);

TEST_P(Shrinkage, EverySolverDescendsOnTheLossWithItsTerm) {
  const Matrix x = with_missing(random_matrix(9, 11, 1), 0.3, 1);
  for (const auto& [loss, solver, sparseness] :
       std::initializer_list<std::tuple<Loss, Solver, std::optional<double>>>{
           {Loss::kFrobenius, Solver::kCoordinate, {}},
           {Loss::kFrobenius, Solver::kCoordinate, 0.4},
           {Loss::kFrobenius, Solver::kHoyer, 0.4},
           {Loss::kKl, Solver::kMultiplicative, {}}}) {
    for (const double weight : {0.1, 10.0}) {
      Options options = options_for(2, sparseness);
      options.loss = loss;
      options.solver = solver;
      const kernels::ScaledData data = with_shrinkage(scale_data(x.view(), 1), weight);
      const auto run = backend().open(place_on(backend(), size_of(data), options).problem, data, 1);
      run->start(std::array<Index, 1>{0}, {});
      double before = HUGE_VAL;
      for (int iteration = 0; iteration < 6; ++iteration) {
        run->advance(1);
        const double misfit = run->slot_fits()[0].misfit;
        EXPECT_LT(misfit, before);
        EXPECT_NEAR(misfit, measure_fit(run->snapshot(0).factors, data, 1, loss).misfit(),
                    by_precision(1e-5, 1e-12));
        before = misfit;
      }
    }
  }
}

TEST(Filling, AtWeightOneIsTheFitToTheDataWithItsTypicalValues) {
  const Matrix x = with_missing(with_noise(planted(12, 15, 2, 1), 0.1, 1), 0.3, 1);
  const kernels::ScaledData data = with_shrinkage(scale_data(x.view(), 1), 1);
  Matrix completed = x;
  data.missing_entries->for_each(
      [&](Index i, Index j, double typical) { completed(i, j) = std::ldexp(typical, -data.exponent); });
  for (const Loss loss : {Loss::kFrobenius, Loss::kKl}) {
    Options options;
    options.rank = 1;
    options.loss = loss;
    options.shrinkage = 1;
    const Result result = factorize(x.view(), options);
    EXPECT_TRUE(all_near(reference::product(result.w, result.h), fitted(completed, 1, loss), 1e-4));
  }
}

TEST(Filling, IsExactWhereTheDataPinsItDown) {
  for (const Loss loss : {Loss::kFrobenius, Loss::kKl}) {
    EXPECT_NEAR(fitted(matrix({{1, 2}, {3, NAN}}), 1, loss)(1, 1), 6, 1e-4);
    Matrix two_rows = planted(2, 150, 1, 1);
    const double lost = std::exchange(two_rows(0, 7), NAN);
    EXPECT_NEAR(fitted(two_rows, 1, loss)(0, 7) / lost, 1, 1e-3);
    const Matrix whole = planted(30, 40, 2, 1);
    EXPECT_TRUE(all_near(fitted(with_missing(whole, 0.3, 1), 2, loss), whole, 1e-3));
  }
}

TEST(Filling, BeatsTheRowMeansOnSparseRatings) {
  const Matrix whole = mapped(with_noise(on_a_baseline(times(planted(120, 80, 3, 1), 3), 2), 1.2, 1),
                              [](double value) { return std::clamp(std::round(value), 1.0, 5.0); });
  const Matrix x = with_missing(whole, 0.85, 1);
  for (const Loss loss : {Loss::kFrobenius, Loss::kKl}) {
    for (const Index rank : {3, 5}) {
      const FillErrors errors = fill_errors(x, whole, fitted(x, rank, loss));
      EXPECT_LT(errors.of_fit, errors.of_row_means) << rank;
    }
  }
}

TEST(Filling, IsAsGoodAsTheRowMeansOnPureNoise) {
  const Matrix whole = random_matrix(100, 80, 1);
  const Matrix x = with_missing(whole, 0.15, 1);
  const FillErrors errors = fill_errors(x, whole, fitted(x, 5));
  EXPECT_LT(errors.of_fit, 1.01 * errors.of_row_means);
}

/// Eight bumps along 64 features.
Matrix local_parts() {
  Matrix w(64, 8);
  for (Index k = 0; k < w.columns(); ++k) {
    for (Index i = 0; i < w.rows(); ++i)
      w(i, k) = std::exp(-std::pow(static_cast<double>(i - 8 * k - 4) / 4, 2));
  }
  return w;
}

/// Each sample lacks a run of 24 features, which covers whole parts.
Matrix occluded(Matrix x) {
  for (Index j = 0; j < x.columns(); ++j) std::fill_n(x.column(j) + j * 7 % 41, 24, NAN);
  return x;
}

TEST(Filling, HoldsBackPartsThatAHoleCovers) {
  const Matrix whole = with_noise(reference::product(local_parts(), random_matrix(8, 120, 1, 0.3F)), 0.1, 1);
  const Matrix x = occluded(whole);
  // About one restart in five ends in a local minimum that has lost a part.
  const Matrix product = fitted(x, 8, Loss::kFrobenius, 0.69, 4);
  EXPECT_LT(std::ranges::max(product.values()), 1.5 * std::ranges::max(whole.values()));
  const FillErrors errors = fill_errors(x, whole, product);
  EXPECT_LT(errors.of_fit, errors.of_row_means);

  for (const Loss loss : {Loss::kFrobenius, Loss::kKl})
    EXPECT_LT(std::ranges::max(transform(x.view(), local_parts().view(), {loss, {}}).h.values()), 3);
}

TEST(Filling, HoldsThemBackUnderEveryModel) {
  const Matrix whole = on_a_baseline(
      with_noise(reference::product(local_parts(), random_matrix(8, 60, 1, 0.3F)), 0.1, 1), 0.05);
  const Matrix x = occluded(whole);
  std::vector<Options> models(4);
  models[0].weights = random_matrix(1, x.columns(), 2, 0.5F);
  models[1].penalty_h.l1 = 1e-6;
  models[2].loss = Loss::kHuber;
  models[3].loss = Loss::kItakuraSaito;
  for (Options& options : models) {
    options.rank = 8;
    options.max_iter = 600;
    const Result result = factorize(x.view(), options);
    const Matrix product = reference::product(result.w, result.h);
    EXPECT_GT(result.shrinkage, 0);
    EXPECT_LT(std::ranges::max(product.values()), 2 * std::ranges::max(whole.values()));
    const TransformOptions encoding{options.loss, {}};
    EXPECT_LT(std::ranges::max(transform(x.view(), local_parts().view(), encoding).h.values()), 3);
  }
}

}  // namespace
}  // namespace snmf::test
