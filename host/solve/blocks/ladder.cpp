#include "host/solve/blocks/ladder.hpp"

#include "host/core/stopwatch.hpp"
#include "host/solve/blocks/passes.hpp"
#include "host/solve/encoder.hpp"
#include "host/solve/recheck.hpp"
#include "host/solve/solution.hpp"
#include "host/solve/waves.hpp"

namespace snmf {
namespace {

constexpr Index kRungRatio = 4;
/// The first rung's own error matters little, so it stops a little sooner. Much sooner could be at a saddle
/// point.
constexpr double kFirstRungSlack = 2;
/// A rung ends when a pass gains less than `tol` times this much for each sample per component. So the
/// cheap rungs, whose passes cost next to nothing, do the slow part of the convergence.
constexpr double kGainPerSample = 1.0 / 4096;
constexpr double kMostGain = 0.25;
/// Under KL or at a fixed sparseness, it takes about this many passes to gain what a free fit does in one.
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

class Ladder final : public Restarts {
 public:
  Ladder(const Placement& placement, const kernels::ScaledData& data, std::unique_ptr<SampleBlocks> blocks)
      : placement_(placement),
        problem_(placement.problem),
        data_(data),
        blocks_(std::move(blocks)),
        passes_(problem_, data, *blocks_),
        sizes_(rung_sizes(problem_.shape, problem_.rank)) {}

