// Data and models on which a fit could say that it has converged, and be far from the right answer.
#include <random>

#include "host/engine/online.hpp"
#include "snmf/transform.hpp"
#include "tests/reference/models.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/planted.hpp"

namespace snmf::test {
namespace {

Options by_default(Index rank, Loss loss = Loss::kFrobenius) {
  Options options;
  options.rank = rank;
  options.loss = loss;
  options.resources = {.device = Device::kCpu, .threads = 1};
  return options;
}

Matrix all_ones(Shape shape) {
  return mapped(Matrix(shape.rows, shape.columns), [](double) { return 1; });
}

double distance_from(const Matrix& truth, const Result& fit) {
  return reference::relative_error(truth, fit.w, fit.h);
}

const Matrix kTruth = planted(30, 40, 3, 5);
const Matrix kClean = with_noise(kTruth, 0.01, 5);

TEST(HardFits, AnL2PenaltyUnderKlEndsAtItsMinimum) {
  const Matrix x = matrix({{10, 20, 30}, {20, 40, 60}, {30, 60, 95}});
  for (const Solver solver : {Solver::kAuto, Solver::kMultiplicative}) {
    Options options = by_default(1, Loss::kKl);
    options.penalty_h.l2 = 1;
    options.solver = solver;
    options.refine = false;
    const Result result = factorize(x.view(), options);
    EXPECT_NEAR(result.loss + result.penalty, 579.2, 0.05);
    EXPECT_TRUE(all_near(result.h, matrix({{6.95, 10.14, 12.79}}), 0.01));
  }
}

TEST(HardFits, HuberSeesPastOutliersOfAnySize) {
  for (const double size : {1e2, 1e5, 1e9}) {
    Matrix x = kClean;
    for (Index j = 0; j < x.columns(); j += 4) x(j * 7 % x.rows(), j) = size;
    Options options = by_default(3, Loss::kHuber);
    for (options.seed = 0; options.seed < 3; ++options.seed)
      EXPECT_LT(distance_from(kTruth, factorize(x.view(), options)), 0.02) << size << ", " << options.seed;
  }
  Matrix x = kClean;
  x(0, 0) = 9.97e36;
  EXPECT_TRUE(is_refused([&] { factorize(x.view(), by_default(3, Loss::kHuber)); }, "mark such entries"));
}

TEST(HardFits, OutliersHideNothingFromAStartOrAVerdict) {
  Matrix x = kClean;
  for (Index j = 0; j < x.columns(); j += 4) x(j * 7 % x.rows(), j) = 1e4;
  Options options = by_default(3, Loss::kHuber);
  options.init = Init::kNndsvd;
  EXPECT_LT(distance_from(kTruth, factorize(x.view(), options)), 0.02);

  const auto fits_data = [](const Matrix& data, Options held) {
    held.init = Init::kRandom;
    held.sparseness_w = 0.7;
    held.restarts = 3;
    const Verdict verdict = factorize(data.view(), held).verdict.value_or(Verdict{});
    return !verdict.sparseness || verdict.sparseness->fits_data;
  };
  EXPECT_FALSE(fits_data(x, options));
  x = kClean;
  x(3, 4) = -100;
  options = by_default(3);
  options.keeps_negatives = true;
  EXPECT_FALSE(fits_data(x, options));
}

TEST(HardFits, SignedDataMayHaveANegativeTotal) {
  Options options = by_default(1);
  options.keeps_negatives = true;
  for (const Path path : {Path::kFused, Path::kGeneral}) {
    options.path = path;
    EXPECT_NEAR(factorize(matrix({{1, -2}, {-2, 1}}).view(), options).loss, 4.5, 1e-5);
  }
}

TEST(HardFits, OnlyTheProductOfTwoL1PenaltiesMatters) {
  for (const Loss loss : {Loss::kFrobenius, Loss::kKl}) {
    const auto objective = [&](double shift) {
      Options options = by_default(3, loss);
      options.penalty_w.l1 = 0.01 * shift;
      options.penalty_h.l1 = 0.01 / shift;
      const Result result = factorize(kClean.view(), options);
      return result.loss + result.penalty;
    };
    for (const double shift : {1e3, 1e6, 1e9, 1e14, 1e-30})
      EXPECT_NEAR(objective(shift) / objective(1), 1, 0.01) << shift;
  }
}

TEST(HardFits, ASampleOfNoWeightCannotTakeUpASparseness) {
  Options options = by_default(3);
  options.weights = all_ones({1, kClean.columns()});
  options.weights(0, 1) = 0;
  EXPECT_THAT(reference::column(factorize(kClean.view(), options).h, 1), testing::Each(0));
  options.sparseness_h = 0.4;
  EXPECT_TRUE(is_refused([&] { factorize(kClean.view(), options); }, "sample 2 has none"));
}

TEST(HardFits, AnEntryOfNoWeightIsMissingWhateverItHolds) {
  for (const Loss loss : {Loss::kFrobenius, Loss::kKl, Loss::kItakuraSaito, Loss::kHuber}) {
    Options options = by_default(3, loss);
    options.weights = all_ones(kClean.shape());
    options.weights(3, 4) = 0;
    options.max_iter = 200;
    Matrix x = on_a_baseline(kClean, 0.1);
    const double of_whole = factorize(x.view(), by_default(3, loss)).best.relative_error;
    x(3, 4) = NAN;
    const Result missing = factorize(x.view(), options);
    EXPECT_LT(missing.best.relative_error, 1.1 * of_whole);
    for (const double held : {9.97e36, -9999.0, 0.0, HUGE_VAL}) {
      x(3, 4) = held;
      const Result result = factorize(x.view(), options);
      EXPECT_TRUE(all_near(result.h, missing.h, 0)) << held;
      EXPECT_EQ(result.best.relative_error, missing.best.relative_error);
    }
  }
}

TEST(HardFits, OneHeavySampleDoesNotHideTheRest) {
  Options options = by_default(3);
  const double unweighted = factorize(kClean.view(), options).best.relative_error;
  options.weights = all_ones({1, kClean.columns()});
  options.weights(0, 5) = 1e9;
  // The heavy sample's noise is fitted, and that costs the others a little.
  EXPECT_LT(factorize(kClean.view(), options).best.relative_error, 1.5 * unweighted);
}

TEST(HardFits, ItakuraSaitoFitsEntriesFarBelowFloat32) {
  for (const double tiny : {1e-12, 1e-30, 1e-100}) {
    const Matrix x = matrix({{1, 2, tiny}, {2, 4, 2 * tiny}});
    EXPECT_LT(factorize(x.view(), by_default(1, Loss::kItakuraSaito)).loss, 1e-10) << tiny;
  }
  const Matrix beyond = matrix({{1, 2, 1e-300}, {2, 4, 1}});
  EXPECT_TRUE(
      is_refused([&] { factorize(beyond.view(), by_default(1, Loss::kItakuraSaito)); }, "smallest entry"));
}

TEST(HardFits, LeastSquaresFitsZeroMeanNoiseWithoutBias) {
  const Matrix truth = blocks({1, 1, 1}, {20, 100});
  std::mt19937 random(1);
  std::normal_distribution noise(0.0, 0.5);
  const Matrix x = mapped(truth, [&](double entry) { return entry + noise(random); });
  const auto total = [](const Matrix& some) {
    return std::reduce(some.values().begin(), some.values().end());
  };
  const double of_clipped = distance_from(
      truth, factorize(mapped(x, [](double entry) { return std::max(0.0, entry); }).view(), by_default(3)));
  std::vector<Options> models(5, by_default(3));
  models[1].solver = Solver::kHoyer;
  models[2].loss = Loss::kHuber, models[2].huber_delta = 1;
  models[3].weights = all_ones(x.shape());
  models[4].path = Path::kBlocks;
  for (Options& options : models) {
    EXPECT_TRUE(is_refused([&] { factorize(x.view(), options); }, "negative"));
    options.keeps_negatives = true;
    const Result result = factorize(x.view(), options);
    // The bound on the factors still adds a little.
    EXPECT_NEAR(total(reference::product(result.w, result.h)) / total(truth), 1.15, 0.15);
    EXPECT_LT(distance_from(truth, result), 0.7 * of_clipped);
  }
  const Result dense = factorize(x.view(), models[0]);
  EXPECT_NEAR(factorize(sparse_of(x), models[0]).loss / dense.loss, 1, 1e-4);
  TransformOptions encoding;
  encoding.keeps_negatives = true;
  EXPECT_NEAR(transform(x.view(), dense.w.view(), encoding).relative_error, dense.best.relative_error, 1e-5);
  models[0].loss = Loss::kKl;
  EXPECT_TRUE(is_refused([&] { factorize(x.view(), models[0]); }, "undefined for negative entries"));
}

TEST(HardFits, AFarNegativeEntryDoesNotEndTheFit) {
  Matrix x = kClean;
  x(2, 3) = 0;
  Options options = by_default(3);
  const double of_the_rest = factorize(x.view(), options).loss;
  // The fit there is pressed to zero, which costs the other entries something, but no more for a larger one.
  x(2, 3) = -1e3;
  options.keeps_negatives = true;
  const Result result = factorize(x.view(), options);
  options.precision = Precision::kFloat64;
  options.tol = 0;
  options.max_iter = 2000;
  options.init = Init::kGiven;
  options.init_w = result.w;
  options.init_h = result.h;
  EXPECT_GT(result.loss - 5e5, of_the_rest);
  EXPECT_NEAR((factorize(x.view(), options).loss - 5e5) / (result.loss - 5e5), 1, 0.01);
}

TEST(HardFits, TheBlocksPathReachesTheNoiseUnderABaseline) {
  const Matrix truth = on_a_baseline(planted(20, 30000, 2, 3), 50);
  std::mt19937 random(1);
  std::normal_distribution noise(0.0, 0.004);
  const Matrix x = mapped(truth, [&](double entry) { return entry + noise(random); });
  Options options = by_default(3);
  options.path = Path::kBlocks;
  EXPECT_LT(factorize(x.view(), options).loss, 0.004 * 0.004 * x.shape().cells() / 2);
}

TEST(HardFits, AnExactFitToManySamplesStopsSoon) {
  const Result result = factorize(random_matrix(2, 8000, 1).view(), by_default(2));
  EXPECT_EQ(result.best.status, Status::kConverged);
  EXPECT_LT(result.best.iterations, 1200);
  EXPECT_LT(result.best.relative_error, 1e-9);
}

TEST(HardFits, CodesForAModelThatAPenaltyHasRemovedAreNearZero) {
  TransformOptions options;
  options.penalty_h.l2 = 20;
  for (const double size : {1e-20, 1e-200}) {
    const Matrix w = times(random_matrix(kClean.rows(), 3, 2), size);
    EXPECT_LT(std::ranges::max(transform(kClean.view(), w.view(), options).h.values()), 1e-18);
  }
}

TEST(HardFits, LearningInBatchesTakesUpAFeatureThatTheFirstLacked) {
  const Matrix first = matrix({{1, 2}, {2, 1}, {0, 0}});
  const Matrix later = matrix({{1, 0}, {2, 0}, {0, 5}});
  OnlineModel model{times(first, 1 / std::sqrt(5.0)), {}, {}};
  for (int batch = 0; batch < 100; ++batch)
    learn_batch(model, (batch < 10 ? first : later).view(), by_default(2));
  EXPECT_LT(transform(later.view(), model.w.view()).relative_error, 1e-3);
}

}  // namespace
}  // namespace snmf::test
