#include "tests/support/on_backend.hpp"

namespace snmf::test {
namespace {

using kernels::kH;
using kernels::kW;

SNMF_ON_EVERY_BACKEND(Momentum, Path::kGeneral);

Options with_momentum(Options options) {
  options.momentum = true;
  return options;
}

TEST_P(Momentum, TakesTheReferencesSteps) {
  for (const Shape shape : {Shape{13, 50}, Shape{50, 13}}) {
    const Matrix x = random_matrix(shape.rows, shape.columns, 1);
    for (const Options& options :
         {options_for(3), options_for(3, 0.4), options_for(3, {}, 0.3), options_for(3, 0.35, 0.25)}) {
      const auto run =
          backend().open(problem_of(shape, with_momentum(options)), scale_data_by(x.view(), 0, 1), 1);
      run->start(std::array<Index, 1>{0}, {});
      const kernels::Factors start = run->snapshot(0).factors;
      reference::Model expected{start[kW], start[kH].transposed(), options.sparseness_w,
                                options.sparseness_h};
      reference::Model previous = expected;
      // The first change, from a random start, does not count.
      int streak = -1;
      for (int step = 1; step <= 6; ++step) {
        run->advance(1);
        reference::momentum_iteration(x, expected, previous, streak);
        const kernels::Factors factors = run->snapshot(0).factors;
        ASSERT_TRUE(all_near(reference::product(factors[kW], factors[kH].transposed()),
                             reference::product(expected.w, expected.h), by_precision(1e-4, 1e-11)))
            << shape.rows << " rows, s_W " << options.sparseness_w.value_or(-1) << ", s_H "
            << options.sparseness_h.value_or(-1) << ", step " << step;
      }
      EXPECT_GT(streak, 1) << "no step had momentum";
    }
  }
}

TEST_P(Momentum, NeverRaisesTheErrorAndKeepsTheConstraints) {
  const Matrix x = random_matrix(12, 20, 1);

  for (const Options& options :
       {options_for(4), options_for(4, 0.6), options_for(4, {}, 0.5), options_for(4, 0.3, 0.4)}) {
    const auto run =
        backend().open(problem_of(x.shape(), with_momentum(options)), scale_data_by(x.view(), 0, 1), 1);
    run->start(std::array<Index, 1>{0}, {});
    double before = HUGE_VAL;
    for (int step = 0; step < 30; ++step) {
      run->advance(1);
      const kernels::Factors factors = run->snapshot(0).factors;
      const double error = reference::relative_error(x, factors[kW], factors[kH].transposed());
      ASSERT_LE(error, before + by_precision(1e-6, 1e-14));

      before = error;
      for (const auto& [side, wanted] :
           {std::pair(kW, options.sparseness_w), std::pair(kH, options.sparseness_h)}) {
        ASSERT_GE(std::ranges::min(factors[side].values()), 0);
        for (Index k = 0; wanted && k < 4; ++k)
          ASSERT_NEAR(reference::sparseness(reference::column(factors[side], k)), *wanted, 1e-5);
      }
    }
  }
}

TEST_P(Momentum, UndoesAStepThatWouldRaiseTheError) {
  const Matrix x = random_matrix(12, 20, 1);
  const auto run =
      backend().open(problem_of(x.shape(), with_momentum(options_for(4, 0.6))), scale_data(x.view(), 1), 1);
  run->start(std::array<Index, 1>{0}, {});
  run->advance(15);
  kernels::SlotImage misled = run->snapshot(0);
  misled.previous[kW] = times(random_matrix(12, 4, 2), 3);
  run->restore({&misled, 1});
  run->advance(1);
  for (const auto side : {kW, kH})
    EXPECT_TRUE(all_near(run->snapshot(0).factors[side], misled.factors[side], 0));
  const double before = run->slot_fits()[0].misfit;
  run->advance(1);
  EXPECT_LT(run->slot_fits()[0].misfit, before);
}

TEST_P(Momentum, SurvivesAMoveToAnotherSlotAndACheckpoint) {
  const Matrix x = random_matrix(12, 20, 2);
  const auto open = [&](Index slots) {
    return backend().open(problem_of(x.shape(), with_momentum(options_for(3, 0.5))), scale_data(x.view(), 1),
                          slots);
  };
  const auto moved = open(2);
  moved->start(std::array<Index, 2>{0, 1}, {});
  moved->advance(4);
  moved->retire({0});
  const auto restored = open(1);
  restored->restore(std::array{moved->snapshot(0)});
  restored->advance(3);
  const auto unbroken = open(1);
  unbroken->start(std::array<Index, 1>{1}, {});
  unbroken->advance(7);
  EXPECT_TRUE(all_near(restored->snapshot(0).factors[kW], unbroken->snapshot(0).factors[kW],
                       by_precision(1e-4, 1e-11)));
}

TEST(MomentumOnTheHost, GetsFurtherThanTwiceAsManyPlainIterations) {
  const Matrix x = reference::product(random_matrix(80, 10, 1), random_matrix(10, 300, 2));
  const auto error_after = [&](Index iterations, bool momentum) {
    Options options;
    options.rank = 10;
    options.tol = 0;
    options.max_iter = iterations;
    options.momentum = momentum;
    return factorize(x.view(), options).best.relative_error;
  };
  EXPECT_LT(error_after(200, true), error_after(400, false));
}

TEST_P(Momentum, Tf32RoundsOnlyFloat32OnAGpuAndOnlyALittle) {
  const Matrix x = random_matrix(64, 128, 3);
  Options options = options_for(16);
  options.max_iter = 2;
  const Matrix exact = solve(x, options).w;
  options.tf32 = true;
  const Matrix rounded = solve(x, options).w;
  const bool may_round = backend().device() == Device::kCuda && precision() == Precision::kFloat32;
  // TF32 has three decimal digits, and W's entries are below 1.
  EXPECT_TRUE(all_near(rounded, exact, may_round ? 5e-3 : 0));
  // A real cuBLAS is free not to use it.
  if (may_round && backend().description().find("stand-in") != std::string::npos) {
    EXPECT_FALSE(all_near(rounded, exact, 1e-5));
  }
}

}  // namespace
}  // namespace snmf::test
