#include "host/engine/restart_loop.hpp"

#include <algorithm>

#include "host/core/blas.hpp"
#include "host/core/stopwatch.hpp"
#include "host/core/trace.hpp"
#include "host/engine/checkpoint.hpp"
#include "host/engine/split.hpp"
#include "host/solve/blocks/ladder.hpp"
#include "host/solve/recheck.hpp"
#include "host/solve/starts.hpp"
#include "host/uniqueness/restart_classifier.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

/// One thread writes a checkpoint while the others wait. So they come at most this often, and take a 200th of
/// the time. If a crash could then lose over a minute, they take up to a twentieth. Records that pile up
/// force one.
constexpr double kCheckpointSeconds = 2;
constexpr double kRunToSaveRatio = 200;
constexpr double kLongCheckpointSeconds = 60;
constexpr double kLeastRunToSaveRatio = 20;
constexpr std::size_t kMostHeldRecords = std::size_t{1} << 18;
/// A checkpoint's cost is foreseen from its size: at this rate, until one that is large enough has been
/// timed.
constexpr double kAssumedBytesPerSecond = 1e8;
constexpr std::size_t kLeastTimedBytes = std::size_t{16} << 20;

class RestartLoop {
 public:
  RestartLoop(const Placement& placement, const kernels::ScaledData& data, const Examined& examined,
              const Options& options, const Monitor& monitor, JobState& state, const Peers& peers)
      : placement_(placement),
        data_(data),
        examined_(examined),
        peers_(peers),
        options_(options),
        restart_bytes_(
            (placement.problem.suits_steps() ? 4 : 2) * sizeof(float) *
            Shape{placement.problem.shape.rows + placement.problem.shape.columns, placement.problem.rank}
                .cells()),
        monitor_(monitor),
        state_(state),
        total_(std::max(options.restarts, state.tally.restarts + std::ssize(state.in_progress))),
        earlier_restarts_(state.tally.restarts),
        earlier_seconds_(state.solve_seconds),
        classifier_(examined.data, examined.problem,
                    {gives_verdict(options, total_), options.polish, options.rival.loss,
                     placement.plan.path == Path::kFused}) {
    if (options.first_restart == 0 && state.tally.restarts == 0 && state.in_progress.empty() &&
        (placement.plan.path != Path::kBlocks || options.init == Init::kGiven)) {
      start_ = chosen_start(data, options, placement.problem);
    }
  }

  std::vector<RestartRecord> run() && {
    const Phase phase("solve");
    const SerialBlas serial;
    RestartTally& tally = state_.tally;
    begin_comparing();
    if (tally.restarts < total_) open_restarts(total_);
    if (restarts_) restarts_->take_over(std::exchange(state_.in_progress, {}));
    while (tally.restarts < total_) {
      const auto finished = next_restarts(options_.first_restart + tally.restarts, total_ - tally.restarts,
                                          start_ ? &*start_ : nullptr);
      const Stopwatch examining;
      in_phase("tally", [&] { classifier_.add(tally, *finished, 0, std::ssize(finished->records())); });
      state_.analysis_seconds += examining.seconds();
      other_seconds_ += examining.seconds();
      records_.insert(records_.end(), finished->records().begin(), finished->records().end());
      if (tally.restarts < total_) consult_monitor({});
    }
    if (!is_split_) restarts_.reset();
    if (tally.restarts > earlier_restarts_) save();
    if (state_.continues_best) continue_best();
    return std::move(records_);
  }

 private:
  /// As Restarts::next, in the user's terms.
  std::unique_ptr<kernels::FinishedRestarts> next_restarts(Index first, Index most, const Factors* given) {
    auto finished =
        restarts_->next(first, most, given, [&](const BatchProgress& batch) { consult_monitor(batch); });
    if (examined_.map.is_identity()) return finished;
    std::deque<RunningRestart> ended = ended_restarts(*finished);
    for (RunningRestart& restart : ended) {
      restart.image.factors = examined_.map.back(std::move(restart.image.factors));
      // The error that is reported is never weighted.
      if (examined_.problem.has_weights && restart.record.status != Status::kFailed)
        restart.record.relative_error =
            measure_fit(restart.image.factors, examined_.data, placement_.plan.threads).error();
    }
    return held_on_host(std::move(ended));
  }

  void open_restarts(Index count) {
    const Index workers = peers_.network != nullptr
                              ? std::reduce(peers_.runners.begin(), peers_.runners.end())
                              : std::ssize(placement_.all_backends());
    // A GPU's fused batches are short, so it would idle much of the time while each is analysed. A second
    // runner fills it while a batch's slowest restarts end.
    const bool overlaps = placement_.plan.device == Device::kCuda && placement_.plan.path == Path::kFused &&
                          count > placement_.plan.wave_size;
    is_split_ =
        placement_.plan.path == Path::kBlocks && count < workers && !placement_.problem.ties_entries(kH);
    if (is_split_ && peers_.network != nullptr) {
      send_choices(*peers_.network, placement_, data_, true);
      restarts_ = ladder_restarts(placement_, data_, split_blocks(placement_, data_, *peers_.network));
    } else {
      restarts_ = !is_split_ && (workers > 1 || overlaps)
                      ? spread_restarts(placement_, data_, peers_, overlaps ? 2 : 1)
                      : restarts_on(placement_, data_);
    }
  }

