// The report's methods paragraph: how a result was made, in words fit for a paper.
#pragma once

#include <string>
#include <vector>

#include "host/core/json.hpp"

namespace snmf {

/// A result folder's config.json and summary.json, merged. The summary wins where both have a key, so the
/// config's `loss` is also kept as `objective`.
class ResultFacts {
 public:
  ResultFacts(const Json& config, const Json& summary);

  /// Null if the key is absent.
  [[nodiscard]] Json value(const std::string& key) const { return fields_.value(key, Json()); }
  [[nodiscard]] bool has(const std::string& key) const { return !value(key).is_null(); }
  [[nodiscard]] std::string text(const std::string& key) const;
  /// Replaces each {key} by its text.
  [[nodiscard]] std::string fill(std::string_view pattern) const;
  [[nodiscard]] const Json& all() const { return fields_; }

 private:
  Json fields_;
};

// Sentences that several jobs share.
/// The loss that a config's kernels take.
Loss working_loss_of(const Json& config);
/// Whether the loss that a config minimises is the relative error, so that either can stand for the other.
bool minimises_the_error(const Json& config);

/// What the model has beyond its loss and its sparseness.
std::string model_methods(const ResultFacts& facts);
/// How the samples were normalized. Empty if they were not.
std::string preparation_methods(const ResultFacts& facts);
std::string fit_methods(const ResultFacts& facts);
/// Completes "Uniqueness was assessed".
std::string uniqueness_methods(const ResultFacts& facts);

/// The works that a paragraph cites, as in "Hoyer 2004".
std::vector<std::string> references_in(const std::string& paragraph);

/// A value for a reader: text without quotes, and numbers to six digits.
std::string plain(const Json& value);

/// A name from a file, with spaces for its underscores.
std::string spaced(std::string name);

/// Capitalises the first letter.
std::string sentence(std::string text);

inline constexpr const char* kAssessedByRuns =
    "No theorem covers this model, so uniqueness was assessed by comparing the runs.";

}  // namespace snmf
