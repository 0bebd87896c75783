#include "host/solve/restarts.hpp"

#include <algorithm>

#include "host/core/stopwatch.hpp"
#include "host/solve/blocks/ladder.hpp"
#include "host/solve/waves.hpp"

namespace snmf {
namespace {

using kernels::Factors;
using kernels::FinishedRestarts;

class HeldRestarts final : public FinishedRestarts {
 public:
  explicit HeldRestarts(std::deque<RunningRestart> ended)
      : ended_(std::move(ended)), records_(ended_.size()) {
    std::ranges::transform(ended_, records_.begin(), &RunningRestart::record);
  }

  [[nodiscard]] std::span<const RestartRecord> records() const override { return records_; }
  [[nodiscard]] Factors factors(Index slot) const override { return ended_[slot].image.factors; }
  [[nodiscard]] std::vector<TracePoint> trace(Index slot) const override { return ended_[slot].trace; }

 private:
  std::deque<RunningRestart> ended_;
  std::vector<RestartRecord> records_;
};

class FusedRestarts final : public Restarts {
 public:
  FusedRestarts(const Placement& placement, const kernels::ScaledData& data)
      : placement_(placement),
        refining_(placement, data),
        matrix_(placement.backend->hold(data, placement.problem.threads)),
        batch_(placement.plan.device == Device::kCuda
                   ? placement.plan.wave_size
                   : std::max<Index>(kLeastBatch, placement.plan.wave_size / kFirstShare)) {
    if (placement.init_of_all != Init::kRandom)
      starts_.emplace(data, placement.problem, placement.init_of_all);
  }

  std::unique_ptr<FinishedRestarts> next(Index first, Index most, const Factors* given,
                                         const Tick& tick) override {
    const auto solve = [&](const kernels::Problem& problem, Index count) {
      count = std::min({count, most, placement_.plan.wave_size});
      std::vector<Factors> starts;
      if (first == 0 && given != nullptr) starts = {*given};
      if (starts_) starts_->append(first, count, starts);
      return matrix_->solve(problem, first, count, starts);
    };
    // A job that began on the general path may have later restarts under way.
    if (first < resumable_until(placement_) || refining_.has_waiting()) {
      if (!refining_.has_waiting()) {
        kernels::Problem first_stage = placement_.problem;
        first_stage.stop = refining_.first_rule();
        const Stopwatch watch;
        const auto finished =
            solve(first_stage, std::min(placement_.general_slots, kRefinedSmallRestarts - first));
        refining_.refine(*finished, watch.seconds());
      }
      return refining_.next(first, most, nullptr, tick);
    }
    const Stopwatch watch;
    auto finished = solve(placement_.problem, batch_);
    if (watch.seconds() < kBatchSeconds / 2) batch_ = std::min(2 * batch_, placement_.plan.wave_size);
    return finished;
  }

  std::deque<RunningRestart> in_progress() override { return refining_.in_progress(); }
  void take_over(std::deque<RunningRestart> begun) override { refining_.take_over(std::move(begun)); }

 private:
  /// A batch cannot be interrupted, so it starts small and grows until it takes about this long.
  /// A GPU's batches are full from the first, since there a narrow one takes about as long.
  static constexpr double kBatchSeconds = 1;
  static constexpr Index kFirstShare = 64;
  static constexpr Index kLeastBatch = 64;

  const Placement& placement_;
  Waves refining_;
  std::unique_ptr<kernels::Matrices> matrix_;
  Index batch_;
  std::optional<NndsvdStarts> starts_;
};

}  // namespace

std::unique_ptr<Restarts> restarts_on(const Placement& placement, const kernels::ScaledData& data) {
  if (placement.plan.path == Path::kFused) return std::make_unique<FusedRestarts>(placement, data);
  if (placement.plan.path == Path::kBlocks)
    return ladder_restarts(placement, data, sample_blocks(placement, data));
  return std::make_unique<Waves>(placement, data);
}

RunningRestart continuation(const Placement& placement, const RestartRecord& record, const Factors& factors,
                            std::vector<TracePoint> trace) {
  RunningRestart restart;
  restart.image.restart = record.restart;
  restart.record = record;
  restart.trace = std::move(trace);
  if (placement.plan.path == Path::kBlocks) {
    restart.climb = climb_from(placement.problem, factors[kW]);
  } else {
    restart.refinement.stage = Stage::kContinued;
    restart.image.factors = restart.refinement.kept = factors;
  }
  return restart;
}

Index resumable_until(const Placement& placement) {
  if (placement.plan.path != Path::kFused) return INT64_MAX;
  return placement.refines ? kRefinedSmallRestarts : 0;
}

std::deque<RunningRestart> ended_restarts(const FinishedRestarts& finished) {
  std::deque<RunningRestart> ended;
  for (Index slot = 0; slot < std::ssize(finished.records()); ++slot) {
    RunningRestart& restart = ended.emplace_back();
    restart.has_ended = true;
    restart.record = finished.records()[slot];
    restart.image.restart = restart.record.restart;
    restart.image.factors = finished.factors(slot);
    restart.trace = finished.trace(slot);
  }
  return ended;
}

std::unique_ptr<FinishedRestarts> held_on_host(std::deque<RunningRestart> ended) {
  return std::make_unique<HeldRestarts>(std::move(ended));
}

}  // namespace snmf
