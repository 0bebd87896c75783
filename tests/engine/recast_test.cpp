// A fit that the solvers take in other terms gives what the user asked for, in the user's terms.
#include "host/engine/engine.hpp"
#include "tests/reference/models.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/planted.hpp"

namespace snmf::test {
namespace {

class WeightedSamples : public testing::Test {
 protected:
  WeightedSamples() {
    options.rank = 3;
    options.restarts = 3;
    options.resources = {.device = Device::kCpu};
    options.weights =
        mapped(random_matrix(1, x.columns(), 2), [](double draw) { return std::pow(1e3, draw); });
  }

  const Matrix x = times(with_noise(planted(24, 60, 3, 1), 0.05, 1), 1e5);
  Options options;
};

TEST_F(WeightedSamples, EndAsLowAsTheSameWeightsOnEveryEntry) {
  for (const std::optional<double> sparseness : {std::optional<double>(), std::optional(0.3)}) {
    options.sparseness_w = sparseness;
    ASSERT_EQ(recasting_for({x.shape()}, options), Recasting::kScaledSamples);
    const Result result = factorize(x.view(), options);
    Options by_entry = options;
    by_entry.weights = Matrix(MatrixView(options.weights.data(), x.shape(), 0, 1));
    const Result expected = factorize(x.view(), by_entry);
    EXPECT_NEAR(result.loss / expected.loss, 1, options.tol);
    EXPECT_NEAR(result.loss / reference::objective(x, result.w, result.h, by_entry), 1, 1e-10);
    EXPECT_NEAR(result.restarts.at(result.best.restart).relative_error,
                reference::relative_error(x, result.w, result.h), 1e-10);
    EXPECT_EQ(result.verdict.value_or(Verdict{}).sparseness.has_value(), sparseness.has_value());
  }
}

TEST_F(WeightedSamples, BeginFromAGivenStart) {
  options.restarts = 1;
  options.max_iter = 0;
  options.init = Init::kGiven;
  options.init_w = times(random_matrix(x.rows(), 3, 3), 1e5);
  options.init_h = random_matrix(3, x.columns(), 4);
  options.precision = Precision::kFloat64;
  const Result result = factorize(x.view(), options);
  EXPECT_TRUE(all_near(reference::product(result.w, result.h),
                       reference::product(options.init_w, options.init_h), 1e-8));
}

TEST_F(WeightedSamples, GiveTheirBestFactorsSoFarAndGoOnUnderAHigherLimit) {
  options.restarts = 1;
  options.path = Path::kGeneral;
  std::string checkpoint;
  const auto keep = [&](const std::string& state, auto /*records*/) { checkpoint = state; };
  try {
    factorize(x.view(), options, {[](const Progress& progress) { return progress.iteration < 8; }, keep});
    FAIL();
  } catch (const Interrupted& interruption) {
    const Result& so_far = *interruption.so_far;
    EXPECT_NEAR(so_far.loss / reference::objective(x, so_far.w, so_far.h, options), 1, 1e-10);
    EXPECT_LT(so_far.best.misfit, 0.2);
  }
  options.max_iter = 20;
  const Result cut_short = factorize(x.view(), options, {{}, keep});
  options.max_iter = 21;
  EXPECT_LE(factorize(x.view(), options, {}, checkpoint).loss, cut_short.loss);
}

TEST_F(WeightedSamples, AreDrawnWithTheirSamplesInABootstrap) {
  // The first half of the samples has other components, and next to no weight.
  Matrix mixed = x;
  const Matrix other = times(planted(24, 30, 3, 7), 1e5);
  std::ranges::copy(other.values(), mixed.data());
  for (Index j = 0; j < x.columns(); ++j) options.weights(0, j) = j < 30 ? 1e-6 : 1;
  options.sparseness_w = 0.3;
  options.bootstrap = 8;
  const std::vector<ComponentVerdict> components =
      factorize(mixed.view(), options).verdict.value_or(Verdict{}).by_component;
  ASSERT_EQ(components.size(), 3);
  for (const ComponentVerdict& component : components)
    EXPECT_EQ(component.bootstrap.value_or(BootstrapOutcome{}).share, 1);
}

TEST_F(WeightedSamples, AreLeftToTheMultiplicativeUpdatesWhereScalingWouldChangeTheModel) {
  const auto recasting = [&](auto change) {
    Options own = options;
    change(own);
    return recasting_for({x.shape()}, own);
  };
  EXPECT_EQ(recasting([](Options& o) { o.sparseness_h = 0.3; }), Recasting::kNone);
  EXPECT_EQ(recasting([](Options& o) { o.penalty_w.l1 = 1; }), Recasting::kNone);
  EXPECT_EQ(recasting([](Options& o) { o.loss = Loss::kHuber; }), Recasting::kNone);
  EXPECT_EQ(recasting([](Options& o) { o.solver = Solver::kMultiplicative; }), Recasting::kNone);
  for (const double weight : {0.0, 1e-12, -1.0, double{NAN}, HUGE_VAL})
    EXPECT_EQ(recasting([&](Options& o) { o.weights(0, 5) = weight; }), Recasting::kNone) << weight;
  options.solver = Solver::kCoordinate;
  EXPECT_TRUE(is_refused([&] { factorize(with_missing(x, 0.1, 1).view(), options); },
                         "not for the frobenius loss with weights"));
}

TEST_F(WeightedSamples, LeaveALargeSparseMatrixItsProof) {
  Matrix w(1000, 2);
  Matrix h(2, 1100);
  for (Index i = 0; i < 20; ++i) w(i, i % 2) = h(i % 2, i) = 1 + static_cast<double>(i);
  options.rank = 2;
  options.weights = random_matrix(1, h.columns(), 1, 0.1F);
  EXPECT_EQ(factorize(sparse_of(reference::product(w, h)), options).verdict.value_or(Verdict{}).uniqueness,
            Uniqueness::kUnique);
}

TEST_F(WeightedSamples, ABootstrapKeepsAFeatureThatHasWeightInOneSample) {
  options.weights = random_matrix(x.rows(), x.columns(), 1, 0.5F);
  for (Index j = 1; j < x.columns(); ++j) options.weights(4, j) = 0;
  options.sparseness_w = 0.3;
  options.shrinkage = 0;
  options.restarts = 1;
  options.bootstrap = 8;
  options.max_iter = 100;
  EXPECT_NO_THROW(factorize(x.view(), options));
}

class TallMatrix : public testing::Test {
 protected:
  TallMatrix() {
    options.rank = 3;
    options.sparseness_h = 0.3;
    options.resources = {.device = Device::kCpu};
  }

