// The blocks path ends where the general path does, whatever the order of the samples.
#include "host/solve/model_terms.hpp"
#include "host/solve/restarts.hpp"
#include "host/solve/solution.hpp"
#include "host/solve/some_samples.hpp"
#include "snmf/transform.hpp"
#include "tests/support/on_backend.hpp"
#include "tests/support/planted.hpp"

namespace snmf::test {
namespace {

SNMF_ON_EVERY_BACKEND(Blocks, Path::kBlocks);

Options on_path(Path path, Options options) {
  options.path = path;
  return options;
}

TEST_P(Blocks, APassSolvesTheCodesAndGivesTheirSums) {
  const Matrix x = random_matrix(19, 45, 1);
  const Matrix w = mapped(random_matrix(19, 3, 2), [](double value) { return value * value * value; });
  const kernels::ScaledData data = scale_data_by(x.view(), 0, 1);
  const auto block = backend().open_block(problem_of(x.shape(), options_for(3)), data);
  static_cast<void>(block->pass(kernels::HeldOnHost(w), 0, false));
  const kernels::BlockSums sums = block->pass(kernels::HeldOnHost(w), 1, true);
  const Matrix h = transform(x.view(), w.view()).h;
  const double tolerance = by_precision(1e-4, 1e-8);
  EXPECT_TRUE(all_near(sums.product->fetched(), reference::product(x, h.transposed()), tolerance));
  EXPECT_TRUE(all_near(sums.gram->fetched(), reference::product(h, h.transposed()), tolerance));
  EXPECT_NEAR(std::sqrt(sums.squared_error), reference::relative_error(x, w, h), tolerance);
}

TEST_P(Blocks, AScaledSampleCountsInItsPenaltyAsInItsLoss) {
  const Matrix x = random_matrix(19, 3, 1);
  const Matrix w = mapped(random_matrix(19, 2, 2), [](double value) { return value * value * value; });
  Options options = options_for(2);
  options.penalty_h = {0.3, 0.1};
  const kernels::ScaledData data = with_model(scale_data_by(x.view(), 0, 1), options);
  const Vector scales{0.25, 1, 3};
  const SomeSamples some(data, std::vector<Index>{0, 1, 2}, scales, precision());
  const auto block = backend().open_block(problem_of(x.shape(), options), some.part());
  const Matrix terms = block->pass(kernels::HeldOnHost(w), 0, false).code_penalties;
  TransformOptions encoding;
  encoding.penalty_h = options.penalty_h;
  const Matrix h = transform(x.view(), w.view(), encoding).h;
  Matrix expected(2, 2);
  for (Index k = 0; k < 2; ++k) {
    for (Index j = 0; j < 3; ++j) {
      expected(k, 0) += scales[j] * scales[j] * 0.3 * h(k, j);
      expected(k, 1) += scales[j] * scales[j] * 0.05 * h(k, j) * h(k, j);
    }
  }
  EXPECT_TRUE(all_near(terms, expected, by_precision(1e-5, 1e-7)));
}

TEST_P(Blocks, EndWhereTheGeneralPathDoes) {
  const Matrix x = with_noise(planted(8, 24, 2, 1), 0.03, 1);
  std::array settings{options_for(2), options_for(2, 0.5), options_for(2)};
  settings[2].loss = Loss::kKl;
  for (Options options : settings) {
    options.momentum = true;
    options.max_iter = 100;
    const Result result = solve(x, options);
    EXPECT_EQ(result.plan.path, Path::kBlocks);
    options.max_iter = 2000;
    options.resources.device = Device::kCpu;
    EXPECT_NEAR(result.best.misfit / factorize(x.view(), on_path(Path::kGeneral, options)).best.misfit, 1,
                2e-3);
    EXPECT_NEAR(result.best.relative_error, reference::relative_error(x, result.w, result.h), 1e-12);
    if (options.sparseness_w) {
      EXPECT_NEAR(reference::sparseness(reference::column(result.w, 1)), 0.5, 1e-6);
    }
  }
}

/// Enough samples for three rungs and several blocks.
class ManySamples : public testing::Test {
 protected:
  static constexpr Shape kShape{64, 33000};

  ManySamples() {
    options.rank = 4;
    options.path = Path::kBlocks;
    options.resources = {.device = Device::kCpu};
  }

  [[nodiscard]] double over_general(const Matrix& data) const {
    Options general = on_path(Path::kGeneral, options);
    general.max_iter = 200;
    return factorize(data.view(), options).best.misfit / factorize(data.view(), general).best.misfit;
  }

