// Runs the restarts of one matrix in their order, a batch at a time, on either path.
#pragma once

#include <deque>
#include <functional>

#include "host/solve/plan.hpp"
#include "host/solve/running_restart.hpp"

namespace snmf {

class Restarts {
 public:
  /// Called several times a second within a long batch. It may call `in_progress`, and may throw.
  using Tick = std::function<void(const BatchProgress&)>;

  virtual ~Restarts() = default;
  /// Runs from restart `first`: at least one, and at most `most`. `given`, if not null, is restart 0's start.
  virtual std::unique_ptr<kernels::FinishedRestarts> next(Index first, Index most,
                                                          const kernels::Factors* given,
                                                          const Tick& tick) = 0;
  /// The restarts that have begun and that `next` has not yet returned, in order.
  virtual std::deque<RunningRestart> in_progress() = 0;
  /// Goes on from what `in_progress` gave. They are the next restarts that `next` is asked for.
  virtual void take_over(std::deque<RunningRestart> begun) = 0;
};

/// On the placement's first device. The placement and the data must outlive it.
std::unique_ptr<Restarts> restarts_on(const Placement& placement, const kernels::ScaledData& data);

/// A restart that had ended, set up for `take_over` to go on with it. Not for the fused path.
RunningRestart continuation(const Placement& placement, const RestartRecord& record,
                            const kernels::Factors& factors, std::vector<TracePoint> trace);

/// Restarts below this number run on the general path, wholly or in part, and so can be saved under way.
Index resumable_until(const Placement& placement);

/// A copy of finished restarts that needs no device, and the way back.
std::deque<RunningRestart> ended_restarts(const kernels::FinishedRestarts& finished);
std::unique_ptr<kernels::FinishedRestarts> held_on_host(std::deque<RunningRestart> ended);

}  // namespace snmf