  const Matrix x = with_noise(planted(160'000, 64, 3, 1), 0.1, 1);
  Options options;
};

TEST_F(TallMatrix, EndsWhereItsTransposeDoes) {
  options.verdict = Judge::kAlways;
  const Result result = factorize(x.view(), options);
  EXPECT_TRUE(result.plan.is_turned);
  EXPECT_EQ(result.plan.path, Path::kBlocks);
  EXPECT_NEAR(reference::sparseness(reference::column(result.h.transposed(), 1)), 0.3, 1e-6);
  const SparsenessTest test = result.verdict.value_or(Verdict{}).sparseness.value_or(SparsenessTest{});
  EXPECT_TRUE(test.free_h && !test.free_w);
  std::swap(options.sparseness_w, options.sparseness_h);
  options.verdict = Judge::kNever;
  const Result wide = factorize(x.view().transposed(), options);
  EXPECT_FALSE(wide.plan.is_turned);
  EXPECT_NEAR(result.best.relative_error, wide.best.relative_error, 1e-9);
}

TEST_F(TallMatrix, GoesOnInTheTermsThatItBeganIn) {
  options.max_iter = 3;
  for (const Placement& placement : {place_fit({x.shape()}, options), place({x.shape()}, options)}) {
    const Result whole = factorize_on(placement, x.view(), options);
    std::string checkpoint;
    const Monitor stop{[](const Progress&) { return false; },
                       [&](const std::string& state, auto) { checkpoint = state; }};
    EXPECT_THROW(factorize_on(placement, x.view(), options, stop), Interrupted);
    const Result resumed = factorize(x.view(), options, {}, checkpoint);
    EXPECT_EQ(resumed.plan.is_turned, placement.plan.is_turned);
    EXPECT_TRUE(all_near(resumed.h, whole.h, 0));
  }
}

TEST_F(TallMatrix, KeepsTheScaleThatItsPenaltiesGive) {
  options.sparseness_h.reset();
  options.penalty_w.l1 = 0.01;
  options.penalty_h.l2 = 5;
  // The two factors share an odd exponent unevenly.
  for (const double unit : {4.0, 8.0}) {
    const Result result = factorize(times(x, unit).view(), options);
    EXPECT_TRUE(result.plan.is_turned);
    const double on_w = 0.01 * std::reduce(result.w.values().begin(), result.w.values().end());
    EXPECT_NEAR(5 * reference::dot(result.h.values(), result.h.values()) / on_w, 1, 0.02);
  }
}

}  // namespace
}  // namespace snmf::test
