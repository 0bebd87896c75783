#include "host/engine/restart_loop.hpp"

#include <algorithm>

#include "host/core/blas.hpp"
#include "host/core/stopwatch.hpp"
#include "host/engine/checkpoint.hpp"
#include "host/solve/starts.hpp"
#include "host/uniqueness/restart_classifier.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

/// Checkpoints come at most this often, and take no more than a twentieth of the time, unless records pile
/// up.
constexpr double kCheckpointSeconds = 2;
constexpr double kRunToSaveRatio = 20;
constexpr std::size_t kMostHeldRecords = std::size_t{1} << 18;
/// A checkpoint's cost is foreseen from its size: at this rate, until one that is large enough has been
/// timed.
constexpr double kAssumedBytesPerSecond = 1e8;
constexpr std::size_t kLeastTimedBytes = std::size_t{16} << 20;

class RestartLoop {
 public:
  RestartLoop(const Placement& placement, const kernels::ScaledData& data,
              const kernels::ScaledData& examined, const Options& options, const Monitor& monitor,
              JobState& state, const Peers& peers)
      : options_(options),
        restart_bytes_(
            2 * sizeof(float) *
            Shape{placement.problem.shape.rows + placement.problem.shape.columns, placement.problem.rank}
                .cells()),
        monitor_(monitor),
        state_(state),
        total_(std::max(options.restarts, state.tally.restarts + std::ssize(state.in_progress))),
        earlier_restarts_(state.tally.restarts),
        earlier_seconds_(state.solve_seconds),
        classifier_(examined, placement.problem,
                    {options.verdict != Judge::kNever, options.polish, options.rival.loss}) {
    if (options.first_restart == 0 && state.tally.restarts == 0 && state.in_progress.empty()) {
      start_ = chosen_start(data, options, placement.problem);
    }
    // A GPU's fused batches are short, so it would idle much of the time while each is analysed.
    const bool overlaps = placement.plan.device == Device::kCuda && placement.plan.path == Path::kFused &&
                          total_ > placement.plan.wave_size;
    restarts_ = peers.network != nullptr || !placement.others.empty() || overlaps
                    ? spread_restarts(placement, data, peers)
                    : restarts_on(placement, data);
    restarts_->take_over(std::move(state.in_progress));
  }

  std::vector<RestartRecord> run() && {
    const SerialBlas serial;
    RestartTally& tally = state_.tally;
    while (tally.restarts < total_) {
      const auto finished = restarts_->next(options_.first_restart + tally.restarts, total_ - tally.restarts,
                                            start_ ? &*start_ : nullptr,
                                            [&](const BatchProgress& batch) { consult_monitor(batch); });
      const Stopwatch examining;
      classifier_.add(tally, *finished, 0, std::ssize(finished->records()));
      state_.analysis_seconds += examining.seconds();
      other_seconds_ += examining.seconds();
      records_.insert(records_.end(), finished->records().begin(), finished->records().end());
      if (tally.restarts < total_) consult_monitor({});
    }
    if (tally.restarts > earlier_restarts_) save();
    return std::move(records_);
  }

 private:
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
    if (!goes_on || is_save_due(batch) || records_.size() >= kMostHeldRecords) save();
    if (!goes_on) throw Interrupted();
  }

  [[nodiscard]] bool is_save_due(const BatchProgress& batch) const {
    const double cost =
        std::max(last_save_seconds_, static_cast<double>(batch.size) * restart_bytes_ / bytes_per_second_);
    return watch_.seconds() - last_save_ >= std::max(kCheckpointSeconds, kRunToSaveRatio * cost);
  }

  void save() {
    state_.solve_seconds = earlier_seconds_ + watch_.seconds() - other_seconds_;
    if (!monitor_.on_checkpoint) return;
    const Stopwatch saving;
    state_.in_progress = restarts_->in_progress();
    const std::string checkpoint = encode_checkpoint(state_);
    state_.in_progress.clear();
    monitor_.on_checkpoint(checkpoint, records_);
    records_.clear();
    other_seconds_ += saving.seconds();
    last_save_ = watch_.seconds();
    last_save_seconds_ = saving.seconds();
    if (checkpoint.size() > kLeastTimedBytes)
      bytes_per_second_ = static_cast<double>(checkpoint.size()) / last_save_seconds_;
  }

  Stopwatch watch_;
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
  std::vector<RestartRecord> records_;
};

}  // namespace

std::vector<RestartRecord> run_restarts(const Placement& placement, const kernels::ScaledData& data,
                                        const kernels::ScaledData& examined, const Options& options,
                                        const Monitor& monitor, JobState& state, const Peers& peers) {
  return RestartLoop(placement, data, examined, options, monitor, state, peers).run();
}

}  // namespace snmf
