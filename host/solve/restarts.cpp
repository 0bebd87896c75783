#include "host/solve/restarts.hpp"

#include <algorithm>

#include "host/core/stopwatch.hpp"
#include "host/solve/waves.hpp"

namespace snmf {
namespace {

using kernels::Factors;
using kernels::FinishedRestarts;

class FusedRestarts final : public Restarts {
 public:
  FusedRestarts(const Placement& placement, const kernels::ScaledData& data,
                std::deque<RunningRestart> in_progress)
      : placement_(placement),
        refining_(placement, data, std::move(in_progress)),
        matrix_(placement.backend->hold(data, placement.problem.threads)),
        batch_(std::max<Index>(kLeastBatch, placement.plan.wave_size / kFirstShare)) {}

  std::unique_ptr<FinishedRestarts> next(Index first, Index most, const Factors* given,
                                         const Tick& tick) override {
    const auto solve = [&](const kernels::Problem& problem, Index count) {
      return matrix_->solve(problem, first, std::min({count, most, placement_.plan.wave_size}),
                            first == 0 ? given : nullptr);
    };
    if (placement_.refines && first < kRefinedFusedRestarts) {
      if (!refining_.has_waiting()) {
        kernels::Problem first_stage = placement_.problem;
        first_stage.stop = refining_.first_rule();
        refining_.refine(
            *solve(first_stage, std::min(placement_.general_slots, kRefinedFusedRestarts - first)));
      }
      return refining_.next(first, most, nullptr, tick);
    }
    const Stopwatch watch;
    auto finished = solve(placement_.problem, batch_);
    if (watch.seconds() < kBatchSeconds / 2) batch_ = std::min(2 * batch_, placement_.plan.wave_size);
    return finished;
  }

  std::deque<RunningRestart> in_progress() override { return refining_.in_progress(); }

 private:
  /// Only this many restarts are refined, since refinement runs on the general path and costs many times as
  /// much as a fused restart. A larger job relies on its number of restarts to find the best fit.
  static constexpr Index kRefinedFusedRestarts = 256;
  /// A batch cannot be interrupted, so it starts small and grows until it takes about this long.
  static constexpr double kBatchSeconds = 1;
  static constexpr Index kFirstShare = 64;
  static constexpr Index kLeastBatch = 64;

  const Placement& placement_;
  Waves refining_;
  std::unique_ptr<kernels::Matrices> matrix_;
  Index batch_;
};

}  // namespace

std::unique_ptr<Restarts> restarts_on(const Placement& placement, const kernels::ScaledData& data,
                                      std::deque<RunningRestart> in_progress) {
  if (placement.plan.path == Path::kFused)
    return std::make_unique<FusedRestarts>(placement, data, std::move(in_progress));
  return std::make_unique<Waves>(placement, data, std::move(in_progress));
}

}  // namespace snmf
