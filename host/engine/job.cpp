#include "host/engine/job.hpp"

#include <algorithm>

#include "host/analysis/examiner.hpp"
#include "host/engine/blas.hpp"
#include "host/engine/checkpoint.hpp"
#include "host/engine/starts.hpp"
#include "host/engine/stopwatch.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

/// Checkpoints come at most this often, and take no more than a twentieth of the time, unless records pile
/// up.
constexpr double kCheckpointSeconds = 2;
constexpr double kRunToSaveRatio = 20;
constexpr std::size_t kMostHeldRecords = std::size_t{1} << 18;

class Job {
 public:
  Job(const Placement& placement, const kernels::ScaledData& data, const kernels::ScaledData& examined,
      const Options& options, const Monitor& monitor, JobState& state)
      : options_(options),
        monitor_(monitor),
        state_(state),
        total_(std::max(options.restarts, state.census.restarts + std::ssize(state.underway))),
        earlier_restarts_(state.census.restarts),
        earlier_seconds_(state.solve_seconds),
        examiner_(examined, placement.problem,
                  {options.verdict != Judge::kNever, options.polish, options.rival.loss}) {
    if (options.first_restart == 0 && state.census.restarts == 0 && state.underway.empty()) {
      start_ = chosen_start(data, options, placement.problem);
    }
    restarts_ = restarts_on(placement, data, std::move(state.underway));
  }

  std::vector<RestartRecord> run() && {
    const SerialBlas serial;
    Census& census = state_.census;
    while (census.restarts < total_) {
      const auto endings = restarts_->next(options_.first_restart + census.restarts, total_ - census.restarts,
                                           start_ ? &*start_ : nullptr,
                                           [&](const BatchProgress& batch) { consult_monitor(batch); });
      const Stopwatch examining;
      examiner_.add(census, *endings, 0, std::ssize(endings->records()));
      state_.analysis_seconds += examining.seconds();
      other_seconds_ += examining.seconds();
      records_.insert(records_.end(), endings->records().begin(), endings->records().end());
      if (census.restarts < total_) consult_monitor({});
    }
    if (census.restarts > earlier_restarts_) save();
    return std::move(records_);
  }

 private:
  [[nodiscard]] std::optional<double> seconds_left(const BatchProgress& batch) const {
    const auto done = static_cast<double>(state_.census.restarts - earlier_restarts_);
    const auto left = static_cast<double>(total_ - state_.census.restarts);
    if (!batch.work_left) return done > 0 ? std::optional(watch_.seconds() * left / done) : std::nullopt;
    const double begun =
        static_cast<double>(batch.size) * batch.work_done / (batch.work_done + *batch.work_left);
    return watch_.seconds() * (left - begun) / (done + begun);
  }

  void consult_monitor(const BatchProgress& batch) {
    const RestartRecord& best = state_.census.best;
    const double lowest =
        std::min(batch.lowest_error, best.status == Status::kFailed ? HUGE_VAL : best.misfit);
    const bool goes_on =
        !monitor_.on_progress || monitor_.on_progress({state_.census.restarts + batch.ended, total_,
                                                       batch.iteration, lowest, seconds_left(batch)});
    if (!goes_on || watch_.seconds() >= next_save_ || records_.size() >= kMostHeldRecords) save();
    if (!goes_on) throw Interrupted();
  }

  void save() {
    state_.solve_seconds = earlier_seconds_ + watch_.seconds() - other_seconds_;
    if (!monitor_.on_checkpoint) return;
    const Stopwatch saving;
    state_.underway = restarts_->underway();
    const std::string checkpoint = encode_checkpoint(state_);
    state_.underway.clear();
    monitor_.on_checkpoint(checkpoint, records_);
    records_.clear();
    other_seconds_ += saving.seconds();
    next_save_ = watch_.seconds() + std::max(kCheckpointSeconds, kRunToSaveRatio * saving.seconds());
  }

  Stopwatch watch_;
  const Options& options_;
  const Monitor& monitor_;
  JobState& state_;
  Index total_;
  Index earlier_restarts_;
  double earlier_seconds_;
  /// Of the watch's time, what was not spent solving.
  double other_seconds_ = 0;
  double next_save_ = kCheckpointSeconds;
  Examiner examiner_;
  std::optional<Factors> start_;
  std::unique_ptr<Restarts> restarts_;
  std::vector<RestartRecord> records_;
};

}  // namespace

std::vector<RestartRecord> run_job(const Placement& placement, const kernels::ScaledData& data,
                                   const kernels::ScaledData& examined, const Options& options,
                                   const Monitor& monitor, JobState& state) {
  return Job(placement, data, examined, options, monitor, state).run();
}

}  // namespace snmf
