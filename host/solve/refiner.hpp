// Decides what a restart does once it has stopped. A stop may be a saddle, a poor local minimum, or only the
// limit of float32, so it is put to a few trials. Each depends on the data and on that restart alone.
#pragma once

#include <functional>

#include "host/solve/line_scales.hpp"
#include "host/solve/plan.hpp"
#include "host/solve/running_restart.hpp"

namespace snmf {

class Refiner {
 public:
  /// What it holds, besides the restarts and the device's memory.
  static double bytes(const kernels::Problem& problem);

  /// Both must outlive it.
  Refiner(const Placement& placement, const kernels::ScaledData& data) : placement_(placement), data_(data) {}

  [[nodiscard]] Precision precision_of(const RunningRestart& restart) const;
  [[nodiscard]] kernels::StopRule rule_for(const RunningRestart& restart) const;

  /// Takes the misfit at a check.
  bool stage_ends(RunningRestart& restart, double misfit) const;
  /// Keeps the stage's result if it is the best. The restart is then between stages, or has ended.
  void end_stage(RunningRestart& restart, const RestartRecord& record, kernels::Factors factors) const;
  /// Sets up the next stage, or ends the restart. `tick` is called in long work, and if it throws the restart
  /// is as it was.
  void choose_next_stage(RunningRestart& restart, const std::function<void()>& tick) const;

 private:
  [[nodiscard]] double misfit_to_beat(const RunningRestart& restart) const;
  [[nodiscard]] const LineScales& scales() const;
  [[nodiscard]] std::optional<kernels::Factors> start_of(Stage stage, const RunningRestart& restart,
                                                         const std::function<void()>& tick) const;

  const Placement& placement_;
  const kernels::ScaledData& data_;
  mutable std::optional<LineScales> scales_;
};

}  // namespace snmf
