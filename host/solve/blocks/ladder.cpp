#include "host/solve/blocks/ladder.hpp"

#include "host/core/sparseness.hpp"
#include "host/core/stopwatch.hpp"
#include "host/solve/blocks/passes.hpp"
#include "host/solve/encoder.hpp"
#include "host/solve/recheck.hpp"
#include "host/solve/solution.hpp"
#include "host/solve/some_samples.hpp"
#include "host/solve/steady_loss.hpp"
#include "host/solve/waves.hpp"

namespace snmf {
namespace {

/// Below this relative error, the loss that a pass computes from float32 sums drowns in their rounding.
constexpr double kLeastErrorFromSums = 0.02;
constexpr Index kRungRatio = 4;
/// The first rung's own error matters little, so it stops a little sooner. Much sooner could be at a saddle
/// point.
constexpr double kFirstRungSlack = 2;
/// A rung ends when a pass gains less than `tol` times this much for each sample per component. So the
/// cheap rungs, whose passes cost next to nothing, do the slow part of the convergence.
constexpr double kGainPerSample = 1.0 / 4096;
constexpr double kMostGain = 0.25;
/// Under other losses or at a fixed sparseness, it takes about this many passes to gain what a free fit does
/// in one.
constexpr double kSlowness = 8;
/// W is already on its way when a later rung begins, so that does not start without momentum.
constexpr double kStreakOnNewRung = 10;

/// The relative gain of a pass, over the last quarter of them.
double gain_per_pass(const std::vector<TracePoint>& history) {
  const TracePoint& last = history.back();
  const auto earlier = std::find_if(history.rbegin() + 1, history.rend(), [&](const TracePoint& point) {
    return 4 * point.iteration <= 3 * last.iteration;
  });
  if (earlier == history.rend()) return HUGE_VAL;
  return (earlier->misfit - last.misfit) /
         (last.misfit * static_cast<double>(last.iteration - earlier->iteration));
}

/// Whether a pass can take its loss from its sums, and need not measure it.
bool sums_tell_loss(const kernels::Problem& problem, const kernels::ScaledData& data, double least_error) {
  // The penalty on fixed columns may be of any size, and its rounding would hide the error.
  if (problem.fixed_w > 0 && data.terms.penalties[kW].is_set()) return false;
  return kernels::is_least_squares(problem.loss) && !data.missing_entries &&
         (problem.precision == Precision::kFloat64 || least_error >= kLeastErrorFromSums);
}

/// Where H's rows have unit norm, W grows with the root of the number of samples.
Matrix carried(Matrix w, const kernels::Problem& problem, Index from_samples, Index to_samples) {
  if (problem.scale == kernels::Scale::kUnitH)
    scale(entries_of(w).subspan(problem.fixed_w * w.rows()),
          std::sqrt(static_cast<double>(to_samples) / static_cast<double>(from_samples)));
  return w;
}

/// Multiplicative updates could not move the zeros that a projection makes.
Matrix suited_start(Matrix w, const kernels::Problem& problem) {
  if (kernels::is_least_squares(problem.loss) || problem.unit_l1[kW].empty()) return w;
  const Matrix given = w;
  for (Index k = 0; k < problem.rank; ++k) move_to_sparseness(column_of(w, k), problem.unit_l1[kW][k]);
  kernels::lift_small_entries(w, kernels::kMostLift);
  std::copy_n(given.data(), problem.fixed_w * w.rows(), w.data());
  return w;
}

class Ladder final : public Restarts {
 public:
  Ladder(const Placement& placement, const kernels::ScaledData& data, std::unique_ptr<SampleBlocks> blocks)
      : placement_(placement),
        problem_(placement.problem),
        data_(data),
        blocks_(std::move(blocks)),
        sizes_(rung_sizes(problem_)),
        pilot_(pilot_of(data, problem_, sizes_.front())),
        sums_tell_loss_(sums_tell_loss(problem_, data, pilot_.error)),
        leaves_outliers_(leaves_outliers(data.fit_scale(problem_.loss))) {}

  std::unique_ptr<kernels::FinishedRestarts> next(Index first, Index /*most*/, const Factors* given,
                                                  const Tick& tick) override {
    if (restarts_.empty()) {
      restarts_.emplace_back().image.restart = first;
      if (first == 0 && given != nullptr)
        restarts_.front().climb = climb_from(problem_, suited_start((*given)[kW], problem_));
    }
    RunningRestart& restart = restarts_.front();
    watch_ = {};
    earlier_seconds_ = restart.trace.empty() || restart.climb.rung == 0 ? 0 : restart.trace.back().seconds;
    progress_ = {};
    progress_.size = 1;
    if (!restart.has_ended && restart.climb.rung == 0) fit_first_rung(restart, tick);
    while (!restart.has_ended) climb_rung(restart, tick);
    std::deque<RunningRestart> ended;
    ended.push_back(std::move(restart));
    restarts_.pop_front();
    return held_on_host(std::move(ended));
  }

