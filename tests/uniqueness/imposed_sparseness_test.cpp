// A sparseness that the sources have passes the test against the data, and one that they lack fails it.
#include "host/core/sparseness.hpp"
#include "host/solve/backends.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/planted.hpp"

namespace snmf::test {
namespace {

using testing::HasSubstr;

/// H's rows have a sparseness of 0.5, and no zeros.
kernels::Instance smooth_sources(Shape shape, double noise) {
  const kernels::Recipe recipe{shape, 3, kernels::Generator::kLognormal, {0, unit_l1(shape.columns, 0.5)},
                               noise, 1};
  return cpus().front()->plant(recipe, 0, 1, 1)->instance(0);
}

Options held_at(double sparseness_h) {
  Options options;
  options.rank = 3;
  options.sparseness_h = sparseness_h;
  options.restarts = 4;
  options.resources = {Device::kCpu, 0, 1, {}};
  return options;
}

Verdict verdict_at(const DataView& x, const Options& options) {
  return factorize(x, options).verdict.value_or(Verdict{});
}

TEST(ImposedSparseness, CostsMoreTheFurtherItIsFromTheSources) {
  const Matrix x = smooth_sources({100, 400}, 0.02).x;
  const auto test_at = [&](double sparseness) {
    return verdict_at(x.view(), held_at(sparseness)).sparseness.value_or(SparsenessTest{});
  };
  const SparsenessTest right = test_at(0.5);
  EXPECT_TRUE(right.fits_data);
  EXPECT_LT(right.cost.value_or(NAN), 0.005);
  // 1.25 times the fit's 3 * 497 degrees of freedom, over the rest.
  EXPECT_NEAR(right.allowed_cost, 1.25 * 1491 / (40000 - 1491), 1e-12);
  for (const double wrong : {0.4, 0.6}) {
    const SparsenessTest test = test_at(wrong);
    EXPECT_FALSE(test.fits_data);
    EXPECT_GT(test.cost.value_or(NAN), 1);
    EXPECT_NEAR(test.free_h.value_or(SparsenessRange{}).mean, 0.5, 0.05);
    EXPECT_FALSE(test.free_w);
  }
}

TEST(ImposedSparseness, ThatTheDataRejectsIdentifiesNothingAndGivesNoAngle) {
  Options options = held_at(0.6);
  options.bands.are_wanted = true;
  const Verdict verdict = verdict_at(smooth_sources({20, 60}, 0.02).x.view(), options);
  EXPECT_EQ(verdict.uniqueness, Uniqueness::kUnique);
  EXPECT_THAT(verdict.reason, testing::StartsWith("the data does not have this sparseness"));
  EXPECT_FALSE(verdict.noise_loss_share);
  EXPECT_FALSE(verdict.bands.value_or(Bands{}).within_noise);
  ASSERT_EQ(verdict.by_component.size(), 3);
  for (const ComponentVerdict& component : verdict.by_component) {
    for (const VectorVerdict& vector : {component.w, component.h}) {
      EXPECT_EQ(vector.identity, Identity::kOpen);
      EXPECT_TRUE(std::isnan(vector.degrees));
    }
  }
}

TEST(ImposedSparseness, OnExactDataHasNoCostAndFitsOnlyIfTheFitIsExact) {
  const Matrix x = smooth_sources({20, 60}, 0).x;
  for (const Loss loss : {Loss::kFrobenius, Loss::kKl}) {
    for (const double sparseness : {0.5, 0.65}) {
      Options options = held_at(sparseness);
      options.loss = loss;
      const Verdict verdict = verdict_at(x.view(), options);
      ASSERT_TRUE(verdict.sparseness);
      EXPECT_EQ(verdict.rejects_sparseness(), sparseness != 0.5);
      EXPECT_FALSE(verdict.sparseness.value_or(SparsenessTest{}).cost);
    }
  }
}

TEST(ImposedSparseness, IsTestedUnderEveryModel) {
  const kernels::Instance instance = smooth_sources({30, 80}, 0.01);
  const Matrix x = on_a_baseline(instance.x, 1e-4);
  const Matrix holed = with_missing(x, 0.1, 1);
  const SparseMatrix sparse = sparse_of(x);
  const auto expect_told_apart = [](const char* model, const DataView& data, auto change) {
    for (const double sparseness : {0.5, 0.7}) {
      Options options = held_at(sparseness);
      options.restarts = 2;
      change(options);
      const Verdict verdict = verdict_at(data, options);
      EXPECT_TRUE(verdict.sparseness) << model;
      EXPECT_EQ(verdict.rejects_sparseness(), sparseness != 0.5) << model;
    }
  };
  expect_told_apart("missing", holed.view(), [](Options&) {});
  expect_told_apart("sparse", sparse, [](Options& options) { options.path = Path::kGeneral; });
  expect_told_apart("hoyer", x.view(), [](Options& options) { options.solver = Solver::kHoyer; });
  expect_told_apart("penalty", x.view(), [](Options& options) { options.penalty_w.l2 = 1e-4; });
  expect_told_apart("weights", x.view(),
                    [](Options& options) { options.weights = random_matrix(30, 80, 1, 0.5F); });
  for (const Loss loss : {Loss::kKl, Loss::kItakuraSaito, Loss::kHuber})
    expect_told_apart("another loss", x.view(), [&](Options& options) { options.loss = loss; });
  expect_told_apart("fixed", x.view(), [&](Options& options) {
    options.init = Init::kGiven;
    options.init_w = Matrix(instance.planted[kernels::kW].view().block(0, 0, {30, 1}));
    options.fixed_w = 1;
  });
}

TEST(ImposedSparseness, AddsAtMostATenthToManyRestarts) {
  Options options = held_at(0.6);
  options.restarts = 16;
  const Result result = factorize(smooth_sources({100, 400}, 0.02).x.view(), options);
  Index iterations = 0;
  for (const RestartRecord& record : result.restarts) iterations += record.iterations;
  EXPECT_THAT(result.verdict.value_or(Verdict{}).sparseness.value_or(SparsenessTest{}).iterations,
              testing::AllOf(testing::Gt(0), testing::Le(iterations / 10)));
}

TEST(ImposedSparseness, IsNotTestedWhereAFreeFitMatchesAnyNoise) {
  const Verdict verdict = verdict_at(smooth_sources({3, 60}, 0.05).x.view(), held_at(0.7));
  EXPECT_FALSE(verdict.sparseness);
  EXPECT_THAT(verdict.skipped, testing::Contains(HasSubstr("the test of the sparseness")));
}

TEST(ImposedSparseness, IsNotTestedOnAFitThatHasNotConverged) {
  Options options = held_at(0.5);
  options.max_iter = 3;
  const Verdict verdict = verdict_at(smooth_sources({100, 400}, 0.02).x.view(), options);
  EXPECT_FALSE(verdict.sparseness);
  EXPECT_THAT(verdict.skipped, testing::Contains(HasSubstr("the test of the sparseness")));
}

}  // namespace
}  // namespace snmf::test
