#include "host/solve/waves.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "host/core/stopwatch.hpp"
#include "host/core/trace.hpp"
#include "host/solve/byte_grids.hpp"
#include "host/solve/recheck.hpp"
#include "host/solve/solution.hpp"

namespace snmf {
namespace {

using kernels::FinishedRestarts;

/// How long the device runs between two ticks.
constexpr double kSliceSeconds = 0.2;

/// A guess at the iteration at which a restart will stop, from its check at `iteration`.
std::optional<double> expected_stop(const kernels::Convergence& convergence, Index iteration,
                                    const kernels::StopRule& rule) {
  const auto limit = static_cast<double>(rule.max_iter);
  if (rule.tol == 0) return limit;
  if (!std::isfinite(convergence.gain)) return std::nullopt;
  // On real data the gain falls about like t^-1.5.
  const auto now = static_cast<double>(iteration);
  const double excess = std::min(convergence.gain, 1.0) / rule.tol;
  const double if_late = now * std::pow(excess, 1 / 1.5);
  const double if_early = now * std::pow(excess * kernels::kPatience / now, 1 / 2.5);
  return std::min(std::max(if_late, if_early), limit);
}

}  // namespace

Waves::Waves(const Placement& placement, const kernels::ScaledData& data)
    : placement_(placement),
      data_(data),
      input_(device_input(placement.problem,
                          placement.general_backend().footprint(placement.problem).takes_steps
                              ? with_byte_grids(data, placement.problem.rank, placement.problem.threads)
                              : data)),
      refiner_(placement, data, std::bind_front(&Waves::times_data, this)),
      precision_(placement.problem.precision) {}

std::unique_ptr<FinishedRestarts> Waves::next(Index first, Index most, const Factors* given,
                                              const Tick& tick) {
  if (const Index wanted = std::min(most, placement_.general_slots); wanted > slots_)
    run_.reset(), slots_ = wanted;
  first_ = first;
  fill_wave(most, first == 0 ? given : nullptr);
  watch_ = {};
  earlier_seconds_.clear();
  for (const RunningRestart& restart : wave_)
    earlier_seconds_.push_back(restart.trace.empty() ? 0 : restart.trace.back().seconds);
  progress_ = {};
  progress_.size = std::ssize(wave_);
  progress_.ended = std::ranges::count_if(wave_, &RunningRestart::has_ended);
  while (progress_.ended < progress_.size) {
    std::vector<RunningRestart*> between_stages;
    for (RunningRestart& restart : wave_) {
      if (restart.refinement.is_between_stages) between_stages.push_back(&restart);
    }
    refiner_.choose_next_stages(between_stages, [&] {
      progress_.ended = std::ranges::count_if(wave_, &RunningRestart::has_ended);
      // A wave that has ended is returned, never saved.
      if (progress_.ended < progress_.size) tick(progress_);
    });
    progress_.ended = std::ranges::count_if(wave_, &RunningRestart::has_ended);
    for (std::vector<Index> group; !(group = next_group()).empty();) {
      load(std::move(group));
      run_group(tick);
    }
  }
  return held_on_host(std::exchange(wave_, {}));
}

std::deque<RunningRestart> Waves::in_progress() {
  std::deque<RunningRestart> all = wave_;
  for (Index slot = 0; slot < std::ssize(running_); ++slot) {
    kernels::SlotImage image = run_->snapshot(slot);
    RunningRestart& paused = all[image.restart - first_];
    paused.image = std::move(image);
    paused.iteration = iteration_;
  }
  all.insert(all.end(), waiting_.begin(), waiting_.end());
  return all;
}

void Waves::refine(const FinishedRestarts& finished, double seconds) {
  for (Index slot = 0; slot < std::ssize(finished.records()); ++slot) {
    const RestartRecord& record = finished.records()[slot];
    RunningRestart& restart = waiting_.emplace_back();
    restart.image.restart = record.restart;
    restart.trace.push_back({record.iterations, record.misfit, seconds});
    refiner_.end_stage(restart, record, finished.factors(slot));
  }
}

/// Waiting restarts come first. New ones start only when none is waiting.
void Waves::fill_wave(Index most, const Factors* given) {
  if (waiting_.empty()) {
    wave_.resize(std::min(most, slots_));
    for (Index i = 0; i < std::ssize(wave_); ++i) wave_[i].image.restart = first_ + i;
    if (given != nullptr) wave_.front().image.factors = *given;
    if (placement_.init_of_all != Init::kRandom && !starts_)
      starts_.emplace(data_, placement_.problem, placement_.init_of_all);
    for (Index i = 0; starts_ && i < std::ssize(wave_); ++i) wave_[i].image.factors = starts_->of(first_ + i);
  }
  for (Index unfinished = 0; !waiting_.empty() && unfinished < slots_; waiting_.pop_front()) {
    unfinished += waiting_.front().has_ended ? 0 : 1;
    wave_.push_back(std::move(waiting_.front()));
  }
}

/// The next restarts to run together: as many as fit that have the same precision and the same iteration.
std::vector<Index> Waves::next_group() const {
  const auto footing = [&](Index place) {
    return std::tuple(refiner_.precision_of(wave_[place]), wave_[place].iteration,
                      goes_on_as_it_is(wave_[place]));
  };
  std::vector<Index> group;
  for (Index place = 0; place < std::ssize(wave_); ++place) {
    if (wave_[place].has_ended || wave_[place].refinement.is_between_stages) continue;
    if (group.empty() || (footing(place) == footing(group.front()) &&
                          std::ssize(group) < slots_in(refiner_.precision_of(wave_[place])))) {
      group.push_back(place);
    }
  }
  return group;
}

/// A start for multiplicative updates may have its small entries raised, which would spoil a fit that is only
/// being continued.
bool Waves::goes_on_as_it_is(const RunningRestart& restart) const {
  return restart.iteration > 0 || (restart.refinement.stage == Stage::kContinued &&
                                   !kernels::is_least_squares(placement_.problem.loss));
}

Index Waves::slots_in(Precision precision) const {
  return precision == placement_.problem.precision ? slots_ : std::min(slots_, placement_.float64_slots);
}

void Waves::open_in(Precision precision) {
  if (run_ && precision == precision_) return;
  // The plan has memory for only one Run, so the old one is freed first.
  run_.reset();
  precision_ = precision;
  run_ = placement_.general_backend().open(
      precision == placement_.problem.precision ? input_.problem : in_float64(input_.problem), input_.data,
      slots_in(precision));
}

/// Between stages, when the device is idle. The host's threads can each take a small product, for a restart
/// of their own.
Matrix Waves::times_data(kernels::Side side, const Matrix& b) {
  constexpr double kLeastEntriesForACard = 1e7;
  if (placement_.general_backend().device() == Device::kCpu || placement_.problem.copies == 0 ||
      data_.missing_entries || data_.x.stored().shape().cells() < kLeastEntriesForACard)
    return data_product(data_, side, b, placement_.problem.threads);
  const std::lock_guard lock(device_turn_);
  open_in(placement_.problem.precision);
  return run_->data_product(side, b);
}

void Waves::load(std::vector<Index> group) {
  const Phase phase("start");
  open_in(refiner_.precision_of(wave_[group.front()]));
  running_ = std::move(group);
  iteration_ = wave_[running_.front()].iteration;
  if (goes_on_as_it_is(wave_[running_.front()])) {
    std::vector<kernels::SlotImage> images;
    for (const Index place : running_) images.push_back(std::exchange(wave_[place].image, {first_ + place}));
    return run_->restore(images);
  }
  const auto has_start = [&](Index place) { return wave_[place].image.factors[kW].columns() > 0; };
  std::stable_partition(running_.begin(), running_.end(), has_start);
  std::vector<Index> restarts;
  std::vector<Factors> starts;
  for (const Index place : running_) {
    restarts.push_back(first_ + place);
    if (has_start(place)) starts.push_back(std::exchange(wave_[place].image.factors, {}));
  }
  run_->start(restarts, starts);
}

void Waves::run_group(const Tick& tick) {
  while (!running_.empty()) {
    // All restarts share one schedule of checks, but each has its own iteration limit.
    Index check = INT64_MAX;
    for (const Index place : running_) {
      const kernels::StopRule rule = refiner_.rule_for(wave_[place]);
      check = std::min(check, rule.next_check(rule.last_check(iteration_)));
    }
    const auto doubled = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(iteration_ + 1)));
    const bool traces = placement_.traces_start && doubled < std::min(check, kernels::kFirstCheck) &&
                        std::ranges::any_of(running_, [&](Index place) {
                          return wave_[place].refinement.stage == Stage::kFirst;
                        });
    advance_toward(traces ? doubled : check);
    if (iteration_ == (traces ? doubled : check)) retire_ended();
    if (progress_.ended == progress_.size) break;
    progress_.work_left = work_left();
    tick(progress_);
  }
}