  std::deque<RunningRestart> in_progress() override {
    std::deque<RunningRestart> all = restarts_;
    if (first_rung_ != nullptr) all.front() = std::move(first_rung_->in_progress().front());
    if (passes_ != nullptr) {
      passes_->save(all.front().climb.basis);
      all.front().climb.codes = blocks_->codes(false);
    }
    return all;
  }

  void take_over(std::deque<RunningRestart> begun) override { restarts_ = std::move(begun); }

 private:
  [[nodiscard]] Index top() const { return std::ssize(sizes_) - 1; }
  [[nodiscard]] double share_of(Index rung) const {
    return static_cast<double>(sizes_[rung]) / static_cast<double>(sizes_.back());
  }
  /// The ladder's rule cannot tell when such a fit has converged.
  [[nodiscard]] bool is_close() const { return pilot_.error < kFloat32Limit; }

  [[nodiscard]] Climb climb_above(Index rung, Matrix w, bool has_converged) const {
    if (problem_.stop.tol == 0 || is_close())
      return climb_from(problem_, carried(std::move(w), problem_, sizes_[rung], sizes_.back()));
    return {rung + 1, has_converged && !leaves_outliers_,
            kernels::Basis::from(carried(std::move(w), problem_, sizes_[rung], sizes_[rung + 1]),
                                 kStreakOnNewRung, problem_)};
  }

  Subsample subsample_for(Index rung, Index restart) {
    if (rung == top()) return {};
    if (importance_.empty() && problem_.stop.tol > 0 && draws_by_leverage(problem_)) {
      blocks_->begin({}, {});
      importance_ = blocks_->unexplained(pilot_.directions);
    }
    return draw_subsample(problem_, importance_, sizes_[rung], restart);
  }

  /// On the general path, with its refinement. With a `tol` of 0 there is no ladder, and this only draws W.
  void fit_first_rung(RunningRestart& restart, const Tick& tick) {
    const Index number = restart.image.restart;
    const Subsample subsample = subsample_for(0, number);
    const SomeSamples some(data_, subsample.columns, subsample.scales, problem_.precision);
    kernels::ScaledData data = some.alone(problem_.loss, problem_.threads);
    data.terms.penalties[kW] = penalty_for_share(data.terms.penalties[kW], problem_.scale, share_of(0));
    Placement placement = placement_;
    placement.plan.path = Path::kGeneral;
    placement.problem = block_problem(problem_, placement.plan.device, data.x.shape().columns, true);
    placement.problem.missing = data.missing();
    placement.problem.momentum = problem_.momentum;
    placement.problem.stop.tol = std::min(1.0, kFirstRungSlack * problem_.stop.tol);
    placement.general_slots = placement.float64_slots = 1;
    placement.traces_start = false;
    if (problem_.stop.tol == 0) placement.problem.stop.max_iter = 0;
    if (number == 0 && placement.init_of_first == Init::kNndsvd) placement.init_of_all = Init::kNndsvd;
    Matrix w(problem_.shape.rows, problem_.rank);
    if (data.terms.fixed_w) std::ranges::copy(data.terms.fixed_w->values(), w.data());
    bool has_converged = false;
    if (data.sum > 0) {
      Waves waves(placement, data);
      waves.take_over({restart});
      first_rung_ = &waves;
      const auto finished = waves.next(number, 1, nullptr, [&](const BatchProgress&) { tick(progress_); });
      first_rung_ = nullptr;
      has_converged = finished->records()[0].status == Status::kConverged;
      if (finished->records()[0].status != Status::kFailed) w = finished->factors(0)[kW];
    }
    restart = {};
    restart.image.restart = number;
    restart.climb = climb_above(0, std::move(w), has_converged);
  }

  /// In a close fit W's columns are often nearly parallel, and sweeps from nothing would never find the
  /// codes.
  [[nodiscard]] Codes exact_codes(const Matrix& w, const std::function<void()>& tick) const {
    const Matrix partners = best_partners(data_, w, kW, problem_.threads, tick);
    Codes codes(problem_.shape.columns * problem_.code_bytes());
    kernels::with_number(problem_.precision, [&]<class T>(T) {
      const Index width = problem_.code_bytes() / Index{sizeof(T)};
      for (Index first = 0; first < width; first += problem_.rank)
        partners.view().transposed().copy_to(reinterpret_cast<T*>(codes.data()) + first, width);
    });
    return codes;
  }

