// The multiplicative solvers under both losses, and sparse data under every solver.
#include "kernels/losses/losses.hpp"

#include "tests/support/on_backend.hpp"

namespace snmf::test {
namespace {

using kernels::kH;
using kernels::kW;

SNMF_ON_EVERY_BACKEND(LeeSeung, Path::kGeneral);

Options under(Options options, Loss loss, Solver solver) {
  options.loss = loss;
  options.solver = solver;
  return options;
}

constexpr std::array<std::pair<Loss, Solver>, 3> kMethods{{{Loss::kKl, Solver::kMultiplicative},
                                                           {Loss::kKl, Solver::kExtrapolated},
                                                           {Loss::kFrobenius, Solver::kMultiplicative}}};

/// The second of two restarts, so that a slot's offset counts.
void expect_same_updates(const kernels::Backend& backend, const Matrix& x, bool as_sparse,
                         const Options& options, double tolerance) {
  const SparseMatrix sparse = sparse_of(x);
  const double sum = reference::dot(x.values(), Vector(x.values().size(), 1));
  const auto run = backend.open(problem_of(x.shape(), options, as_sparse ? sparse.nonzeros() : 0),
                                scale_data_by(as_sparse ? DataView(sparse) : x.view(), 0, 1), 2);
  run->start(std::array<Index, 2>{0, 1}, {});
  const auto model = [&] {
    const kernels::Factors factors = run->snapshot(1).factors;
    return reference::Model{factors[kW], factors[kH].transposed(), {}, {}};
  };
  reference::Model expected = model();
  reference::Model previous = expected;
  std::array<int, 2> steps{};
  for (int step = 0; step < 4; ++step) {
    run->advance(1);
    if (options.solver == Solver::kExtrapolated) {
      reference::extrapolated_iteration(x, expected, previous, steps);
    } else {
      reference::multiplicative_iteration(x, expected, options.loss == Loss::kKl);
    }
    const reference::Model actual = model();
    const kernels::Factors ours = kernels::with_unit_vectors({actual.w, actual.h.transposed()});
    const kernels::Factors theirs = kernels::with_unit_vectors({expected.w, expected.h.transposed()});
    ASSERT_TRUE(all_near(ours[kW], theirs[kW], tolerance)) << step;
    ASSERT_TRUE(all_near(ours[kH], theirs[kH], tolerance)) << step;
    const kernels::SlotFit fit_of_slot = std::ranges::max(run->slot_fits(), {}, &kernels::SlotFit::restart);
    const double error = reference::relative_error(x, expected.w, expected.h);
    ASSERT_NEAR(fit_of_slot.relative_error, error, tolerance);
    ASSERT_NEAR(fit_of_slot.misfit,
                options.loss == Loss::kKl
                    ? std::sqrt(2 * reference::divergence(x, expected.w, expected.h) / sum)
                    : error,
                tolerance);
  }
}

TEST_P(LeeSeung, UpdatesFollowTheReferenceStepForStepOnDenseAndSparseData) {
  // Sizes straddle the packs, bands, slices and rows of every back end.
  for (const auto& [shape, rank] :
       std::vector<std::pair<Shape, Index>>{{{5, 7}, 1}, {{9, 135}, 3}, {{133, 21}, 19}}) {
    for (const auto& [loss, solver] : kMethods) {
      for (const bool as_sparse : {false, true}) {
        SCOPED_TRACE(testing::Message() << "rank " << rank << ", solver " << static_cast<int>(solver)
                                        << ", sparse " << as_sparse);
        // A few hundred roundings.
        expect_same_updates(backend(), mostly_zero(shape.rows, shape.columns, 3), as_sparse,
                            under(options_for(rank), loss, solver), by_precision(2e-5, 1e-13));
      }
    }
  }
}

TEST_P(LeeSeung, SparseDataGivesTheDenseResultWithSparsenessAndEveryStart) {
  const Matrix x = mostly_zero(20, 30, 5);
  for (const Solver solver : {Solver::kCoordinate, Solver::kHoyer}) {
    Options options = under(options_for(4, 0.5, 0.4), Loss::kFrobenius, solver);
    options.init = solver == Solver::kHoyer ? Init::kRandom : Init::kNndsvd;
    options.max_iter = 3;
    const Result dense = solve(x, options);
    const Result sparse = solve(sparse_of(x), options);
    EXPECT_TRUE(all_near(sparse.w, dense.w, by_precision(2e-4, 1e-11)));
    EXPECT_NEAR(sparse.restarts[0].relative_error, dense.best.relative_error, by_precision(1e-5, 1e-12));
  }
}

TEST_P(LeeSeung, SparseDataGivesTheDenseResultWithFreeFactorsOfAnyLengths) {
  for (const Shape shape : {Shape{21, 38}, Shape{38, 21}, Shape{9, 11}}) {
    const Matrix x = random_matrix(shape.rows, shape.columns, 5);
    for (const bool momentum : {false, true}) {
      Options options = options_for(3);
      options.momentum = momentum;
      options.max_iter = 4;
      EXPECT_TRUE(all_near(solve(sparse_of(x), options).w, solve(x, options).w, by_precision(2e-4, 1e-11)));
    }
  }
}

TEST_P(LeeSeung, ThePlainUpdateNeverRaisesTheDivergence) {
  const Matrix x = mostly_zero(12, 15, 8);
  Options options = under(options_for(3), Loss::kKl, Solver::kMultiplicative);
  double before = HUGE_VAL;
  for (options.max_iter = 0; options.max_iter < 12; ++options.max_iter) {
    const Result result = solve(x, options);
    EXPECT_NEAR(result.loss, reference::divergence(x, result.w, result.h), 1e-11);
    EXPECT_LT(result.loss, before);
    before = result.loss;
  }
}

TEST_P(LeeSeung, ZerosAndUnitsDoNoHarmUnderKl) {
  Options options = under(options_for(3), Loss::kKl, Solver::kAuto);
  options.restarts = 4;
  options.max_iter = 200;
  const Matrix identity = matrix({{1, 0, 0}, {0, 1, 0}, {0, 0, 1}});
  for (const Result& result : {solve(identity, options), solve(sparse_of(identity), options)}) {
    EXPECT_LT(result.loss, 1e-6);
    for (const RestartRecord& record : result.restarts) EXPECT_TRUE(std::isfinite(record.misfit));
  }
  const Matrix exact = matrix({{1, 0, 2}, {0, 1, 1}, {1, 1, 3}, {2, 1, 5}});
  options.rank = 2;
  for (const double unit : {1e-20, 1.0, 1e20}) {
    const Result fit = solve(times(exact, unit), options);
    EXPECT_LT(reference::relative_error(exact, fit.w, times(fit.h, 1 / unit)), 1e-4) << unit;
  }
}

TEST_P(LeeSeung, RankOneUnderKlIsTheAverageSampleAndAnEmptyRowStaysEmpty) {
  const Result result =
      solve(matrix({{1, 5}, {0, 0}, {7, 1}}), under(options_for(1), Loss::kKl, Solver::kAuto));
  EXPECT_TRUE(all_near(result.w.values(), {0.6, 0, 0.8}, by_precision(1e-6, 1e-14)));
  EXPECT_EQ(result.w(1, 0), 0);
}

TEST_P(LeeSeung, ExtrapolationSurvivesAPauseAndAMoveToAnotherSlot) {
  const Matrix x = random_matrix(10, 12, 4);
  const kernels::Problem problem = problem_of(x.shape(), under(options_for(3), Loss::kKl, Solver::kAuto));
  const auto moved = backend().open(problem, scale_data(x.view(), 1), 2);
  moved->start(std::array<Index, 2>{0, 1}, {});
  moved->advance(5);
  const auto restored = backend().open(problem, scale_data(x.view(), 1), 1);
  restored->restore(std::vector{moved->snapshot(1)});
  moved->retire({0});
  const auto unbroken = backend().open(problem, scale_data(x.view(), 1), 1);
  unbroken->start(std::array<Index, 1>{1}, {});
  unbroken->advance(10);
  for (kernels::Run* run : {moved.get(), restored.get()}) {
    run->advance(5);
    EXPECT_TRUE(all_near(run->snapshot(0).factors[kH], unbroken->snapshot(0).factors[kH],
                         backend().device() == Device::kCpu ? 0 : by_precision(1e-4, 1e-12)));
  }
}

TEST(Divergence, KeepsItsRelativeAccuracyNearAnExactFitAndFarFromOne) {
  for (const double q : {1e-20, 0.3, 0.7, 0.71, 0.999999, 1.000001, 1.41, 1.42, 9.0, 1e12}) {
    const long double excess = std::abs(q - 1) < 0.01 ? (q - 1.0L) - std::log1p(q - 1.0L)
                                                      : q - 1.0L - std::log(static_cast<long double>(q));
    EXPECT_NEAR(kernels::divergence<double>(2.0, 2 * q) / static_cast<double>(2 * excess), 1, 1e-12) << q;
  }
  EXPECT_EQ(kernels::divergence<double>(0.0, 3.0), 3);
  EXPECT_TRUE(std::isnan(kernels::divergence<double>(1.0, std::nan(""))));
}

TEST(Methods, ThatCannotWorkAreRefused) {
  const auto planning = [](Loss loss, Solver solver, std::optional<double> sparseness_w) {
    Options options;
    options.rank = 2;
    options.sparseness_w = sparseness_w;
    return [=] { plan_factorization({{4, 4}, 8}, under(options, loss, solver)); };
  };
  EXPECT_TRUE(is_refused(planning(Loss::kKl, Solver::kHoyer, 0.5), "not for the kl loss"));
  EXPECT_TRUE(
      is_refused(planning(Loss::kFrobenius, Solver::kMultiplicative, 0.5), "cannot hold a sparseness"));
  EXPECT_TRUE(
      is_refused(planning(Loss::kKl, Solver::kCoordinate, {}), "coordinate solver is not for the kl loss"));
  EXPECT_TRUE(is_refused(planning(Loss::kFrobenius, Solver::kExtrapolated, {}),
                         "extrapolated solver is not for the frobenius loss"));
}

TEST(SparseData, OfATrillionCellsCostsWhatItsNonzerosDo) {
  constexpr int kSide = 1'000'000;
  const SparseMatrix x({kSide, kSide},
                       {{0, 0, 1}, {0, 5, 2}, {7, 0, 2}, {7, 5, 4}, {kSide - 1, kSide - 1, 3}});
  for (const Loss loss : {Loss::kFrobenius, Loss::kKl}) {
    Options options;
    options.rank = 2;
    options.loss = loss;
    options.init = Init::kGiven;
    options.init_w = Matrix(kSide, 2);
    options.init_w(0, 0) = options.init_w(7, 0) = options.init_w(kSide - 1, 1) = 1;
    options.init_h = options.init_w.transposed();
    options.max_iter = 3;
    options.verdict = Judge::kAlways;
    options.resources = {Device::kCpu, 0, 1, 1'500'000'000};
    EXPECT_LT(factorize(x, options).best.relative_error, 1e-6);
  }
}

TEST(Verdicts, ReachExactFitsUnderKlAndSmallSparseMatrices) {
  Options options;
  options.rank = 2;
  options.restarts = 4;
  options.loss = Loss::kKl;
  const auto verdict_on = [&](const Matrix& x) {
    return factorize(sparse_of(x), options).verdict.value_or(Verdict{});
  };
  EXPECT_EQ(verdict_on(matrix({{2, 1}, {1, 2}})).uniqueness, Uniqueness::kNotUnique);
  EXPECT_EQ(verdict_on(matrix({{2, 0, 1}, {0, 1, 1}})).uniqueness, Uniqueness::kUnique);
  const Verdict inexact = verdict_on(random_matrix(8, 9, 1));
  EXPECT_FALSE(inexact.is_polished);
  EXPECT_THAT(inexact.skipped, testing::Contains(testing::HasSubstr("under kl")));
  EXPECT_EQ(inexact.stability.size(), 2);
}

}  // namespace
}  // namespace snmf::test
