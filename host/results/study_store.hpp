// A study's store: each block's tally, each instance's finding, and the witnesses.
#pragma once

#include "host/methods/study/work_queue.hpp"
#include "host/results/output_folder.hpp"
#include "host/results/store.hpp"

namespace snmf {

class StudyStore : public StudyLog {
 public:
  /// `cell_settings` has each cell's point of the grid, by which a stored cell is recognised.
  StudyStore(OutputFolder& folder, const Study& study, const std::vector<Json>& cell_settings, Device device,
             Store::OnWait on_wait);

  /// The kind of device that the study began on.
  Device device();

  [[nodiscard]] Index block_size(Index cell) const override { return block_sizes_.at(cell); }
  Index restarts_in_block(Index cell, Index instance, Index block) override;
  Index restarts_judged(Index cell, Index instance) override;
  std::string tally(Index cell, Index instance, Index block) override;
  void for_each_block(const std::function<void(Index, Index, Index, Index)>& f) override;
  void add(const UnitResult& result) override;
  void commit() override { store_.commit(); }
  void compact() { store_.compact(); }

  /// Summed over workers and runs.
  struct Seconds {
    double solve = 0;
    double analysis = 0;
  };
  Seconds seconds();

  static std::vector<std::string> finding_columns();
  /// Calls f on the findings of a cell's first `instances` instances, without their evidence.
  void for_each_finding(Index cell, Index instances, const std::function<void(const Finding&)>& f);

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
