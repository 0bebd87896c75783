// Each solver against the reference, a step at a time, and the properties that every step must have.
#include <numeric>

#include "kernels/fused_form.hpp"
#include "tests/support/on_backend.hpp"

namespace snmf::test {
namespace {

using kernels::kH;
using kernels::kW;

SNMF_ON_EVERY_BACKEND(Solvers, Path::kGeneral, Path::kFused);

using Constraints = std::pair<std::optional<double>, std::optional<double>>;
constexpr std::array<Constraints, 4> kConstraints{{{{}, {}}, {0.4, {}}, {{}, 0.3}, {0.35, 0.25}}};

SNMF_ON_EVERY_BACKEND(LargeSolvers, Path::kGeneral);
SNMF_ON_EVERY_BACKEND(FusedSolvers, Path::kFused);

/// One restart on data that needs no scaling, with its factors in view. A fused solve cannot pause, so it is
/// run again from its start each time.
class Stepper {
 public:
  Stepper(const kernels::Backend& backend, const Matrix& x, const Options& options,
          const kernels::Factors* start = nullptr)
      : options_(options), problem_(problem_of(x.shape(), options)), start_(start) {
    const kernels::ScaledData data = scale_data_by(x.view(), 0, 1);
    if (options.path == Path::kFused) {
      matrix_ = backend.hold(data, 1);
    } else {
      run_ = backend.open(problem_, data, 1);
      run_->start(std::array<Index, 1>{0}, {start, start != nullptr ? 1U : 0U});
    }
    problem_.stop = {};
    advance(0);
  }

  void advance(Index iterations) {
    problem_.stop.max_iter += iterations;
    if (matrix_) ended_ = matrix_->solve(problem_, 0, 1, {start_, start_ != nullptr ? 1U : 0U});
    if (run_ && iterations > 0) run_->advance(iterations);
  }
  kernels::SlotFit fit_of_slot() {
    if (run_) return run_->slot_fits().at(0);
    return {0, 0, ended_->records()[0].relative_error, ended_->records()[0].dead_components};
  }
  reference::Model model() {
    const kernels::Factors factors = run_ ? run_->snapshot(0).factors : ended_->factors(0);
    return {factors[kW], factors[kH].transposed(), options_.sparseness_w, options_.sparseness_h};
  }

