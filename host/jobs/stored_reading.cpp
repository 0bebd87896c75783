#include "host/jobs/stored_reading.hpp"

#include "host/io/setting_scopes.hpp"
#include "host/jobs/settings/schema.hpp"

namespace snmf {
namespace {

template <class Value>
Value fact_of_reading(const Json& summary, const char* key, Value fallback) {
  const Json reading = summary.value("reading", Json());
  return reading.is_object() ? reading.value(key, fallback) : fallback;
}

}  // namespace

std::string format_read_by(const Json& summary) { return fact_of_reading(summary, "format", std::string()); }

Json as_it_was_read(Json config, const Json& summary, const std::string& format) {
  const std::string own_format = format_read_by(summary).empty() ? format : format_read_by(summary);
  const bool was_subset = fact_of_reading(summary, "is_subset", false);
  // A study's summary does not say whether it read images, nor does that of some of their pixels.
  const bool may_hold_images = summary.contains("image_shape") || config["job"] == "study" || was_subset;
  const Json& rules = rules_of("inspect");
  for (const char* key : kReadingKeys) {
    const bool applies = takes_setting({own_format, may_hold_images}, key) && takes_setting({format}, key);
    if (!applies || !config.contains(key)) config[key] = rules[key]["default"];
  }
  // In a table the lists count lines and fields, and elsewhere rows and columns.
  const bool do_lists_apply = format == "table" ? own_format == "table" : was_subset;
  if (do_lists_apply) return config;
  for (const char* key : {"keep_rows", "drop_rows", "keep_columns", "drop_columns"}) config[key] = nullptr;
  // Releases up to 0.2.0 wrote no "is_subset", and took every type of feature in single-cell counts.
  const bool is_released = !summary.empty() && fact_of_reading(summary, "is_subset", Json()).is_null();
  const auto may_have_types = [](const std::string& name) { return name == "10x folder" || name == "HDF5"; };
  if (is_released && may_have_types(own_format) && may_have_types(format)) config["keep_rows"] = "1:";
  return config;
}

}  // namespace snmf
