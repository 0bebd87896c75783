// A study's grid as a list of cells, and how one process runs it: its device, its workers, and each cell's
// share of memory.
#pragma once

#include <optional>

#include "host/engine/engine.hpp"
#include "kernels/backend.hpp"

namespace snmf {

struct Cell {
  Shape shape;
  /// Its path is never Path::kAuto.
  Options options;
  /// Absent if the study has an input.
  std::optional<kernels::Recipe> recipe;
  /// Of the input. Options::shrinkage is then chosen before any restart runs.
  Index missing = 0;
};

using GivenFactors = std::function<kernels::Factors(Index instance)>;

struct Study {
  /// In the order of the grid's keys, the last changing fastest.
  std::vector<Cell> cells;
  Index instances = 0;
  Index restarts = 0;
  double recovery_tolerance = 0;
  /// The user's matrix, which must outlive the study.
  std::optional<kernels::ScaledData> data;
  /// Whether one cell runs at a time, so that its seconds mean something.
  bool is_timed = false;
  /// The user's own planted factors, to which the recipes point.
  std::shared_ptr<const GivenFactors> given = nullptr;

  /// An instance's matrix with the cell's model. `planted` is empty if the study has an input.
  [[nodiscard]] kernels::ScaledData data_of(Index cell, const Matrix& planted) const;

  /// Progress is counted in restarts, or in instances if there are none.
  [[nodiscard]] const char* unit_of_work() const { return restarts > 0 ? "restarts" : "instances"; }
  [[nodiscard]] Index work_per_instance() const { return std::max<Index>(1, restarts); }
  [[nodiscard]] double all_work() const {
    return static_cast<double>(cells.size()) * Shape{instances, work_per_instance()}.cells();
  }
};

/// A launch takes up to this many times StudyPlan::launch_slots, if so much is waiting.
inline constexpr Index kMostFullLaunches = 4;
/// A unit of several instances has at most this many restarts in all. They keep a CPU's lanes full, and a GPU
/// is filled by many units.
inline constexpr Index kMostSharedSlots = 1024;
/// How many of a part's slots come to the host. A small part is sorted there sooner than a busy card would
/// sift it, and so needs no launch of its own.
/// `earlier` is how many restarts of the block come before it.
inline Index fetched_slots(Index instances, Index restarts, Index earlier = 0) {
  if (instances > 1 || restarts <= kMostSharedSlots) return instances * restarts;
  return std::max<Index>(0, kernels::kFirstRestarts - earlier);
}

struct StudyPlan {
  /// Threads for the host's work. Each has one unit at a time.
  int workers = 1;
  /// The CPU, or each GPU.
  std::vector<const kernels::Backend*> backends;
  /// By cell, for one worker.
  std::vector<Placement> placements;
  /// Peak memory and `threads`, for all workers together.
  Plan total;
  /// How many units this process holds. With GPUs, those are enough to fill each feeder's launch while
  /// another is analysed.
  int units_at_once = 1;
  /// How many fused restarts fill a GPU.
  Index launch_slots = 1;

  [[nodiscard]] bool has_feeders() const { return total.device == Device::kCuda; }
};

/// With two, one's launch fills the card while the other's slowest restarts end and its results are copied. A
/// timed study has one, so that no second is counted twice.
inline int feeders_per_card(const Study& study) { return study.is_timed ? 1 : 2; }

/// With a worker for each thread, or as many as memory and the work allow.
StudyPlan plan_on(const Study& study, const Choice& choice, const Resources& resources);

/// An instance's restarts are split into blocks of this size, each with its own tally. The size depends only
/// on the cell, so results do not depend on which worker runs what.
Index restarts_per_block(const Cell& cell);

/// How many instances, with this many restarts each, run as one batch.
Index instances_per_unit(const Placement& placement, Index restarts);

/// What one restart costs, relative to other cells'.
double restart_weight(const Cell& cell);

}  // namespace snmf
