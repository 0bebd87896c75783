#pragma once

#include "host/methods/study/unit.hpp"

namespace snmf {

/// Where a study keeps its finished work, and learns what is left to do.
class StudyLog {
 public:
  virtual ~StudyLog() = default;

  /// As it was when the study began.
  [[nodiscard]] virtual Index block_size(Index cell) const = 0;
  /// How many restarts a block's tally holds, and how many an instance's finding rests on; 0 for none.
  virtual Index restarts_in_block(Index cell, Index instance, Index block) = 0;
  virtual Index restarts_judged(Index cell, Index instance) = 0;
  virtual std::string tally(Index cell, Index instance, Index block) = 0;
  /// f(cell, instance, block, restarts)
  virtual void for_each_block(const std::function<void(Index, Index, Index, Index)>& f) = 0;

  /// A unit is kept whole or not at all, and lasts from the next commit.
  virtual void add(const UnitResult& result) = 0;
  virtual void commit() = 0;
};

}  // namespace snmf