void Waves::advance_toward(Index check) {
  if (iteration_ == check) return;
  const auto slots = static_cast<double>(running_.size());
  const double affordable = work_ > 0 ? kSliceSeconds * work_ / (slots * work_seconds_) : 1;
  const auto count = static_cast<Index>(std::clamp(affordable, 1.0, static_cast<double>(check - iteration_)));
  const Stopwatch watch;
  in_phase(is_trial(wave_[running_.front()].refinement.stage) ? "advance_trials" : "advance",
           [&] { run_->advance(count); });
  work_seconds_ += watch.seconds();
  work_ += slots * static_cast<double>(count);
  progress_.work_done += slots * static_cast<double>(count);
  iteration_ += count;
  progress_.iteration = std::max(progress_.iteration, wave_[running_.front()].record.iterations + iteration_);
}

void Waves::retire_ended() {
  const Phase phase("check");
  std::vector<Index> slots;
  for (const kernels::SlotFit& fit : run_->slot_fits()) {
    RunningRestart& restart = wave_[fit.restart - first_];
    const bool is_first = restart.refinement.stage == Stage::kFirst;
    const bool is_check = refiner_.rule_for(restart).last_check(iteration_) == iteration_;
    const bool is_traced_start = placement_.traces_start && is_first && iteration_ < kernels::kFirstCheck &&
                                 std::has_single_bit(static_cast<std::uint64_t>(iteration_));
    if (!is_check && !is_traced_start) continue;
    progress_.lowest_error = std::min(progress_.lowest_error, fit.misfit);
    restart.trace.push_back({restart.record.iterations + iteration_,
                             is_first ? fit.misfit : std::min(fit.misfit, restart.record.misfit),
                             earlier_seconds_[fit.restart - first_] + watch_.seconds()});
    restart.iteration = iteration_;
    if (!is_check || !refiner_.stage_ends(restart, fit.misfit, [&] { return run_->factors(fit.slot); }))
      continue;
    Factors factors = run_->factors(fit.slot);
    RestartRecord record =
        restart.convergence.record(fit.restart, iteration_, fit.dead_components, refiner_.rule_for(restart));
    if (record.status != Status::kFailed) {
      // The device's error would count the typical values too.
      record.relative_error = placement_.problem.weighs_missing_entries()
                                  ? measure_fit(factors, data_, placement_.problem.threads).error()
                                  : fit.relative_error;
    }
    refiner_.end_stage(restart, record, std::move(factors));
    progress_.ended += restart.has_ended ? 1 : 0;
    slots.push_back(fit.slot);
    std::erase(running_, fit.restart - first_);
  }
  run_->retire(std::move(slots));
}

/// An estimate of the iterations left, summed over the running stages.
std::optional<double> Waves::work_left() const {
  double work = 0;
  for (const Index place : running_) {
    const kernels::StopRule rule = refiner_.rule_for(wave_[place]);
    const Index checked = rule.last_check(iteration_);
    const std::optional<double> stop = expected_stop(wave_[place].convergence, checked, rule);
    // Most trials end within a few checks.
    if (!stop && wave_[place].refinement.stage == Stage::kFirst) return std::nullopt;
    work += std::max(stop.value_or(0), static_cast<double>(rule.next_check(checked))) -
            static_cast<double>(iteration_);
  }
  return work;
}

}  // namespace snmf