  void climb_rung(RunningRestart& restart, const Tick& tick) {
    Climb& climb = restart.climb;
    const bool is_top = climb.rung == top();
    kernels::StopRule rule = problem_.stop;
    rule.max_iter -= restart.record.iterations;
    rule.steady = std::max(data_.terms.steady, restart.refinement.steady);
    if (is_close() && !problem_.ties_entries(kH) && climb.passes == 0 && rule.max_iter > 1) {
      climb.codes = exact_codes(climb.basis.w, [&] { tick(progress_); });
      climb.passes = 1;
    }
    const bool is_slow = !kernels::is_least_squares(problem_.loss) || problem_.has_sparseness();
    const double least_gain = rule.tol / (is_slow ? kSlowness : 1) *
                              std::min(kMostGain, kGainPerSample * static_cast<double>(sizes_[climb.rung]) /
                                                      static_cast<double>(problem_.rank));
    blocks_->begin(subsample_for(climb.rung, restart.image.restart), std::exchange(climb.codes, {}));
    Passes passes(placement_, data_, *blocks_, climb, share_of(climb.rung), sums_tell_loss_);
    for (;; tick(progress_)) {
      const Index number = climb.passes + 1;
      const bool is_last = number >= rule.max_iter;
      // Under other losses, measuring costs about as much as the pass.
      const bool measures =
          kernels::is_least_squares(problem_.loss) || is_last || number <= 2 || number % 4 == 0;
      Passes::Outcome outcome = passes.run(measures);
      passes_ = &passes;
      note_progress(restart);
      if (!measures) continue;
      if (!kernels::is_least_squares(problem_.loss) && !climb.history.empty() &&
          outcome.misfit > climb.history.back().misfit) {
        // The codes cannot be put back, so the ladder goes on without momentum until it has made up the loss.
        climb.basis.streak = 0;
        outcome.is_kept = false;
      }
      const double misfit = outcome.is_kept || is_last ? outcome.misfit : climb.history.back().misfit;
      climb.history.push_back({number, misfit});
      const bool is_check = rule.last_check(number) == number;
      if (is_check && is_top && leaves_outliers_ && rule.tol > 0) {
        restart.refinement.steady = steady_part(passes.factors(false), misfit, data_, problem_.loss);
        rule.steady = std::max(data_.terms.steady, restart.refinement.steady);
      }
      if (is_check && !climb.is_from_ladder) restart.convergence.ends(number, misfit, rule);
      const bool has_converged =
          climb.is_from_ladder ? !(gain_per_pass(climb.history) >= least_gain * rule.falling_share(misfit))
                               : number >= kernels::kFirstCheck &&
                                     restart.convergence.status(number, rule) == Status::kConverged;
      const bool ends = is_last || !std::isfinite(misfit) || (has_converged && outcome.is_kept);
      if (is_top && (is_check || ends || number < kernels::kFirstCheck)) {
        restart.trace.push_back(
            {restart.record.iterations + number, misfit, earlier_seconds_ + watch_.seconds()});
        progress_.lowest_error = std::min(progress_.lowest_error, misfit);
      }
      if (!ends) continue;
      passes_ = nullptr;
      if (is_top) return finish(restart, passes, outcome, has_converged);
      passes.save(climb.basis);
      restart.convergence = {};
      climb = climb_above(climb.rung, std::move(climb.basis.w), has_converged);
      return tick(progress_);
    }
  }

  void finish(RunningRestart& restart, Passes& passes, Passes::Outcome outcome, bool has_converged) {
    restart.image.factors = passes.factors();
    if (outcome.error < kLeastErrorFromSums || data_.missing_entries ||
        (kernels::is_least_squares(problem_.loss) && !sums_tell_loss_)) {
      const Fit fit = measure_fit(restart.image.factors, data_, problem_.threads, problem_.loss);
      outcome.error = fit.error(), restart.trace.back().misfit = outcome.misfit = fit.misfit();
    }
    restart.record = {restart.image.restart,
                      outcome.error,
                      restart.record.iterations + restart.climb.passes,
                      !std::isfinite(outcome.misfit)
                          ? Status::kFailed
                          : (has_converged ? Status::kConverged : Status::kMaxIter),
                      dead_components(restart.image.factors),
                      outcome.misfit};
    restart.climb = {};
    restart.has_ended = true;
  }

