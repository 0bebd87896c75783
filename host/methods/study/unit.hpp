// A unit is a piece of a study's work that any thread of any process can do. It is serialised for MPI.
#pragma once

#include <deque>

#include "host/methods/study/finding.hpp"
#include "host/methods/study/study.hpp"
#include "host/uniqueness/restart_classifier.hpp"

namespace snmf {

/// Advances one block of restarts from `done` to `until` for consecutive instances, then judges them if
/// `judges`.
struct Unit {
  Index cell = 0;
  Index first_instance = 0;
  Index instances = 0;
  /// The number of the block's first restart.
  Index block = 0;
  Index done = 0;
  Index until = 0;
  bool judges = false;
  /// Each instance's serialised RestartTally. Empty if `done` is 0. If it `merges`, they are instead the
  /// tallies of one instance's consecutive blocks.
  std::vector<std::string> tallies;

  [[nodiscard]] Index restarts() const { return instances * (until - done); }
  [[nodiscard]] bool merges() const { return done > 0 && done == until; }
};

struct UnitResult {
  /// Holds the updated tallies, if the unit ran any restarts, or the merged one, if it is still to be judged.
  Unit unit;
  std::vector<Finding> findings;
  double solve_seconds = 0;
  /// Sorting, polishing and judging.
  double analysis_seconds = 0;
};

/// A unit under way. On the fused path it pauses whenever it needs restarts, so that one launch can serve
/// many. All else is the host's work.
class UnitRun {
 public:
  /// Called often. Once it returns true, Interrupted is thrown.
  using IsCancelled = std::function<bool()>;

  UnitRun(const Study& study, const StudyPlan& plan, Unit unit);

  [[nodiscard]] bool is_done() const { return is_done_; }
  /// How many restarts it is waiting for.
  [[nodiscard]] Index waiting_slots() const;
  UnitResult take_result() { return std::move(result_); }

  /// Does the host's work until the unit is done or waits for a device. General-path restarts run on
  /// `backend`.
  void advance(const kernels::Backend& backend, const IsCancelled& is_cancelled);
  /// Runs the restarts that these units are waiting for.
  static void serve(const kernels::Backend& backend, std::span<UnitRun* const> runs);
  /// Both in turn, to the end.
  void finish(const kernels::Backend& backend, const IsCancelled& is_cancelled);

 private:
  /// One of the unit's instances.
  struct Member {
    StudyInstance instance;
    kernels::ScaledData data;
    RestartTally tally = {};
    double earlier_iterations = 0;
    std::unique_ptr<RestartClassifier> classifier = nullptr;
  };

  void ask_for_restarts();
  [[nodiscard]] std::vector<Factors> starts_for(Index first_restart, Index count) const;
  Member& add_member(StudyInstance added);
  void sort_solved();
  void merge_blocks();
  void run_waves(Member& member, const IsCancelled& is_cancelled);
  void conclude(const IsCancelled& is_cancelled);

  const Study& study_;
  const Cell& cell_;
  Placement placement_;
  UnitResult result_;
  Unit& unit_ = result_.unit;
  /// The restarts of the block that have been asked for.
  Index asked_ = 0;
  bool is_done_ = false;
  std::deque<Member> members_;
  std::optional<kernels::FusedPart> wanted_part_;
  /// What came of it, until it is sorted.
  kernels::SolvedPart solved_;
  Index solved_restarts_ = 0;
};

std::string encode(const std::vector<Unit>& units);
std::string encode(const UnitResult& result);
std::vector<Unit> decode_units(std::string_view bytes);
UnitResult decode_result(std::string_view bytes);

}  // namespace snmf
