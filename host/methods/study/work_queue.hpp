// What a study has still to do, worked out from its store a unit at a time.
#pragma once

#include <optional>

#include "host/methods/study/unit.hpp"

namespace snmf {

/// Where a study keeps its finished work, and learns what is left to do.
class StudyLog {
 public:
  virtual ~StudyLog() = default;

  /// Restarts per block, fixed when the study began.
  [[nodiscard]] virtual Index block_size(Index cell) const = 0;
  /// How many restarts a block's tally holds, or 0; and how many an instance's finding rests on, or -1 if it
  /// has none.
  virtual Index restarts_in_block(Index cell, Index instance, Index block) = 0;
  virtual Index restarts_judged(Index cell, Index instance) = 0;
  /// How many of a cell's first instances have a finding that rests on no restarts.
  virtual Index judged_directly(Index cell, Index instances) = 0;
  virtual std::string tally(Index cell, Index instance, Index block) = 0;
  /// f(cell, instance, block, restarts)
  virtual void for_each_block(const std::function<void(Index, Index, Index, Index)>& f) = 0;

  /// A unit's result is saved whole or not at all, and is durable after the next `commit`.
  virtual void add(const UnitResult& result) = 0;
  virtual void commit() = 0;
};

/// All restarts are run first. An instance with a single block is judged in the same unit, and the others
/// after every restart has finished.
class WorkQueue {
 public:
  /// `seats` is how many units run at once, in all processes.
  WorkQueue(const Study& study, const StudyPlan& plan, StudyLog& store, Index workers)
      : study_(study), plan_(plan), store_(store), workers_(workers) {}

  std::optional<Unit> next_restarts();
  std::optional<Unit> next_verdict();

  /// By cell: the work that need not be done again.
  std::vector<Index> work_done();

 private:
  static constexpr Index kUnitsPerWorker = 4;
  struct BlockCursor {
    Index cell = 0;
    Index block = 0;
    Index instance = 0;
  };
  [[nodiscard]] Index wanted(const BlockCursor& cursor) const;
  Index done(const BlockCursor& cursor);
  [[nodiscard]] Index most_instances(Index cell, Index restarts) const;
  void step(BlockCursor& cursor) const;

  const Study& study_;
  const StudyPlan& plan_;
  StudyLog& store_;
  Index workers_;
  BlockCursor solving_;
  Index judging_ = 0;
};

}  // namespace snmf
