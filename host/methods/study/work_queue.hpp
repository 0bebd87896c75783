// What a study has still to do, worked out from its store a unit at a time.
#pragma once

#include <optional>

#include "host/methods/study/study_log.hpp"

namespace snmf {

/// First come all restarts. An instance of one block is judged with them, and the others once all have ended.
class WorkQueue {
 public:
  /// `seats` is how many units run at once, in all processes.
  WorkQueue(const Study& study, const StudyPlan& plan, StudyLog& store, Index seats)
      : study_(study), plan_(plan), store_(store), seats_(seats) {}

  std::optional<Unit> next_restarts();
  std::optional<Unit> next_verdict();

  /// By cell: the restarts that need not run again.
  std::vector<Index> restarts_done();

 private:
  static constexpr Index kUnitsPerSeat = 4;
  struct Place {
    Index cell = 0;
    Index block = 0;
    Index instance = 0;
  };
  [[nodiscard]] Index wanted(const Place& place) const;
  Index done(const Place& place);
  void step(Place& place) const;

  const Study& study_;
  const StudyPlan& plan_;
  StudyLog& store_;
  Index seats_;
  Place solving_;
  Index judging_ = 0;
};

}  // namespace snmf
