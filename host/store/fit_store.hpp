// A factorization's store: its latest checkpoint, and every finished restart's record.
#pragma once

#include <optional>

#include "host/report/output_folder.hpp"
#include "host/store/store.hpp"
#include "snmf/factorize.hpp"

namespace snmf {

class FitStore {
 public:
  /// The folder changes only at the first `save`. See Store for `should_stop`.
  FitStore(OutputFolder& folder, std::function<bool()> should_stop)
      : folder_(folder), should_stop_(std::move(should_stop)) {}

  /// Empty if there is none.
  std::string checkpoint();
  Index finished();
  /// Both or neither are kept.
  void save(const std::string& checkpoint, std::span<const RestartRecord> finished);
  void for_each_record(const std::function<void(const RestartRecord&)>& f);

 private:
  Store& store();

  OutputFolder& folder_;
  std::function<bool()> should_stop_;
  std::optional<Store> store_;
};

}  // namespace snmf
