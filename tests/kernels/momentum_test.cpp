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

TEST_P(Momentum, TakesBackALeapThatWouldRaiseTheError) {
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
  const double before = run->standings()[0].misfit;
  run->advance(1);
  EXPECT_LT(run->standings()[0].misfit, before);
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

TEST_P(Momentum, Tf32ChangesAtMostTheRounding) {
  const Matrix x = random_matrix(64, 128, 3);
  Options options = options_for(16);
  options.max_iter = 2;
  const double exact = solve(x, options).best.relative_error;
  options.tf32 = true;
  EXPECT_NEAR(solve(x, options).best.relative_error, exact, 1e-3);
}

}  // namespace
}  // namespace snmf::test
