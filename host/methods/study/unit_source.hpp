// What a study has still to do, worked out from its store a unit at a time.
#pragma once

#include <map>
#include <optional>

#include "host/methods/study/block_merge.hpp"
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
/// after every restart has finished. Their blocks are merged by the workers, a span at a time.
class UnitSource {
 public:
  /// `workers` is how many there are in all processes.
  UnitSource(const Study& study, const StudyPlan& plan, StudyLog& store, Index workers)
      : study_(study), plan_(plan), store_(store), workers_(workers) {}

  std::optional<Unit> next_restarts();
  /// There may be more once `take_merged` has been called.
  std::optional<Unit> next_verdict();
  /// Takes back a unit that merged a span of blocks without judging.
  void take_merged(Unit unit);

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
  Unit next_span(Index cell, Index instance);
  [[nodiscard]] Index span_of(Index cell) const;

  const Study& study_;
  const StudyPlan& plan_;
  StudyLog& store_;
  Index workers_;
  BlockCursor solving_;
  /// The next instance to be judged, counted over all cells, and the first restart of its next span.
  Index judging_ = 0;
  Index next_span_ = 0;
  /// An instance whose spans are with the workers.
  struct Merging {
    MergedTally tally;
    /// The restarts that it covers, and the spans that have come back before their turn.
    Index restarts = 0;
    std::map<Index, std::string> early;
  };
  /// By cell and instance.
  std::map<std::pair<Index, Index>, Merging> merging_;
  std::deque<Unit> merged_;
};

}  // namespace snmf
