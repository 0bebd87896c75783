// Products by steps: the followers, their products, and what must not depend on them.
#include "host/io/loaded_matrix.hpp"
#include "host/solve/byte_grids.hpp"
#include "tests/support/on_backend.hpp"
#include "tests/support/planted.hpp"

namespace snmf::test {
namespace {

using kernels::kH;
using kernels::kW;

/// Its place in SlotImage::solver_state.
constexpr int kStreak = 3;

class Steps : public OnBackend {
 protected:
  /// Just large enough, and no multiple of any pack or tile.
  static constexpr Shape kShape{261, 531};

  static Matrix pixels() {
    return mapped(with_noise(planted(kShape.rows, kShape.columns, 5, 1), 0.05, 1),
                  [](double value) { return std::min(255.0, std::floor(90 * value)); });
  }
  static Matrix measurements() {
    return in_levels(with_noise(on_a_baseline(planted(kShape.rows, kShape.columns, 5, 2), 0.2), 0.05, 2));
  }

  static kernels::Problem problem_for(Options options) {
    options.momentum = true;
    return problem_of(kShape, options);
  }

  [[nodiscard]] std::unique_ptr<kernels::Run> started(const MatrixView& x, const kernels::Problem& problem,
                                                      const std::vector<Index>& restarts = {0}) const {
    auto run =
        backend().open(problem, with_byte_grids(scale_data(x, 1), problem.rank, 1), std::ssize(restarts));
    run->start(restarts, {});
    return run;
  }

  static Matrix in_solver_units(const Matrix& x) {
    return Matrix(x.view(), scale_data(x.view(), 1).exponent);
  }

