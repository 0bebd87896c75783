// The lagged sweep, and the exact one that it falls back on.
#include "tests/support/on_backend.hpp"
#include "tests/support/planted.hpp"

namespace snmf::test {
namespace {

using kernels::kH;
using kernels::kW;

class Lagged : public OnBackend {
 protected:
  [[nodiscard]] std::unique_ptr<kernels::Run> started(const Matrix& x, Options options,
                                                      const kernels::Variants& variants = {},
                                                      const std::vector<Index>& restarts = {0}) const {
    options.momentum = true;
    kernels::Problem problem = problem_of(x.shape(), options);
    problem.variants = variants;
    auto run = backend().open(problem, scale_data_by(x.view(), 0, 1), std::ssize(restarts));
    run->start(restarts, {});
    return run;
  }

  static double exact_iterations(kernels::Run& run) { return run.snapshot(0).lag_state.front(); }
};
INSTANTIATE_TEST_SUITE_P(, Lagged,
                         testing::Combine(testing::Values("AVX-512", "AVX2", "baseline", "cuda"),
                                          testing::Values(Precision::kFloat32),
                                          testing::Values(Path::kGeneral)),
                         variant_name);

TEST_P(Lagged, TakesTheReferencesSteps) {
  const Matrix x = with_noise(planted(133, 141, 4, 1), 0.1, 1);
  // At 0.1 the thresholds are negative.
  for (const Options& options : {options_for(7, 0.5), options_for(3, {}, 0.1), options_for(3, 0.4, 0.3)}) {
    const auto run = started(x, options);
    const kernels::Factors start = run->factors(0);
    reference::Model expected{start[kW], start[kH].transposed(), options.sparseness_w, options.sparseness_h};
    reference::Model previous = expected;
    int streak = -1;
    for (int step = 1; step <= 6; ++step) {
      run->advance(1);
      expected.lags = step > 2;
      reference::momentum_iteration(x, expected, previous, streak);
      const kernels::Factors factors = run->factors(0);
      ASSERT_TRUE(all_near(reference::product(factors[kW], factors[kH].transposed()),
                           reference::product(expected.w, expected.h), 1e-4))
          << "s_W " << options.sparseness_w.value_or(-1) << ", step " << step;
    }
    const auto exact = started(x, options, {.exact_sweep = true});
    exact->advance(6);
    EXPECT_FALSE(all_near(exact->factors(0)[kH], run->factors(0)[kH], 1e-5)) << "no sweep lagged";
  }
}

TEST_P(Lagged, ProjectsInFloat32AsHoyersAlgorithmDoesAtAwkwardSizes) {
  // On a GPU: in the registers of a warp and of a block, and in memory. The last is too long for float32.
  for (const auto& [length, restarts] : {std::pair(129, 9), {1025, 1}, {10304, 1}, {20001, 1}, {140001, 1}}) {
    const Matrix x = random_matrix(length, 2, 3);
    std::vector<Index> numbers(restarts);
    std::iota(numbers.begin(), numbers.end(), 0);
    for (const double wanted : {0.05, 0.75}) {
      const auto run = started(x, options_for(1, wanted), {}, numbers);
      run->advance(3);
      // At rank 1, W's target is X times H.
      const kernels::Factors unit = kernels::with_unit_vectors(run->factors(0));
      EXPECT_TRUE(all_near(unit[kW].values(),
                           reference::project(reference::product(x, unit[kH]).values(), wanted), 1e-6))
          << length << " at " << wanted;
      EXPECT_NEAR(reference::sparseness(unit[kW].values()), wanted, 1e-6) << length;
    }
  }
}

TEST_P(Lagged, NeverRaisesTheErrorAndKeepsTheSparseness) {
  const Matrix x = with_noise(planted(150, 40, 4, 2), 0.1, 2);
  for (const double wanted : {0.1, 0.6, 0.95}) {
    const auto run = started(x, options_for(5, wanted));
    double before = HUGE_VAL;
    for (int step = 0; step < 24; ++step) {
      run->advance(1);
      const kernels::Factors factors = run->factors(0);
      const double error = reference::relative_error(x, factors[kW], factors[kH].transposed());
      ASSERT_LE(error, before + 1e-6) << wanted << ", step " << step;
      before = error;
      for (Index k = 0; k < 5; ++k)
        ASSERT_NEAR(reference::sparseness(reference::column(factors[kW], k)), wanted, 1e-6);
    }
  }
}

TEST_P(Lagged, UndoesARiseEvenWithoutMomentumAndThenSweepsExactly) {
  const Matrix x = with_noise(planted(150, 40, 4, 2), 0.1, 2);
  const auto run = started(x, options_for(5, 0.6));
  run->advance(12);
  kernels::SlotImage misled = run->snapshot(0);
  misled.solver_state[3] = 0;
  misled.lag_state[0] = 0;
  for (Index k = 0; k < 5; ++k) misled.lag_state[1 + 2 * k] *= 50;
  run->restore({&misled, 1});
  run->advance(1);
  for (const auto side : {kW, kH}) EXPECT_TRUE(all_near(run->factors(0)[side], misled.factors[side], 0));
  EXPECT_GT(exact_iterations(*run), 0);
  const double before = run->slot_fits()[0].misfit;
  run->advance(1);
  EXPECT_LT(run->slot_fits()[0].misfit, before);
}

TEST_P(Lagged, GivesWayWhereRoundingWouldHideARise) {
  Matrix w(150, 2);
  for (Index k = 0; k < 2; ++k)
    std::ranges::copy(reference::project(random_matrix(150, 1, k).values(), 0.6), w.column(k));
  const auto run =
      started(reference::product(w, mapped(random_matrix(2, 30, 3), [](double h) { return h * h; })),
              options_for(2, 0.6));
  run->advance(60);
  EXPECT_LT(run->slot_fits()[0].misfit, 1e-6);
  EXPECT_GT(exact_iterations(*run), 0);
}

TEST_P(Lagged, EndsTheSameInEveryLayoutOfAGpu) {
  // With so many rows, a card of any size gives a thread four.
  const Index restarts = backend().description().find("stand-in") == std::string::npos ? 512 : 4;
  std::vector<Index> numbers(backend().device() == Device::kCuda ? restarts : 2);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Matrix x = with_noise(planted(601, 603, 3, 1), 0.1, 1);
  const auto w_with = [&](const kernels::Variants& variants) {
    const auto run = started(x, options_for(2, 0.5), variants, numbers);
    run->advance(4);
    return run->factors(1)[kW];
  };
  EXPECT_TRUE(all_near(w_with({.projection_in_memory = true, .narrow_sweep = true}), w_with({}), 1e-5));
}

}  // namespace
}  // namespace snmf::test
