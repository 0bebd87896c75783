// A factorization's store: its latest checkpoint, and every finished restart's record.
#pragma once

#include <optional>

#include "host/results/output_folder.hpp"
#include "host/results/store.hpp"
#include "snmf/factorize.hpp"

namespace snmf {

class FitStore {
 public:
  /// The folder changes only at the first `save`.
  FitStore(OutputFolder& folder, Store::OnWait on_wait) : folder_(folder), on_wait_(std::move(on_wait)) {}

  /// Empty if there is none.
  std::string checkpoint();
  Index finished();
  /// Saves the checkpoint and the records in one transaction.
  void save(const std::string& checkpoint, std::span<const RestartRecord> finished);
  void for_each_record(const std::function<void(const RestartRecord&)>& f);
  void compact() { store().compact(); }

 private:
  Store& store();

  OutputFolder& folder_;
  Store::OnWait on_wait_;
  std::optional<Store> store_;
};

}  // namespace snmf
