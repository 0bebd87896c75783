// Restarts on the general path. A wave's restarts iterate together, are checked together, and can be paused.
#pragma once

#include <mutex>

#include "host/core/stopwatch.hpp"
#include "host/solve/entry_weights.hpp"
#include "host/solve/refiner.hpp"
#include "host/solve/restarts.hpp"
#include "host/solve/starts.hpp"

namespace snmf {

class Waves final : public Restarts {
 public:
  Waves(const Placement& placement, const kernels::ScaledData& data);

  std::unique_ptr<kernels::FinishedRestarts> next(Index first, Index most, const kernels::Factors* given,
                                                  const Tick& tick) override;
  std::deque<RunningRestart> in_progress() override;
  void take_over(std::deque<RunningRestart> begun) override { waiting_ = std::move(begun); }

  /// Takes over restarts whose first stage ran elsewhere. `next` returns them before it starts any other.
  void refine(const kernels::FinishedRestarts& finished, double seconds);
  [[nodiscard]] kernels::StopRule first_rule() const { return refiner_.rule_for({}); }
  [[nodiscard]] bool has_waiting() const { return !waiting_.empty(); }

 private:
  void fill_wave(Index most, const kernels::Factors* given);
  [[nodiscard]] std::vector<Index> next_group() const;
  [[nodiscard]] bool goes_on_as_it_is(const RunningRestart& restart) const;
  [[nodiscard]] Index slots_in(Precision precision) const;
  void open_in(Precision precision);
  Matrix times_data(kernels::Side side, const Matrix& b);
  void load(std::vector<Index> group);
  void run_group(const Tick& tick);
  void advance_toward(Index check);
  void retire_ended();
  [[nodiscard]] std::optional<double> work_left() const;

  const Placement& placement_;
  const kernels::ScaledData& data_;
  DeviceInput input_;
  Refiner refiner_;
  std::optional<NndsvdStarts> starts_;
  std::deque<RunningRestart> waiting_;
  Index slots_ = 0;
  std::unique_ptr<kernels::Run> run_;
  Precision precision_;
  std::mutex device_turn_;

  /// By restart, from `first_`.
  std::deque<RunningRestart> wave_;
  Index first_ = 0;
  /// The time of each before this wave, and the wave's own.
  std::vector<double> earlier_seconds_;
  Stopwatch watch_;
  /// Indices into `wave_` of the restarts on the device. All are at `iteration_` of their stages.
  std::vector<Index> running_;
  Index iteration_ = 0;
  BatchProgress progress_;
  /// Iterations summed over restarts, and their time.
  double work_ = 0;
  double work_seconds_ = 0;
};

}  // namespace snmf
