// A study's store: each block's tally, each instance's finding, and the witnesses.
#pragma once

#include "host/methods/study/unit_source.hpp"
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

  /// Its number in the tables. Everything else here takes a cell by its place in the present grid.
  [[nodiscard]] Index number_of(Index cell) const { return numbers_.at(cell); }

  [[nodiscard]] Index block_size(Index cell) const override { return block_sizes_.at(cell); }
  Index restarts_in_block(Index cell, Index instance, Index block) override;
  Index restarts_judged(Index cell, Index instance) override;
  Index judged_directly(Index cell, Index instances) override;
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
  void add_later_columns();
  void forget_findings_unless_by(const RivalThresholds& rival);
  void number_cells(const Study& study, const std::vector<Json>& cell_settings);
  void keep_given_factors(const Study& study);
  void add(Finding finding);
  Index place_of(Index cell, Index instance, Index block);

  Store store_;
  Index restarts_;
  std::vector<Index> numbers_;
  std::vector<Index> block_sizes_;
};

/// A cell's settings, or with `as_lists` a grid, with what a study of 0.1.0 did for the keys that it lacks.
Json with_later_keys(Json settings, bool as_lists = false);

// NOLINTNEXTLINE(bugprone-exception-escape): the linter takes the move of a Json to throw
struct StoredInstance {
  Json settings;
  Device device = Device::kCpu;
  /// Those that its finding rests on. The tally is absent if there are none.
  Index restarts = 0;
  std::optional<RestartTally> tally;
  /// From the user's stacks.
  std::optional<Factors> given;
  /// The .npy files, by name, behind a `not_unique`.
  std::map<std::string, std::string> evidence;
};
/// Throws InputError if the study has no finding for it.
StoredInstance stored_instance(const std::filesystem::path& folder, Index cell, Index instance);

}  // namespace snmf