  const Matrix x = with_noise(planted(kShape.rows, kShape.columns, 4, 1), 0.1, 1);
  Options options;
};

TEST_F(ManySamples, TheLadderNeedsFewPassesOverAllOfThem) {
  const Result result = factorize(x.view(), options);
  EXPECT_EQ(result.best.status, Status::kConverged);
  EXPECT_LE(result.best.iterations, 16);
  EXPECT_LT(over_general(x), 1.002);
  options.loss = Loss::kKl;
  EXPECT_LT(over_general(x), 1.002);
}

TEST_F(ManySamples, SortedOnesDoAsWellAsShuffledOnes) {
  Matrix h(4, kShape.columns);
  for (Index j = 0; j < kShape.columns; ++j) h(4 * j / kShape.columns, j) = 1;
  EXPECT_LT(over_general(with_noise(reference::product(planted(kShape.rows, 4, 4, 2), h), 0.05, 2)), 1.002);
}

TEST_F(ManySamples, ARareKindGetsItsComponent) {
  Matrix data = with_noise(planted(kShape.rows, kShape.columns, 3, 3), 0.05, 3);
  for (Index j = 20000; j < 20005; ++j) {
    std::fill_n(data.column(j), kShape.rows, 0);
    std::fill_n(data.column(j), 4, 3);
  }
  for (options.seed = 0; options.seed < 3; ++options.seed) {
    // A far higher one would gain more from a fourth component for the common samples.
    options.penalty_h.l1 = 0.001 * static_cast<double>(options.seed);
    for (const Result& result : {factorize(data.view(), options), factorize(sparse_of(data), options)}) {
      const Matrix code = as_column(reference::column(result.h, 20000));
      EXPECT_LT(reference::relative_error(as_column(reference::column(data, 20000)), result.w, code), 0.1);
    }
  }
}

TEST_F(ManySamples, EveryModelClimbsToWhereTheGeneralPathEnds) {
  const std::vector<void (*)(Options&)> models{
      [](Options& o) { o.sparseness_h = 0.3; },
      [](Options& o) { o.penalty_h.l1 = 0.05; },
      [](Options& o) {
        o.penalty_w = {3, 0.01};
      },
      [](Options& o) { o.penalty_w.l1 = 30, o.penalty_h.l2 = 0.05; },
      [](Options& o) { o.init = Init::kGiven, o.init_w = random_matrix(kShape.rows, 1, 1), o.fixed_w = 1; },
      [](Options& o) { o.loss = Loss::kKl, o.sparseness_w = 0.3; },
      [](Options& o) { o.weights = random_matrix(kShape.rows, kShape.columns, 2, 0.1F); }};
  const Options plain = options;
  for (std::size_t i = 0; i < models.size(); ++i) {
    options = plain;
    models[i](options);
    EXPECT_LT(over_general(x), 1.002) << "model " << i;
  }
}

TEST_F(ManySamples, ACloseFitClimbsInFloat32) {
  const Matrix close = with_noise(planted(kShape.rows, kShape.columns, 4, 1), 0.01, 1);
  EXPECT_LE(factorize(close.view(), options).best.iterations, 16);
  EXPECT_LT(over_general(close), 1.002);
}

TEST_F(ManySamples, AnExactFitMayRunInFloat32AsASurveysRestartsDo) {
  const Matrix exact = planted(kShape.rows, kShape.columns, 4, 1);
  const kernels::ScaledData data = with_model(scale_data(exact.view(), 1), options);
  options.max_iter = 30;
  const Placement placement = place(size_of(data), options);
  const auto batch = restarts_on(placement, data)->next(0, 1, nullptr, [](const BatchProgress&) {});
  EXPECT_LT(batch->records()[0].relative_error, 0.01);
}

TEST_F(ManySamples, ABlockMayHaveNoEntriesOrNoneMissing) {
  Matrix data = x;
  std::fill(data.data(), data.column(kShape.columns / 2), 0);
  EXPECT_NEAR(factorize(sparse_of(data), options).best.misfit / factorize(data.view(), options).best.misfit,
              1, 2e-3);
  data = x;
  std::fill(data.column(1), data.column(kShape.columns / 3), NAN);
  // Above 1, a missing entry outweighs a known one.
  for (const double shrinkage : {0.1, 3.0}) {
    options.shrinkage = shrinkage;
    EXPECT_LT(over_general(data), 1.002);
  }
}

TEST_F(ManySamples, ThreadsLayoutAndInterruptionsChangeNoBit) {
  const Matrix by_rows = x.transposed();
  for (const auto& [loss, on_w, on_h] :
       {std::tuple(Loss::kFrobenius, 0.0, 0.0), std::tuple(Loss::kKl, 0.0, 0.0),
        std::tuple(Loss::kFrobenius, 1.0, 0.0), std::tuple(Loss::kHuber, 1.0, 0.01)}) {
    options.loss = loss;
    options.penalty_w.l1 = on_w;
    options.penalty_h.l1 = on_h;
    options.max_iter = 12;
    options.resources.threads = 1;
    const Result whole = factorize(x.view(), options);
    options.resources.threads = 3;
    EXPECT_TRUE(all_near(factorize(by_rows.view().transposed(), options).h, whole.h, 0));

    std::string checkpoint;
    const Monitor stop{[](const Progress&) { return false; },
                       [&](const std::string& state, auto) { checkpoint = state; }};
    std::optional<Result> resumed;
    int stops = 0;
    for (; !resumed && stops < 100; ++stops) {
      try {
        resumed = factorize(x.view(), options, stop, std::string(checkpoint));
      } catch (const Interrupted&) {
      }
    }
    EXPECT_GT(stops, 3);
    EXPECT_TRUE(all_near(resumed.value_or(Result{}).h, whole.h, 0));
  }
}

TEST_F(ManySamples, AFitThatBeganInBlocksGoesOnInThem) {
  const Placement in_blocks = place({kShape}, options);
  const Result whole = factorize(x.view(), options);
  options.path = Path::kAuto;
  std::string checkpoint;
  const Monitor stop{[](const Progress&) { return false; },
                     [&](const std::string& state, auto) { checkpoint = state; }};
  EXPECT_THROW(factorize_on(in_blocks, x.view(), options, stop), Interrupted);
  ASSERT_EQ(plan_factorization({kShape}, options).path, Path::kGeneral);
  EXPECT_TRUE(all_near(factorize(x.view(), options, {}, checkpoint).h, whole.h, 0));
}

TEST(BlocksPath, IsLeftToWhatIsTooLargeToIterateOnTheCudaBackEnd) {
  if (gpus().backends.empty()) GTEST_SKIP() << "no GPU: " << gpus().why_none;
  Options options;
  options.rank = 49;
  options.resources = {.device = Device::kCuda};
  const auto path_at = [&](Shape shape) { return plan_factorization({shape, 1}, options).path; };
  EXPECT_EQ(path_at({2016, 60000}), Path::kGeneral);
  EXPECT_EQ(path_at({100, 300'000}), Path::kBlocks);
  EXPECT_EQ(path_at({10304, 200'000}), Path::kBlocks);
  options.loss = Loss::kKl;
  EXPECT_EQ(path_at({2016, 60000}), Path::kBlocks);
}

TEST(BlocksPath, IsTheDefaultWhereItPaysAndSaysWhatStopsIt) {
  Options options;
  options.rank = 49;
  options.resources = {.device = Device::kCpu};
  const auto path_at = [&](Shape shape) { return plan_factorization({shape}, options).path; };
  EXPECT_EQ(path_at({2016, 60000}), Path::kBlocks);
  EXPECT_EQ(path_at({10304, 2400}), Path::kGeneral);
  options.penalty_h.l1 = 1;
  EXPECT_EQ(path_at({2016, 60000}), Path::kBlocks);
  EXPECT_EQ(plan_factorization({.shape = {2000, 200'000}, .nonzeros = 20'000'000}, options).path,
            Path::kBlocks);
  EXPECT_EQ(plan_factorization({.shape = {2000, 200'000}, .nonzeros = 1'000'000}, options).path,
            Path::kGeneral);
  options.sparseness_h = 0.5;
  EXPECT_EQ(path_at({2016, 60000}), Path::kBlocks);
  // An even subsample could miss a rare kind of sample.
  options.loss = Loss::kHuber;
  EXPECT_EQ(path_at({2016, 60000}), Path::kGeneral);
  options.path = Path::kBlocks;
  options.solver = Solver::kMultiplicative;
  EXPECT_TRUE(is_refused([&] { path_at({2016, 60000}); }, "the solver is not the default one"));
}

TEST(BlocksPath, NeedsMemoryForTheFactorsAndNotForAMappedMatrix) {
  Options options;
  options.rank = 4;
  options.resources = {.device = Device::kCpu, .threads = 1};
  DataSize terabyte{{1'000'000, 1'000'000}};
  terabyte.entry_bytes = 1;
  terabyte.is_paged = true;
  EXPECT_LT(plan_factorization(terabyte, options).host_bytes, 5e9);
}

}  // namespace
}  // namespace snmf::test
