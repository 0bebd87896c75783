#include <climits>

#include "host/engine/engine.hpp"
#include "host/solve/recheck.hpp"
#include "host/solve/starts.hpp"
#include "snmf/snmf.hpp"
#include "tests/reference/reference.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/matrices.hpp"

namespace snmf::test {
namespace {

Options at_rank(Index rank, Index restarts = 1) {
  Options options;
  options.rank = rank;
  options.restarts = restarts;
  options.resources.device = Device::kCpu;
  return options;
}

Vector errors_of(const Result& result) {
  Vector errors;
  for (const RestartRecord& record : result.restarts) errors.push_back(record.relative_error);
  return errors;
}

TEST(Factorize, RefusesBadDataByPlaceAndCause) {
  const auto run_on = [](const Matrix& x) { return [x] { factorize(x.view(), at_rank(1)); }; };
  EXPECT_TRUE(is_refused(run_on(matrix({{1, -9}, {1, 1}})), "row 1, column 2 is negative (-9)"));
  EXPECT_TRUE(is_refused(run_on(matrix({{1, 1}, {HUGE_VAL, 1}})), "row 2, column 1 is infinite"));
  EXPECT_TRUE(is_refused(run_on(matrix({{0, 0}, {0, std::nan("")}})), "every entry is zero or missing"));
  EXPECT_TRUE(is_refused(run_on(Matrix(3, 3)), "every entry is zero"));
  EXPECT_TRUE(is_refused(run_on(Matrix(0, 3)), "empty (0 x 3)"));
  Matrix large = random_matrix(300, 400, 1);
  large(299, 250) = -1;
  EXPECT_TRUE(is_refused(run_on(large), "row 300, column 251"));
}

TEST(Factorize, RefusesBadOptions) {
  const auto plan_with = [](auto change, Shape shape = {4, 4}) {
    Options options = at_rank(2);
    change(options);
    return [=] { plan_factorization({shape, 4}, options); };
  };
  EXPECT_TRUE(is_refused(plan_with([](Options& o) { o.rank = 0; }), "rank is 0"));
  EXPECT_TRUE(is_refused(plan_with([](Options& o) { o.sparseness_w = 1.3; }),
                         "sparseness_w is 1.3; use a value from 0 to 1"));
  EXPECT_TRUE(is_refused(plan_with([](Options& o) { o.tol = std::nan(""); }), "tol is nan"));
  EXPECT_TRUE(is_refused(plan_with([](Options& o) { o.sparseness_h = 0.5; }, {4, 1}), "undefined"));
  EXPECT_TRUE(is_refused(plan_with([](Options& o) { o.init = Init::kGiven; }), "init_w is 0 x 0"));
  EXPECT_TRUE(is_refused(plan_with([](Options&) {}, {INT_MAX, INT_MAX}), "too big for memory"));
  EXPECT_TRUE(
      is_refused(plan_with([](Options& o) { o.resources.memory_limit = 100; }), "memory_limit is 100 bytes"));
}

TEST(Factorize, LayoutAndTypeDoNotMatter) {
  const Matrix x = random_matrix(150, 140, 2);
  const Vector by_rows = x.transposed().values();
  const std::vector<float> floats(by_rows.begin(), by_rows.end());
  EXPECT_TRUE(all_near(factorize(x.view(), at_rank(3)).h,
                       factorize(MatrixView::row_major(floats.data(), x.shape()), at_rank(3)).h, 0));
}

TEST(Factorize, ReportsTheLossInTheDatasUnits) {
  const Result result = factorize(matrix({{30, 0}, {0, 10}}).view(), at_rank(1));
  EXPECT_NEAR(result.loss, 50, 1e-4);
  EXPECT_NEAR(result.best.relative_error, std::sqrt(0.1), 1e-7);
}

TEST(Factorize, HoldsTheEndsOfFloat64) {
  for (const double entry : {DBL_MAX, 1000 * DBL_TRUE_MIN}) {
    const Result result = factorize(times(matrix({{1, 1}, {1, 1}, {1, 1}}), entry).view(), at_rank(1));
    EXPECT_NEAR(result.w(2, 0) / std::sqrt(entry) * (result.h(0, 1) / std::sqrt(entry)), 1, 1e-6);
  }
}

TEST(Factorize, ALimitThatFitsThreeOfTenRestartsGivesTheSameTen) {
  const Matrix x = random_matrix(30, 40, 1);
  Options options = at_rank(4, 10);
  options.path = Path::kGeneral;
  const Result unlimited = factorize(x.view(), options);
  ASSERT_EQ(unlimited.plan.wave_size, 10);
  options.resources.memory_limit = static_cast<std::uint64_t>(unlimited.plan.host_bytes);
  while (plan_factorization({x.shape(), 8}, options).wave_size > 3) *options.resources.memory_limit -= 100;
  const Result limited = factorize(x.view(), options);
  EXPECT_EQ(limited.plan.wave_size, 3);
  EXPECT_TRUE(all_near(errors_of(limited), errors_of(unlimited), 0));
  EXPECT_TRUE(all_near(limited.w, unlimited.w, 0));
}

TEST(Factorize, SeedsAndRestartsGiveDifferentStarts) {
  const Matrix x = random_matrix(8, 9, 1);
  Options options = at_rank(2, 4);
  options.max_iter = 0;
  Vector errors = errors_of(factorize(x.view(), options));
  options.seed = std::uint64_t{1} << 40;
  for (const double error : errors_of(factorize(x.view(), options))) errors.push_back(error);
  EXPECT_EQ(std::set(errors.begin(), errors.end()).size(), 8);
}

TEST(Factorize, AJobInterruptedAgainAndAgainEndsAsAnUnbrokenOne) {
  const Matrix x = random_matrix(20, 25, 3);
  for (const Path path : {Path::kGeneral, Path::kFused}) {
    Options options = at_rank(4, path == Path::kFused ? 2000 : 40);
    options.sparseness_w = 0.4;
    options.path = path;
    const Result unbroken = factorize(x.view(), options);

    std::string checkpoint;
    Result resumed;
    Vector errors;
    int calls = 0;
    const Monitor monitor{[&](const Progress&) { return ++calls % (path == Path::kFused ? 1 : 7) != 0; },
                          [&](const std::string& state, std::span<const RestartRecord> finished) {
                            checkpoint = state;
                            for (const RestartRecord& record : finished)
                              errors.push_back(record.relative_error);
                          }};
    int interruptions = 0;
    for (; resumed.finished == 0; ++interruptions) {
      // Other threads make waves of another size.
      options.resources.threads = 3 - interruptions % 3;
      try {
        resumed = factorize(x.view(), options, monitor, std::string(checkpoint));
      } catch (const Interrupted&) {
        continue;
      }
    }
    EXPECT_GT(interruptions, 2);
    EXPECT_TRUE(all_near(errors, errors_of(unbroken), 0));
    EXPECT_TRUE(all_near(resumed.h, unbroken.h, 0));
    EXPECT_EQ(resumed.verdict.value_or(Verdict{}).stability.size(), options.rank);
    EXPECT_EQ(resumed.verdict.value_or(Verdict{}).stability, unbroken.verdict.value_or(Verdict{}).stability);
  }
}

TEST(Factorize, PicksThePathBySizeAlone) {
  const auto path_of = [](Shape shape, Index rank, Index restarts) {
    return plan_factorization({shape, 8}, at_rank(rank, restarts)).path;
  };
  EXPECT_EQ(path_of({4, 10}, 4, 1), Path::kFused);
  EXPECT_EQ(path_of({20, 200}, 5, 1000), Path::kFused);
  EXPECT_EQ(path_of({4, 10}, 9, 1000), Path::kGeneral);
  EXPECT_EQ(path_of({361, 2429}, 4, 1000), Path::kGeneral);
  EXPECT_EQ(plan_factorization({{4, 10}, 8}, at_rank(4, 1'000'000'000)).host_bytes,
            plan_factorization({{4, 10}, 8}, at_rank(4, 100'000'000)).host_bytes);
}

TEST(Factorize, ZeroToleranceRunsEveryIteration) {
  Options options = at_rank(1);
  options.tol = 0;
  options.max_iter = 77;
  const RestartRecord best = factorize(matrix({{1, 2}, {2, 4}}).view(), options).best;
  EXPECT_EQ(best.iterations, 77);
  EXPECT_EQ(best.status, Status::kMaxIter);
}

TEST(Starts, GivenFactorsAreUsedAsTheyAreOrBroughtToTheDatasUnits) {
  const Matrix w = random_matrix(6, 2, 1);
  const Matrix h = random_matrix(2, 7, 2);
  const Matrix x = times(reference::product(w, h), 50);
  Options options = at_rank(2);
  options.init = Init::kGiven;
  options.max_iter = 0;
  const auto start_error = [&](double w_unit, double h_unit) {
    options.init_w = times(w, w_unit);
    options.init_h = times(h, h_unit);
    return factorize(x.view(), options).best.relative_error;
  };
  EXPECT_NEAR(start_error(1e200, 25e-200), 0.5, 1e-6);
  EXPECT_NEAR(start_error(1e200, 1e200), 0, 1e-6);
  EXPECT_NEAR(start_error(1e-200, 1e-200), 0, 1e-6);
}

TEST(Starts, NndsvdFindsDisjointBlocksAndLeavesOtherRestartsRandom) {
  const Matrix x = matrix({{1, 2, 0}, {2, 4, 0}, {0, 0, 3}, {0, 0, 1}});
  Options options = at_rank(2, 2);
  options.init = Init::kNndsvd;
  options.max_iter = 0;
  const Result result = factorize(x.view(), options);
  EXPECT_LT(result.restarts[0].relative_error, 1e-6);
  EXPECT_GT(result.restarts[1].relative_error, 0.1);
}

TEST(Starts, NndsvdarStartsEveryRestartNearItAndEachElsewhere) {
  const Matrix x = matrix({{1, 2, 0}, {2, 4, 0}, {0, 0, 3}, {0, 0, 1}});
  for (const Path path : {Path::kFused, Path::kGeneral}) {
    Options options = at_rank(2, 3);
    options.init = Init::kNndsvdar;
    options.max_iter = 0;
    options.path = path;
    const Result result = factorize(x.view(), options);
    for (const RestartRecord& restart : result.restarts) EXPECT_LT(restart.relative_error, 0.01);
    EXPECT_NE(result.restarts[1].relative_error, result.restarts[2].relative_error);
    options.first_restart = 2;
    options.restarts = 1;
    EXPECT_EQ(factorize(x.view(), options).restarts[0].relative_error, result.restarts[2].relative_error);
  }
}

TEST(Starts, NndsvdTakesTheHeavierPartOfEachSingularPair) {
  // The singular values are 1.5 and 0.5, with vectors (1, 1) and (1, -1) over root 2.
  const Matrix x = matrix({{1, 0.5}, {0.5, 1}});
  const kernels::Factors start = nndsvd(scale_data(x.view(), 1), 3, 1);
  const Matrix fitted = reference::product(start[kernels::kW], start[kernels::kH].transposed());
  Vector entries = fitted.values();
  std::ranges::sort(entries);
  EXPECT_TRUE(all_near(entries, {0.75, 0.75, 0.75, 1}, 1e-14));
}

TEST(Stopping, EndsWithinItsToleranceOfALimitApproachedLikeOneOverT) {
  const kernels::StopRule rule = problem_of({1, 1}, at_rank(1)).stop;
  kernels::Convergence convergence;
  const auto error_at = [](Index iteration) { return 1 + 3 / static_cast<double>(iteration); };
  Index iteration = rule.next_check(0);
  while (!convergence.ends(iteration, error_at(iteration), rule)) iteration = rule.next_check(iteration);
  EXPECT_LT(error_at(iteration), 1 + 1.01 * rule.tol);
  EXPECT_GT(error_at(iteration), 1 + rule.tol / 2);
}

TEST(Stopping, AnExactFitEndsAtTheFirstCheckThatFindsItOnTheFloorOfRounding) {
  const kernels::StopRule rule = problem_of({1, 1}, at_rank(1)).stop;
  const auto last_iteration = [&](double floor) {
    kernels::Convergence convergence;
    Index iteration = rule.next_check(0);
    // It falls until iteration 128.
    while (!convergence.ends(iteration, floor * std::max(1.0, 128 / static_cast<double>(iteration)), rule))
      iteration = rule.next_check(iteration);
    return iteration;
  };
  EXPECT_EQ(last_iteration(6 * FLT_EPSILON), 160);
  // Above the floor, a pause may be a saddle point.
  EXPECT_EQ(last_iteration(100 * FLT_EPSILON), 256);
}

TEST(Stopping, ABreakdownIsAStatus) {
  const kernels::StopRule rule = problem_of({1, 1}, at_rank(1)).stop;
  for (const double error : {HUGE_VAL, std::nan("")}) {
    kernels::Convergence convergence;
    EXPECT_TRUE(convergence.ends(16, error, rule));
    EXPECT_EQ(convergence.status(16, rule), Status::kFailed);
  }
}

TEST(Recheck, RejectsWhatADeviceGotWrong) {
  const Matrix x = matrix({{1, 1}, {0, 0}});
  const auto recheck = [&](const Vector& w, double claimed_error, std::optional<double> sparseness_w) {
    Options options = at_rank(1);
    options.sparseness_w = sparseness_w;
    Result result;
    result.best.misfit = result.best.relative_error = claimed_error;
    finish_result({as_column(w), as_column({1, 1})}, scale_data(x.view(), 1), options, result);
  };
  EXPECT_NO_THROW(recheck({1, 0}, 0, 1));
  EXPECT_THROW(recheck({1, 0}, 0.01, 1), std::runtime_error);
  EXPECT_THROW(recheck({1, 0}, 0, 0.9999), std::runtime_error);
  EXPECT_THROW(recheck({1, -1e-9}, 0, {}), std::runtime_error);
  EXPECT_THROW(recheck({1, std::nan("")}, 0, {}), std::runtime_error);
  for (const auto& claim : {std::pair(&RestartRecord::relative_error, "its relative error"),
                            std::pair(&RestartRecord::misfit, "its misfit")}) {
    Result result;
    result.best.*claim.first = 0.01;
    EXPECT_THAT(
        [&] {
          finish_result({as_column({1, 0}), as_column({1, 1})}, scale_data(x.view(), 1), at_rank(1), result);
        },
        testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr(claim.second)));
  }
}

}  // namespace
}  // namespace snmf::test
