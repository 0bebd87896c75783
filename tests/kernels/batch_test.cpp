// Restarts in a batch are strangers, and whole runs end where they should.
#include "tests/support/on_backend.hpp"

namespace snmf::test {
namespace {

SNMF_ON_EVERY_BACKEND(Batches, Path::kGeneral, Path::kFused);
SNMF_ON_EVERY_BACKEND(Waves, Path::kGeneral);

/// The CPU promises equal bits. cuBLAS may round another batch differently.
double batch_tolerance(const kernels::Backend& backend, double on_a_gpu) {
  return backend.device() == Device::kCpu ? 0 : on_a_gpu;
}

TEST_P(Waves, RetiringOthersDoesNotDisturbARestart) {
  const Matrix x = random_matrix(140, 40, 4);
  for (const Solver solver : {Solver::kCoordinate, Solver::kHoyer}) {
    Options options = options_for(3, 0.5, 0.3);
    options.solver = solver;
    const auto run = backend().open(problem_of(x.shape(), options), scale_data(x.view(), 1), 9);
    run->start(std::vector<Index>{0, 1, 2, 3, 4, 5, 6, 7, 8}, {});
    run->advance(3);
    run->retire({0, 7, 3, 4, 5, 1});
    run->advance(3);
    const std::vector<kernels::SlotFit> together = run->slot_fits();
    ASSERT_EQ(together.size(), 3);
    EXPECT_TRUE(std::ranges::is_sorted(together, {}, &kernels::SlotFit::relative_error));
    std::map<Index, Matrix> w_of;
    for (const kernels::SlotFit& fit_of_slot : together)
      w_of[fit_of_slot.restart] = run->snapshot(fit_of_slot.slot).factors[kernels::kW];
    for (const Index restart : {2, 6, 8}) {
      run->start(std::vector<Index>{restart}, {});
      run->advance(6);
      EXPECT_TRUE(all_near(run->snapshot(0).factors[kernels::kW], w_of.at(restart),
                           batch_tolerance(backend(), by_precision(1e-3, 1e-10))));
    }
  }
}

TEST_P(Waves, ARestoredSlotGoesOnAsIfNeverStopped) {
  const Matrix x = random_matrix(30, 40, 4);
  for (const Solver solver : {Solver::kCoordinate, Solver::kHoyer}) {
    Options options = options_for(3, 0.5, 0.3);
    options.solver = solver;
    const auto open = [&] {
      return backend().open(problem_of(x.shape(), options), scale_data(x.view(), 1), 2);
    };
    const auto run = open();
    run->start(std::vector<Index>{4, 5}, {});
    run->advance(5);
    const auto other = open();
    other->restore(std::vector{run->snapshot(0), run->snapshot(1)});
    run->advance(5);
    other->advance(5);
    EXPECT_EQ(other->snapshot(1).restart, 5);
    EXPECT_TRUE(all_near(other->snapshot(1).factors[kernels::kH], run->snapshot(1).factors[kernels::kH], 0));
  }
}

TEST_P(Waves, ABrokenRestartRanksLastAndHarmsNoOther) {
  const Matrix x = random_matrix(10, 12, 4);
  kernels::Factors broken{random_matrix(10, 2, 1), random_matrix(12, 2, 2)};
  broken[kernels::kW](3, 1) = std::nan("");
  for (const Solver solver : {Solver::kCoordinate, Solver::kHoyer}) {
    Options options = options_for(2, {}, 0.3);
    options.solver = solver;
    const auto run = backend().open(problem_of(x.shape(), options), scale_data(x.view(), 1), 3);
    run->start(std::vector<Index>{0, 1, 2}, {&broken, 1});
    run->advance(4);
    const std::vector<kernels::SlotFit> slot_fits = run->slot_fits();
    EXPECT_LT(slot_fits[1].relative_error, 1);
    EXPECT_EQ(slot_fits[2].restart, 0);
    EXPECT_EQ(slot_fits[2].relative_error, HUGE_VAL);
    run->start(std::vector<Index>{3}, {});
    run->advance(4);
    EXPECT_LT(run->slot_fits()[0].relative_error, 1);
  }
}

TEST_P(Batches, EachRestartStopsOnItsOwnAndReplaysAlone) {
  const Matrix x = random_matrix(12, 15, 9);
  Options options = options_for(3, 0.4);
  options.restarts = 6;
  const Result all = solve(x, options);
  ASSERT_EQ(all.restarts.size(), 6);
  EXPECT_NE(std::ranges::min(all.restarts, {}, &RestartRecord::iterations).iterations,
            std::ranges::max(all.restarts, {}, &RestartRecord::iterations).iterations);
  EXPECT_EQ(all.best.restart, std::ranges::min(all.restarts, {}, &RestartRecord::relative_error).restart);
  EXPECT_NEAR(all.best.relative_error, reference::relative_error(x, all.w, all.h), 1e-14);

  options.restarts = 1;
  options.first_restart = 5;
  const RestartRecord alone = solve(x, options).restarts.at(0);
  EXPECT_EQ(alone.restart, 5);
  EXPECT_EQ(alone.status, Status::kConverged);
  EXPECT_EQ(alone.iterations, all.restarts[5].iterations);
  EXPECT_NEAR(alone.relative_error, all.restarts[5].relative_error,
              batch_tolerance(backend(), by_precision(1e-5, 1e-11)));
}

TEST_P(Batches, UnitsDoNotChangeTheAnswer) {
  const Matrix exact = matrix({{1, 0, 2}, {0, 1, 1}, {1, 1, 3}, {2, 1, 5}});
  const Matrix inexact = random_matrix(6, 7, 1);
  const Result plain = solve(inexact, options_for(2, 0.3));
  for (const double unit : {1e-300, 1e-20, 1e4, 1e20, 1e307}) {
    const Result fit = solve(times(exact, unit), options_for(2));
    EXPECT_LT(reference::relative_error(exact, fit.w, times(fit.h, 1 / unit)), by_precision(1e-5, 1e-13))
        << unit;
    const Result scaled = solve(times(inexact, unit), options_for(2, 0.3));
    EXPECT_NEAR(scaled.best.relative_error, plain.best.relative_error, by_precision(1e-6, 1e-13)) << unit;
    EXPECT_EQ(scaled.best.iterations, plain.best.iterations) << unit;
  }
}

TEST_P(Batches, AnEmptyRowIsFittedExactly) {
  for (const Solver solver : {Solver::kCoordinate, Solver::kHoyer}) {
    Options options = options_for(1);
    options.solver = solver;
    const Result result = solve(matrix({{1, 2}, {0, 0}, {2, 4}}), options);
    EXPECT_TRUE(
        all_near(result.w, times(matrix({{1}, {0}, {2}}), 1 / std::sqrt(5)), by_precision(1e-6, 1e-14)));
    EXPECT_EQ(result.w(1, 0), 0);
    EXPECT_EQ(result.best.status, Status::kConverged);
  }
}

TEST_P(Waves, PassTheSelfCheck) { EXPECT_NO_THROW(self_check(backend())); }

}  // namespace
}  // namespace snmf::test
