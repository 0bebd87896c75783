// A study's store: each block's census, each instance's finding, and the witnesses.
#pragma once

#include "host/report/output_folder.hpp"
#include "host/store/store.hpp"
#include "host/study/unit.hpp"

namespace snmf {

class StudyStore {
 public:
  /// See Store for `should_stop`.
  StudyStore(OutputFolder& folder, const Study& study, Device device, std::function<bool()> should_stop);

  /// The kind that the study began on.
  Device device();

  /// As it was when the study began.
  [[nodiscard]] Index block_size(Index cell) const { return block_sizes_.at(cell); }
  /// How many restarts a block's census holds, and how many an instance's finding rests on; 0 for none.
  Index restarts_in_block(Index cell, Index instance, Index block);
  Index restarts_judged(Index cell, Index instance);
  std::string census(Index cell, Index instance, Index block);

  /// f(cell, instance, block, restarts)
  void for_each_block(const std::function<void(Index, Index, Index, Index)>& f);

  /// A unit is kept whole or not at all, and lasts from the next commit.
  void add(const UnitResult& result);
  void commit() { store_.commit(); }

  /// Summed over workers and runs.
  struct Seconds {
    double solve = 0;
    double analysis = 0;
  };
  Seconds seconds();

  static std::vector<std::string> finding_columns();
  /// The first `instances` of a cell.
  void for_each_finding(Index cell, Index instances, const std::function<void(const Json&)>& f);

 private:
  void forget_findings_unless_by(const RivalThresholds& rival);
  void add(const Finding& finding);

  Store store_;
  std::vector<Index> block_sizes_;
};

/// The .npy files, by name, behind an instance's `not_unique`. Throws InputError if it has none.
std::map<std::string, std::string> stored_evidence(const std::filesystem::path& folder, Index cell,
                                                   Index instance);

}  // namespace snmf