 private:
  Options options_;
  kernels::Problem problem_;
  const kernels::Factors* start_;
  std::unique_ptr<kernels::Run> run_;
  std::unique_ptr<kernels::Matrices> matrix_;
  std::unique_ptr<kernels::FinishedRestarts> ended_;
};

testing::AssertionResult is_feasible(const Matrix& vectors, std::optional<double> sparseness,
                                     double tolerance) {
  for (Index k = 0; k < vectors.columns(); ++k) {
    const Vector vector = reference::column(vectors, k);
    if (!std::ranges::all_of(vector, [](double value) { return value >= 0; }) ||
        (sparseness && !(std::abs(reference::sparseness(vector) - *sparseness) <= tolerance))) {
      return testing::AssertionFailure() << "vector " << k << " is " << testing::PrintToString(vector);
    }
  }
  return testing::AssertionSuccess();
}

/// How a component's scale is split between its two vectors is no part of the answer.
Matrix unit_columns(Matrix vectors) {
  for (Index k = 0; k < vectors.columns(); ++k) {
    const Vector vector = reference::column(vectors, k);
    const double norm = std::sqrt(reference::dot(vector, vector));
    for (Index i = 0; i < vectors.rows(); ++i) vectors(i, k) /= norm;
  }
  return vectors;
}

void expect_same_steps(const kernels::Backend& backend, const Matrix& x, const Options& options, int steps,
                       double tolerance) {
  Stepper stepper(backend, x, options);
  reference::Model expected = stepper.model();
  for (int step = 1; step <= steps; ++step) {
    SCOPED_TRACE(testing::Message() << x.rows() << " x " << x.columns() << ", rank " << options.rank
                                    << ", s_W " << options.sparseness_w.value_or(-1) << ", s_H "
                                    << options.sparseness_h.value_or(-1) << ", step " << step);
    stepper.advance(1);
    (options.solver == Solver::kHoyer ? reference::hoyer_iteration : reference::coordinate_iteration)(
        x, expected);
    const reference::Model actual = stepper.model();
    ASSERT_TRUE(all_near(unit_columns(actual.w), unit_columns(expected.w), tolerance));
    ASSERT_TRUE(
        all_near(unit_columns(actual.h.transposed()), unit_columns(expected.h.transposed()), tolerance));
    ASSERT_NEAR(stepper.fit_of_slot().relative_error, reference::relative_error(x, expected.w, expected.h),
                tolerance);
  }
}

TEST_P(Solvers, FollowTheReferenceStepForStep) {
  // Sizes straddle the packs, bands, panels, depth blocks and tiles of every back end.
  const std::vector<std::pair<Shape, Index>> cases{
      {{5, 7}, 1}, {{9, 33}, 2}, {{67, 50}, 7}, {{131, 70}, 19}, {{23, 530}, 5}};
  for (const Solver solver : {Solver::kCoordinate, Solver::kHoyer}) {
    for (const auto& [shape, rank] : cases) {
      for (const auto& [sparseness_w, sparseness_h] : kConstraints) {
        Options options = options_for(path() == Path::kFused ? std::min(rank, kernels::kMostFusedRank) : rank,
                                      sparseness_w, sparseness_h);
        options.solver = solver;
        // A few thousand roundings, as three steps on random data amplify them.
        expect_same_steps(backend(), random_matrix(shape.rows, shape.columns, 11), options, 3,
                          by_precision(2e-4, 1e-11));
      }
    }
  }
}

TEST_P(FusedSolvers, FollowTheReferenceInEveryTileAtEveryRank) {
  // Each tile is filled, and then left with some room, either way round.
  std::size_t turn = 0;
  for (const auto [shorter, longer] : kernels::kRegisterTiles) {
    for (Index rank = kernels::kLeastRegisterRank; rank <= kernels::kMostLaneRank; ++rank) {
      for (const Shape shape : {Shape{shorter, longer}, Shape{longer - 3, shorter - 1}}) {
        // With more components than lines, those of a free factor would die, and at 7 x 3 some die anyway.
        const bool is_crowded = rank > std::min(shape.rows, shape.columns);
        if (rank >= 2 * std::min(shape.rows, shape.columns) && shape.rows != shorter) continue;
        const auto& [sparseness_w, sparseness_h] =
            is_crowded ? kConstraints.back() : kConstraints.at(turn++ / 2 % kConstraints.size());
        expect_same_steps(backend(), random_matrix(shape.rows, shape.columns, 11),
                          options_for(rank, sparseness_w, sparseness_h), 2, by_precision(2e-4, 1e-11));
      }
    }
  }
}

TEST_P(LargeSolvers, FollowTheReferenceOnVeryLongVectors) {
  // Beyond a GPU's shared memory, and several segments on the CPU.
  for (const Solver solver : {Solver::kCoordinate, Solver::kHoyer}) {
    for (const Shape shape : {Shape{60001, 9}, Shape{9, 60001}}) {
      Options options = options_for(2, 0.35, 0.25);
      options.solver = solver;
      expect_same_steps(backend(), random_matrix(shape.rows, shape.columns, 5), options, 1,
                        by_precision(2e-4, 1e-11));
    }
  }
}

TEST_P(Solvers, HoyersLineSearchFollowsTheReferenceThroughItsHalvings) {
  Options options = options_for(4, 0.5);
  options.solver = Solver::kHoyer;
  expect_same_steps(backend(), random_matrix(20, 30, 2), options, 25, by_precision(2e-4, 1e-11));
}

TEST_P(Solvers, NeverRaiseTheErrorOrLeaveTheConstraints) {
  std::mt19937 random(3);
  const auto up_to = [&](unsigned most) { return static_cast<Index>(random() % most + 1); };
  const std::array<std::optional<double>, 7> levels{std::nullopt, std::nullopt, 0, 0.2, 0.6, 0.95, 1};
  for (int trial = 0; trial < 40; ++trial) {
    // Small whole numbers bring ties, zero rows, dying components and ranks above the data's.
    Matrix x = random_matrix(1 + up_to(12), 1 + up_to(12), random(), -1);
    std::ranges::transform(x.values(), x.data(),
                           [](double value) { return std::max(0.0, std::round(2 * value)); });
    x(0, 0) = 1;
    Options options = options_for(up_to(6), levels.at(random() % 7), levels.at(random() % 7));
    options.solver = trial % 2 == 0 ? Solver::kCoordinate : Solver::kHoyer;
    options.seed = trial;
    Stepper stepper(backend(), x, options);
    double before = HUGE_VAL;
    for (int step = 0; step < 10; ++step, stepper.advance(1)) {
      SCOPED_TRACE(testing::Message() << "trial " << trial << ", step " << step);
      const reference::Model model = stepper.model();
      const double error = reference::relative_error(x, model.w, model.h);
      ASSERT_LE(error, before + by_precision(1e-6, 1e-14));
      ASSERT_TRUE(is_feasible(model.w, options.sparseness_w, by_precision(1e-6, 1e-12)));
      ASSERT_TRUE(is_feasible(model.h.transposed(), options.sparseness_h, by_precision(1e-6, 1e-12)));
      before = error;
    }
  }
}

TEST_P(Solvers, StartAlikeOnEveryBackEndWithTheDatasTotal) {
  const Matrix x = random_matrix(150, 37, 1);
  Options options = options_for(3, 0.5);
  options.seed = 0x1234'5678'9abc'def0;
  const reference::Model here = Stepper(backend(), x, options).model();
  options.precision = Precision::kFloat64;
  options.path = Path::kGeneral;
  const reference::Model baseline = Stepper(*cpus().back(), x, options).model();
  EXPECT_TRUE(all_near(here.w, baseline.w, by_precision(1e-6, 1e-13)));
  EXPECT_TRUE(all_near(here.h, baseline.h, by_precision(1e-6, 1e-13)));
  const Vector ones(x.values().size(), 1);
  EXPECT_NEAR(
      reference::dot(reference::product(here.w, here.h).values(), ones) / reference::dot(x.values(), ones), 1,
      1e-6);
}

TEST_P(Solvers, ReviveADeadComponent) {
  const Matrix x = matrix({{1, 0, 0}, {0, 1, 0}, {0, 0, 1}});
  const Matrix two_of_three = matrix({{1, 0, 0}, {0, 1, 0}, {0, 0, 0}});
  const kernels::Factors start{two_of_three, two_of_three};
  Stepper stepper(backend(), x, options_for(3), &start);
  EXPECT_EQ(stepper.fit_of_slot().dead_components, 1);
  stepper.advance(30);
  EXPECT_EQ(stepper.fit_of_slot().dead_components, 0);
  EXPECT_LT(stepper.fit_of_slot().relative_error, 1e-5);
}

TEST_P(Solvers, FlagAComponentThatEndsDeadAndKeepItFeasible) {
  // One entry leaves nothing for a second component of one entry to do.
  const Matrix first_only = matrix({{1, 0}, {0, 0}});
  const kernels::Factors start{first_only, first_only};
  Stepper stepper(backend(), first_only, options_for(2, 1, 1), &start);
  stepper.advance(5);
  EXPECT_EQ(stepper.fit_of_slot().dead_components, 1);
  EXPECT_TRUE(is_feasible(stepper.model().w, 1, 1e-6));
  EXPECT_TRUE(is_feasible(stepper.model().h.transposed(), 1, 1e-6));
}

}  // namespace
}  // namespace snmf::test