  /// One restart needs no second copy of its factors, and no polish, until there are more.
  void begin_comparing() {
    RestartTally& tally = state_.tally;
    const bool compares = gives_verdict(options_, total_);
    if (compares && !state_.is_compared && tally.best.status != Status::kFailed) {
      std::deque<RunningRestart> only(1);
      only[0].record = tally.best;
      only[0].image.factors = std::move(tally.best_factors);
      only[0].trace = std::move(tally.best_trace);
      tally = {};
      classifier_.add(tally, *held_on_host(std::move(only)), 0, 1);
    }
    state_.is_compared = compares || (state_.is_compared && tally.restarts > 0);
  }

  void continue_best() {
    RestartTally& tally = state_.tally;
    const RestartRecord before = tally.best;
    if (before.status != Status::kFailed && before.iterations < options_.max_iter &&
        (before.status != Status::kConverged || state_.has_lower_tol)) {
      Placement placement = placement_;
      if (placement.plan.path == Path::kFused) placement.plan.path = Path::kGeneral;
      placement.init_of_all = Init::kRandom;
      if (placement.plan.path == Path::kBlocks && earlier_restarts_ == total_) open_restarts(1);
      if (!is_split_) restarts_ = restarts_on(placement, data_);
      if (state_.continued.empty() || state_.continued.front().image.restart != before.restart)
        state_.continued = {
            continuation(placement, before, examined_.map.into(tally.best_factors), tally.best_trace)};
      restarts_->take_over(std::exchange(state_.continued, {}));
      saved_in_ = &state_.continued;
      const auto finished = next_restarts(before.restart, 1, nullptr);
      restarts_.reset();
      tally.continue_best(*finished);
      std::erase_if(records_, [&](const RestartRecord& record) { return record.restart == before.restart; });
      records_.insert(std::ranges::upper_bound(records_, before.restart, {}, &RestartRecord::restart),
                      tally.best);
    }
    state_.continues_best = state_.has_lower_tol = false;
    save();
  }

  [[nodiscard]] std::optional<double> seconds_left(const BatchProgress& batch) const {
    const auto done = static_cast<double>(state_.tally.restarts - earlier_restarts_);
    const auto left = static_cast<double>(total_ - state_.tally.restarts);
    if (!batch.work_left) return done > 0 ? std::optional(watch_.seconds() * left / done) : std::nullopt;
    const double begun =
        static_cast<double>(batch.size) * batch.work_done / (batch.work_done + *batch.work_left);
    return watch_.seconds() * (left - begun) / (done + begun);
  }

  void consult_monitor(const BatchProgress& batch) {
    const RestartRecord& best = state_.tally.best;
    const double lowest =
        std::min(batch.lowest_error, best.status == Status::kFailed ? HUGE_VAL : best.misfit);
    const bool goes_on =
        !monitor_.on_progress || monitor_.on_progress({state_.tally.restarts + batch.ended, total_,
                                                       batch.iteration, lowest, seconds_left(batch)});
    const bool stops = !goes_on || watch_.seconds() >= options_.time_limit.value_or(HUGE_VAL);
    if (stops || is_save_due(batch) || records_.size() >= kMostHeldRecords) save(stops);
    if (!goes_on) throw Interrupted();
    if (stops) throw TimeIsUp();
  }

  [[nodiscard]] bool is_save_due(const BatchProgress& batch) const {
    const double cost =
        std::max(last_save_seconds_, static_cast<double>(batch.size) * restart_bytes_ / bytes_per_second_);
    return watch_.seconds() - last_save_ >=
           std::max(std::clamp(kRunToSaveRatio * cost, kCheckpointSeconds, kLongCheckpointSeconds),
                    kLeastRunToSaveRatio * cost);
  }

  void save(bool stops = false) {
    state_.solve_seconds = earlier_seconds_ + watch_.seconds() - other_seconds_;
    const Phase phase("checkpoint");
    const Stopwatch saving;
    if (restarts_ && (stops || monitor_.on_checkpoint)) *saved_in_ = restarts_->in_progress();
    if (!monitor_.on_checkpoint) return;
    const std::string checkpoint =
        encode_checkpoint(state_, state_.tally.restarts == total_, placement_.plan.threads);
    if (!stops) saved_in_->clear();
    monitor_.on_checkpoint(checkpoint, records_);
    records_.clear();
    other_seconds_ += saving.seconds();
    last_save_ = watch_.seconds();
    last_save_seconds_ = saving.seconds();
    if (checkpoint.size() > kLeastTimedBytes)
      bytes_per_second_ = static_cast<double>(checkpoint.size()) / last_save_seconds_;
  }

  Stopwatch watch_;
  const Placement& placement_;
  const kernels::ScaledData& data_;
  const Examined& examined_;
  const Peers& peers_;
  const Options& options_;
  /// About what a restart under way adds to a checkpoint.
  double restart_bytes_;
  const Monitor& monitor_;
  JobState& state_;
  Index total_;
  Index earlier_restarts_;
  double earlier_seconds_;
  /// The part of `watch_`'s time that was not spent solving.
  double other_seconds_ = 0;
  double last_save_ = 0;
  double last_save_seconds_ = 0;
  double bytes_per_second_ = kAssumedBytesPerSecond;
  RestartClassifier classifier_;
  std::optional<Factors> start_;
  std::unique_ptr<Restarts> restarts_;
  /// Whether the workers share each restart's samples, and not the restarts.
  bool is_split_ = false;
  /// Where the restarts under way go in a checkpoint.
  std::deque<RunningRestart>* saved_in_ = &state_.in_progress;
  std::vector<RestartRecord> records_;
};

}  // namespace

std::vector<RestartRecord> run_restarts(const Placement& placement, const kernels::ScaledData& data,
                                        const Examined& examined, const Options& options,
                                        const Monitor& monitor, JobState& state, const Peers& peers) {
  return RestartLoop(placement, data, examined, options, monitor, state, peers).run();
}

}  // namespace snmf