  /// In passes over the whole data. Each of the last rungs usually takes a few.
  void note_progress(const RunningRestart& restart) {
    constexpr double kUsualPerRung = 3;
    const Climb& climb = restart.climb;
    progress_.work_done += share_of(climb.rung);
    if (climb.rung == top()) progress_.iteration = restart.record.iterations + climb.passes;
    if (climb.is_from_ladder)
      progress_.work_left = kUsualPerRung * static_cast<double>(top() - climb.rung) + 1;
    if (problem_.stop.tol == 0) progress_.work_left = problem_.stop.max_iter - progress_.iteration;
  }

  const Placement& placement_;
  const kernels::Problem& problem_;
  const kernels::ScaledData& data_;
  std::unique_ptr<SampleBlocks> blocks_;
  std::vector<Index> sizes_;
  Pilot pilot_;
  bool sums_tell_loss_;
  bool leaves_outliers_;
  std::vector<double> importance_;

  /// The first is the one that is running, if any is.
  std::deque<RunningRestart> restarts_;
  Waves* first_rung_ = nullptr;
  /// Once the rung that is running has codes.
  const Passes* passes_ = nullptr;
  BatchProgress progress_;
  Stopwatch watch_;
  double earlier_seconds_ = 0;
};

}  // namespace

std::vector<Index> rung_sizes(const kernels::Problem& problem) {
  constexpr Index kSamplesPerComponent = 16;
  // A first rung of this size costs next to nothing, however low the rank.
  constexpr Index kCheapCells = Index{1} << 19;
  // Samples that are tied together are copied all at once.
  constexpr double kMostCopiedCells = 1 << 27;
  const Shape shape = problem.shape;
  Index least = std::max(kSamplesPerComponent * problem.rank, kCheapCells / shape.rows);
  // Sparse samples must have at least an entry for each of W's.
  if (problem.nonzeros > 0)
    least = std::max(least, shape.rows * problem.rank / kernels::divide_up(problem.nonzeros, shape.columns));
  // A row of H has about the square of its 1-norm in entries that matter, and a subsample needs some of them.
  for (const double unit_l1 : problem.unit_l1[kH])
    least = std::max(
        least, static_cast<Index>(Shape{kSamplesPerComponent, shape.columns}.cells() / (unit_l1 * unit_l1)));
  std::vector sizes{shape.columns};
  while (sizes.front() / kRungRatio >= least) sizes.insert(sizes.begin(), sizes.front() / kRungRatio);
  if (sizes.size() == 1) sizes.insert(sizes.begin(), std::min(least, shape.columns));
  while (problem.ties_entries(kH) && sizes.size() > 2 &&
         Shape{shape.rows, sizes.end()[-2]}.cells() > kMostCopiedCells)
    sizes.erase(sizes.end() - 2);
  return sizes;
}

Climb climb_from(const kernels::Problem& problem, Matrix w) {
  return {std::ssize(rung_sizes(problem)) - 1, false, kernels::Basis::from(std::move(w), 0, problem)};
}

bool is_too_fine_for_float32(const kernels::ScaledData& data, const kernels::Problem& problem) {
  return data.terms.needs_float64 ||
         pilot_of(data, problem, rung_sizes(problem).front()).error < kFloat32Limit;
}

std::unique_ptr<Restarts> ladder_restarts(const Placement& placement, const kernels::ScaledData& data,
                                          std::unique_ptr<SampleBlocks> blocks) {
  return std::make_unique<Ladder>(placement, data, std::move(blocks));
}

Factors ladder_factors(const Placement& placement, const kernels::ScaledData& data, RunningRestart restart) {
  Climb& climb = restart.climb;
  const std::vector<Index> sizes = rung_sizes(placement.problem);
  if (climb.rung + 1 < std::ssize(sizes)) {
    const Factors& of_first_rung =
        restart.refinement.kept[kW].rows() > 0 ? restart.refinement.kept : restart.image.factors;
    const Matrix& w = climb.rung > 0 ? climb.basis.w : of_first_rung[kW];
    if (w.rows() == 0) return {};
    climb = climb_from(placement.problem, carried(w, placement.problem, sizes[climb.rung], sizes.back()));
  }
  climb.basis.previous = climb.basis.w;
  const auto blocks = sample_blocks(placement, data);
  blocks->begin({}, std::move(climb.codes));
  Passes passes(placement, data, *blocks, climb);
  passes.run(false);
  return passes.factors();
}

}  // namespace snmf