  std::unique_ptr<kernels::FinishedRestarts> next(Index first, Index /*most*/, const Factors* given,
                                                  const Tick& tick) override {
    if (restarts_.empty()) {
      restarts_.emplace_back().image.restart = first;
      if (first == 0 && given != nullptr) restarts_.front().climb = climb_from(problem_, (*given)[kW]);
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
    if (has_codes_) all.front().climb.codes = blocks_->codes(false);
    return all;
  }

  void take_over(std::deque<RunningRestart> begun) override { restarts_ = std::move(begun); }

 private:
  [[nodiscard]] Index top() const { return std::ssize(sizes_) - 1; }

  Subsample subsample_for(Index rung, Index restart) {
    if (rung == top()) return {};
    if (importance_.empty() && problem_.stop.tol > 0) {
      blocks_->begin({}, {});
      importance_ = blocks_->unexplained(pilot_of(data_, problem_, sizes_.front()).directions);
    }
    return draw_subsample(problem_, importance_, sizes_[rung], restart);
  }

  /// On the general path, with its refinement. With a `tol` of 0 there is no ladder, and this only draws W.
  void fit_first_rung(RunningRestart& restart, const Tick& tick) {
    const Index number = restart.image.restart;
    const Subsample subsample = subsample_for(0, number);
    const GatheredSamples gathered(data_, subsample, 0, std::ssize(subsample.columns), problem_.precision);
    const kernels::ScaledData data = scale_data_by(gathered.view(), 0, problem_.threads);
    Placement placement = placement_;
    placement.plan.path = Path::kGeneral;
    placement.problem = block_problem(problem_, placement.plan.device, gathered.view().columns(), true);
    placement.problem.momentum = problem_.momentum;
    placement.problem.stop.tol = std::min(1.0, kFirstRungSlack * problem_.stop.tol);
    placement.general_slots = placement.float64_slots = 1;
    placement.traces_start = false;
    if (problem_.stop.tol == 0) placement.problem.stop.max_iter = 0;
    if (number == 0 && placement.init_of_first == Init::kNndsvd) placement.init_of_all = Init::kNndsvd;
    Matrix w(problem_.shape.rows, problem_.rank);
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
    restart.climb = problem_.stop.tol == 0 || placement_.is_close_in_blocks
                        ? climb_from(problem_, std::move(w))
                        : Climb{1, has_converged, kernels::Basis::from(std::move(w), kStreakOnNewRung)};
  }

  /// In a close fit W's columns are often nearly parallel, and sweeps from nothing would never find the
  /// codes.
  [[nodiscard]] Codes exact_codes(const Matrix& w, const std::function<void()>& tick) const {
    const Matrix partners = best_partners(data_, w, kW, problem_.threads, tick);
    Codes codes(problem_.shape.columns * problem_.code_bytes());
    const Index width = problem_.code_bytes() / Index{sizeof(double)};
    for (Index first = 0; first < width; first += problem_.rank)
      partners.view().transposed().copy_to(reinterpret_cast<double*>(codes.data()) + first, width);
    return codes;
  }

  void climb_rung(RunningRestart& restart, const Tick& tick) {
    Climb& climb = restart.climb;
    const bool is_top = climb.rung == top();
    kernels::StopRule rule = problem_.stop;
    rule.max_iter -= restart.record.iterations;
    rule.steady = data_.terms.steady;
    if (placement_.is_close_in_blocks && climb.passes == 0 && rule.max_iter > 1) {
      climb.codes = exact_codes(climb.basis.w, [&] { tick(progress_); });
      climb.passes = 1;
    }
    const bool is_slow = !kernels::is_least_squares(problem_.loss) || problem_.has_sparseness();
    const double least_gain = rule.tol / (is_slow ? kSlowness : 1) *
                              std::min(kMostGain, kGainPerSample * static_cast<double>(sizes_[climb.rung]) /
                                                      static_cast<double>(problem_.rank));
    blocks_->begin(subsample_for(climb.rung, restart.image.restart), std::exchange(climb.codes, {}));
    for (;; tick(progress_)) {
      const Index number = climb.passes + 1;
      const bool is_last = number >= rule.max_iter;
      // Under KL, measuring costs about as much as the pass.
      const bool measures =
          kernels::is_least_squares(problem_.loss) || is_last || number <= 2 || number % 4 == 0;
      Passes::Outcome outcome = passes_.run(climb, measures);
      has_codes_ = true;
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
      has_codes_ = false;
      if (is_top) return finish(restart, std::move(outcome), has_converged);
      restart.convergence = {};
      climb = {climb.rung + 1, has_converged,
               kernels::Basis::from(std::move(climb.basis.w), kStreakOnNewRung)};
      return tick(progress_);
    }
  }

  void finish(RunningRestart& restart, Passes::Outcome outcome, bool has_converged) {
    restart.image.factors = passes_.factors_with(std::move(outcome.w));
    if (outcome.error < kLeastErrorFromSums) {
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
    progress_.work_done += static_cast<double>(sizes_[climb.rung]) / static_cast<double>(sizes_.back());
    if (climb.rung == top()) progress_.iteration = restart.record.iterations + climb.passes;
    if (climb.is_from_ladder)
      progress_.work_left = kUsualPerRung * static_cast<double>(top() - climb.rung) + 1;
    if (problem_.stop.tol == 0) progress_.work_left = problem_.stop.max_iter - progress_.iteration;
  }

  const Placement& placement_;
  const kernels::Problem& problem_;
  const kernels::ScaledData& data_;
  std::unique_ptr<SampleBlocks> blocks_;
  Passes passes_;
  std::vector<Index> sizes_;
  std::vector<double> importance_;

  /// The first is the one that is running, if any is.
  std::deque<RunningRestart> restarts_;
  Waves* first_rung_ = nullptr;
  bool has_codes_ = false;
  BatchProgress progress_;
  Stopwatch watch_;
  double earlier_seconds_ = 0;
};

}  // namespace

std::vector<Index> rung_sizes(Shape shape, Index rank) {
  constexpr Index kSamplesPerComponent = 16;
  // A first rung of this size costs next to nothing, however low the rank.
  constexpr Index kCheapCells = Index{1} << 19;
  const Index least = std::max(kSamplesPerComponent * rank, kCheapCells / shape.rows);
  std::vector sizes{shape.columns};
  while (sizes.front() / kRungRatio >= least) sizes.insert(sizes.begin(), sizes.front() / kRungRatio);
  if (sizes.size() == 1) sizes.insert(sizes.begin(), std::min(least, shape.columns));
  return sizes;
}

Climb climb_from(const kernels::Problem& problem, Matrix w) {
  return {std::ssize(rung_sizes(problem.shape, problem.rank)) - 1, false,
          kernels::Basis::from(std::move(w), 0)};
}

bool is_too_exact_for_blocks(const kernels::ScaledData& data, const kernels::Problem& problem) {
  return pilot_of(data, problem, rung_sizes(problem.shape, problem.rank).front()).error < kLeastErrorFromSums;
}

std::unique_ptr<Restarts> ladder_restarts(const Placement& placement, const kernels::ScaledData& data,
                                          std::unique_ptr<SampleBlocks> blocks) {
  return std::make_unique<Ladder>(placement, data, std::move(blocks));
}

Factors ladder_factors(const Placement& placement, const kernels::ScaledData& data, RunningRestart restart) {
  Climb& climb = restart.climb;
  if (climb.rung + 1 < std::ssize(rung_sizes(placement.problem.shape, placement.problem.rank))) {
    const Factors& of_first_rung =
        restart.refinement.kept[kW].rows() > 0 ? restart.refinement.kept : restart.image.factors;
    const Matrix& w = climb.rung > 0 ? climb.basis.w : of_first_rung[kW];
    if (w.rows() == 0) return {};
    climb = climb_from(placement.problem, w);
  }
  climb.basis.previous = climb.basis.w;
  const auto blocks = sample_blocks(placement, data);
  blocks->begin({}, std::move(climb.codes));
  Passes passes(placement.problem, data, *blocks);
  return passes.factors_with(passes.run(climb, false).w);
}

}  // namespace snmf
