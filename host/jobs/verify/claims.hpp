// A result folder as a set of claims: its files, and the keys of its summary. Whatever no check has vouched
// for is named as unchecked, so a new file or key can never pass in silence.
#pragma once

#include <fmt/format.h>

#include <set>

#include "host/checker/certificate.hpp"
#include "host/core/json.hpp"

namespace snmf {

/// Throws checker::Refusal, with this reason, unless the claim holds.
template <class... Arguments>
void require_claim(bool holds, fmt::format_string<Arguments...> reason, Arguments&&... arguments) {
  if (!holds) throw checker::Refusal(fmt::format(reason, std::forward<Arguments>(arguments)...));
}

class Claims {
 public:
  explicit Claims(std::filesystem::path folder);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  /// Both are empty for what `snmf witness` writes.
  [[nodiscard]] const Json& summary() const { return summary_; }
  [[nodiscard]] const Json& config() const { return config_; }

  [[nodiscard]] bool has(const std::string& file) const;
  [[nodiscard]] Matrix array(const std::string& file) const;
  /// From the files `prefix`W.npy and `prefix`H.npy, with `suffix` before the dot.
  [[nodiscard]] checker::Sides sides(const std::string& prefix, const std::string& suffix = "") const;

  /// The summary's value for a key such as "rank" or "witness.distance". Null if it has none.
  [[nodiscard]] Json stated(std::string key) const;
  /// Takes a file or a key off the list of what is unchecked.
  void vouch_for(const std::string& name) { vouched_.insert(name); }
  [[nodiscard]] bool vouches_for(const std::string& name) const { return vouched_.contains(name); }
  /// As `vouch_for`, for a file of which only `rest` stays unchecked.
  void vouch_for_part(const std::string& file, std::string rest) { rests_[file] = std::move(rest); }
  /// Requires that the summary states this value, if it has the key at all.
  void confirm(const std::string& key, const Json& value);
  void confirm_near(const std::string& key, double value, double tolerance);

  /// The files that differ from the hashes in the folder's manifest.
  [[nodiscard]] std::vector<std::string> edited_files() const;
  /// Whole lines on what was checked, and what was not.
  [[nodiscard]] std::string account() const;

 private:
  [[nodiscard]] std::vector<std::string> keys(bool are_vouched) const;
  [[nodiscard]] std::vector<std::string> files(bool are_vouched) const;

  std::filesystem::path folder_;
  Json summary_ = Json::object();
  Json config_ = Json::object();
  std::set<std::string> vouched_;
  std::map<std::string, std::string> rests_;
};

}  // namespace snmf
