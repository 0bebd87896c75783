// A unit is a piece of a study's work that any thread of any process can do. It is serialised for MPI.
#pragma once

#include "host/methods/study/finding.hpp"
#include "host/methods/study/study.hpp"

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
  /// Each instance's serialised RestartTally. Empty if `done` is 0.
  std::vector<std::string> tallies;

  [[nodiscard]] Index restarts() const { return instances * (until - done); }
};

struct UnitResult {
  /// Holds the updated tallies, if the unit ran any restarts.
  Unit unit;
  std::vector<Finding> findings;
  double solve_seconds = 0;
  double analysis_seconds = 0;
};

/// Calls `is_cancelled` often, and throws Interrupted once it says so.
UnitResult run_unit(const Study& study, const StudyPlan& plan, Unit unit,
                    const std::function<bool()>& is_cancelled);

/// An instance's tally from those of its blocks, which `for_each_block` hands over in order.
std::string merged_tally(
    const std::function<void(const std::function<void(std::string_view)>&)>& for_each_block);

std::string encode(const Unit& unit);
std::string encode(const UnitResult& result);
Unit decode_unit(std::string_view bytes);
UnitResult decode_result(std::string_view bytes);

}  // namespace snmf
