// Refinement: what a restart does once it has stopped. It may be at a saddle point, a poor local minimum, or
// the limit of float32, so a few further stages are tried. They depend only on the data and on that restart.
#pragma once

#include <functional>

#include "host/solve/line_scales.hpp"
#include "host/solve/plan.hpp"
#include "host/solve/replacement.hpp"
#include "host/solve/running_restart.hpp"

namespace snmf {

class Refiner {
 public:
  /// The memory that refinement needs, besides the restarts' own and the device's.
  static double bytes(const kernels::Problem& problem);
  /// What each restart of a wave adds to that, since threads make their starts at the same time.
  static double slot_bytes(const kernels::Problem& problem);

  /// `placement` and `data` must outlive the Refiner. Several threads may call `product` at once.
  Refiner(const Placement& placement, const kernels::ScaledData& data, DataProduct product)
      : placement_(placement), data_(data), product_(std::move(product)) {}

  [[nodiscard]] Precision precision_of(const RunningRestart& restart) const;
  [[nodiscard]] kernels::StopRule rule_for(const RunningRestart& restart) const;

  /// Records the misfit at a check, and returns whether the stage ends there. `factors` fetches them.
  bool stage_ends(RunningRestart& restart, double misfit,
                  const std::function<kernels::Factors()>& factors) const;
  /// Keeps the stage's result if it is the best. The restart is then between stages, or has ended.
  void end_stage(RunningRestart& restart, const RestartRecord& record, kernels::Factors factors) const;
  /// Sets up each one's next stage, or ends it. `tick` is called during long work; if it throws, the restarts
  /// are still consistent and can be saved.
  void choose_next_stages(std::span<RunningRestart* const> restarts, const std::function<void()>& tick) const;

 private:
  void choose_next_stage(RunningRestart& restart, const std::function<void()>& tick) const;
  [[nodiscard]] bool refines(const RunningRestart& restart) const;
  [[nodiscard]] Promise promise_for(const RunningRestart& restart) const;
  [[nodiscard]] bool wants_rescaling(const RunningRestart& restart) const;
  [[nodiscard]] double falling_share(double misfit, double steady) const;
  /// The part of the kept fit's misfit that can still fall.
  [[nodiscard]] double falling_misfit(const RunningRestart& restart) const;
  [[nodiscard]] bool is_close(const RunningRestart& restart) const;
  [[nodiscard]] bool is_mostly_outliers(const RunningRestart& restart) const;
  [[nodiscard]] double misfit_to_beat(const RunningRestart& restart) const;
  [[nodiscard]] const LineScales& scales() const;
  [[nodiscard]] std::optional<kernels::Factors> start_of(Stage stage, const RunningRestart& restart,
                                                         const std::function<void()>& tick) const;

  const Placement& placement_;
  const kernels::ScaledData& data_;
  DataProduct product_;
  mutable std::optional<LineScales> scales_;
};

}  // namespace snmf