  /// The CPU promises equal bits. cuBLAS may round another batch or another tile differently.
  [[nodiscard]] double tolerance_of_layout() const { return backend().device() == Device::kCpu ? 0 : 2e-3; }
};
INSTANTIATE_TEST_SUITE_P(, Steps,
                         testing::Combine(testing::Values("AVX-512", "AVX2", "cuda"),
                                          testing::Values(Precision::kFloat32),
                                          testing::Values(Path::kGeneral)),
                         variant_name);

double largest_size(const Matrix& matrix) {
  return std::ranges::max(mapped(matrix, [](double value) { return std::abs(value); }).values());
}

TEST_P(Steps, KeepTheProductOfEachFollower) {
  // X is held exactly, so only float32 sums round.
  constexpr double kRounding = 1e-6;
  for (const Matrix& x : {pixels(), measurements()}) {
    const auto run = started(x.view(), problem_for(options_for(5, 0.4)), {0, 1});
    run->advance(10);
    const kernels::SlotImage image = run->snapshot(1);
    ASSERT_EQ(image.steps_taken, 10);
    const Matrix scaled = in_solver_units(x);
    const std::array expected{reference::product(scaled, image.followers[kH]),
                              reference::product(scaled.transposed(), image.followers[kW])};
    for (const auto side : {kW, kH})
      EXPECT_TRUE(all_near(image.products[side], expected[side], kRounding * largest_size(expected[side])));
  }
}

TEST_P(Steps, FitEachFactorToTheOthersFollowerWhichTrailsByLittle) {
  const Matrix x = pixels();
  const auto run = started(x.view(), problem_for(options_for(5)));
  run->advance(2);
  kernels::SlotImage before = run->snapshot(0);
  before.solver_state[kStreak] = 0;
  run->restore({&before, 1});
  run->advance(1);
  const kernels::SlotImage after = run->snapshot(0);
  // That iteration had no momentum. H leads, so W is updated first.
  const Matrix scaled = in_solver_units(x);
  Matrix w = before.factors[kW];
  reference::fit_closely(scaled, w, after.followers[kH].transposed(), {});
  EXPECT_TRUE(all_near(after.factors[kW], w, 1e-4 * largest_size(w)));
  Matrix h = before.factors[kH];
  reference::fit_closely(scaled.transposed(), h, after.followers[kW].transposed(), {});
  EXPECT_TRUE(all_near(after.factors[kH], h, 1e-4 * largest_size(h)));

  Matrix step = after.factors[kW];
  std::ranges::transform(step.values(), before.followers[kW].values(), step.data(), std::minus{});
  // A step has at least 16 levels each way, and is rounded to the nearest.
  EXPECT_TRUE(all_near(after.followers[kW], after.factors[kW], largest_size(step) / 31));
  EXPECT_FALSE(all_near(after.followers[kW], after.factors[kW], 0));
}

TEST_P(Steps, NeverRaiseTheError) {
  const Matrix x = measurements();
  for (const Options& options : {options_for(3), options_for(3, 0.5)}) {
    const auto run = started(x.view(), problem_for(options));
    double before = HUGE_VAL;
    for (int step = 0; step < 20; ++step) {
      run->advance(1);
      const kernels::Factors factors = run->factors(0);
      const double error =
          reference::relative_error(in_solver_units(x), factors[kW], factors[kH].transposed());
      ASSERT_LE(error, before + 1e-6) << step;
      before = error;
    }
  }
}

TEST_P(Steps, GoOnFromAnImageOrInAnotherSlotAsIfNeverStopped) {
  const Matrix x = measurements();
  const kernels::Problem problem = problem_for(options_for(3, 0.5));
  const auto unbroken = started(x.view(), problem, {2});
  unbroken->advance(19);
  const auto moved = started(x.view(), problem, {1, 2});
  moved->advance(5);
  moved->retire({0});
  moved->advance(2);
  const auto restored = started(x.view(), problem);
  restored->restore(std::array{moved->snapshot(0)});
  restored->advance(12);
  EXPECT_TRUE(all_near(restored->factors(0)[kH], unbroken->factors(0)[kH], tolerance_of_layout()));
}

TEST_P(Steps, DoNotDependOnHowXIsHeld) {
  const Matrix x = measurements();
  EntryPointer entries = static_cast<double*>(nullptr);
  const LoadedMatrix on_disk = LoadedMatrix::allocate(kShape, true, Storage::kOnDisk, entries);
  x.view().transposed().copy_to(std::get<double*>(entries), kShape.columns);
  const auto w_with = [&](const MatrixView& stored, int copies, bool holds_bytes) {
    kernels::Problem problem = problem_for(options_for(3));
    problem.copies = copies;
    problem.holds_bytes = holds_bytes;
    problem.panel_cells = kernels::kSmallPanel;
    const auto run = started(stored, problem);
    run->advance(2);
    return run->factors(0)[kW];
  };
  const Matrix expected = w_with(x.view(), 2, true);
  for (const auto& [copies, holds_bytes] : {std::pair(1, false), {0, true}, {0, false}})
    EXPECT_TRUE(all_near(w_with(on_disk.view(), copies, holds_bytes), expected, tolerance_of_layout()));
}

TEST_P(Steps, FollowAVectorThatIsRescaledOrRedrawn) {
  const Matrix x = pixels();
  const auto run = started(x.view(), problem_for(options_for(3)));
  run->advance(5);
  kernels::SlotImage image = run->snapshot(0);
  for (Matrix* const h : {&image.factors[kH], &image.previous[kH]}) {
    std::fill(h->column(0), h->column(1), 0);
    std::transform(h->column(1), h->column(2), h->column(1), [](double value) { return value * 1e-6; });
  }
  std::transform(image.factors[kW].column(1), image.factors[kW].column(2), image.factors[kW].column(1),
                 [](double value) { return value * 1e6; });
  // Without momentum, the iteration is kept whatever its loss.
  image.solver_state[kStreak] = 0;
  run->restore({&image, 1});
  run->advance(4);
  image = run->snapshot(0);
  const Matrix expected = reference::product(in_solver_units(x), image.followers[kH]);
  EXPECT_TRUE(all_near(image.products[kW], expected, 2e-6 * largest_size(expected)));
  EXPECT_EQ(run->slot_fits()[0].dead_components, 0);
}

TEST_P(Steps, RecoverFromAFollowerThatAnUndoneIterationRuined) {
  const Matrix x = pixels();
  const auto run = started(x.view(), problem_for(options_for(3)));
  run->advance(5);
  const double before = run->slot_fits()[0].misfit;
  kernels::SlotImage image = run->snapshot(0);
  image.followers[kW](7, 1) = image.products[kH](2, 1) = NAN;
  run->restore({&image, 1});
  run->advance(3);
  EXPECT_LT(run->slot_fits()[0].misfit, before);
}

TEST_P(Steps, LetABrokenRestartHarmNoOther) {
  const Matrix x = pixels();
  const auto run = started(x.view(), problem_for(options_for(3, 0.5)), {0, 1});
  kernels::Factors broken{random_matrix(kShape.rows, 3, 1), random_matrix(kShape.columns, 3, 2)};
  broken[kH](3, 1) = NAN;
  run->start(std::vector<Index>{0, 1}, {&broken, 1});
  run->advance(4);
  EXPECT_LT(run->slot_fits()[0].relative_error, 1);
  EXPECT_EQ(run->slot_fits()[1].relative_error, HUGE_VAL);
  run->start(std::vector<Index>{2}, {});
  run->advance(4);
  EXPECT_LT(run->slot_fits()[0].relative_error, 1);
}

TEST(StepsOnTheHost, EndAsLowAsFloatProductsDoWithOrWithoutAPenalty) {
  const Matrix x = in_levels(with_noise(planted(300, 500, 6, 1), 0.05, 1));
  for (const double penalty : {0.0, 0.5}) {
    Options options;
    options.rank = 6;
    options.penalty_h.l1 = penalty;
    options.resources.device = Device::kCpu;
    Placement placement = place({x.shape()}, options);
    if (!placement.backend->footprint(placement.problem).takes_steps) return;
    const Result by_steps = factorize_on(placement, x.view(), options);
    placement.problem.variants.float_products = true;
    const Result plain = factorize_on(placement, x.view(), options);
    EXPECT_LT(by_steps.best.misfit, 1.001 * plain.best.misfit) << penalty;
    EXPECT_FALSE(all_near(by_steps.w, plain.w, 0));
  }
}

kernels::ScaledData gridded(const MatrixView& x, Index rank) {
  return with_byte_grids(scale_data(x, 1), rank, 2);
}

TEST(ByteGrids, HoldSmallWholeNumbersExactly) {
  const Matrix x =
      mapped(random_matrix(70, 90, 1), [](double value) { return 1000 + std::floor(256 * value); });
  const kernels::ScaledData data = gridded(x.view(), 3);
  ASSERT_NE(data.byte_grids, nullptr);
  const Matrix scaled(x.view(), data.exponent);
  for (const auto side : {kW, kH}) {
    const kernels::ByteGrid& grid = (*data.byte_grids)[side];
    for (Index i = 0; i < std::ssize(scaled.values()); ++i) {
      const Index line = side == kW ? i % x.rows() : i / x.rows();
      const double byte = (scaled.values()[i] - grid.lowest[line]) / grid.units[line];
      ASSERT_EQ(byte, std::clamp(std::round(byte), 0.0, 255.0));
    }
  }
}

TEST(ByteGrids, AreRefusedUnlessTheyHoldXExactlyAndTheFitIsLoose) {
  const Matrix exact = planted(300, 400, 4, 1);
  const Matrix noisy = with_noise(exact, 0.05, 1);
  const Matrix levels = in_levels(noisy);
  EXPECT_EQ(gridded(noisy.view(), 4).byte_grids, nullptr);
  EXPECT_FALSE(gridded(noisy.view(), 4).may_fit_closely);
  EXPECT_NE(gridded(levels.view(), 4).byte_grids, nullptr);
  const std::vector<float> as_floats(levels.values().begin(), levels.values().end());
  EXPECT_NE(gridded(MatrixView::column_major(as_floats.data(), levels.shape()), 4).byte_grids, nullptr);
  for (const Matrix& close : {exact, with_noise(exact, 1e-4, 1), on_a_baseline(levels, 100)}) {
    EXPECT_EQ(gridded(close.view(), 5).byte_grids, nullptr);
    EXPECT_TRUE(gridded(close.view(), 5).may_fit_closely);
  }
  EXPECT_EQ(gridded(levels.view(), 300).byte_grids, nullptr);
  // One entry between two levels, and one that is too many levels away.
  for (const double change : {0.3 / 70, 300.0 / 70}) {
    Matrix x = levels;
    x(299, 399) += change;
    EXPECT_EQ(gridded(x.view(), 8).byte_grids, nullptr) << change;
  }
}

}  // namespace
}  // namespace snmf::test
