// The rules for settings. They give the flags, their help, the defaults, the checks and configs/schema.json.
//
// A job lists its settings as a JSON object. Each value is a rule in JSON Schema, or else short for one:
//   "seed": {}                      the shared rule of that name, with any changes such as {"default": 1}
//   "rank": {"like": "rank_value"}  another shared rule
//   "ranks": {"list_of": "size"}    one value, or a list of them, by a shared rule
//   "reading": {}                   all of kReadingKeys, or {"except": [...]}
// A setting without a default is required. Do not reorder settings: a result folder is matched to its
// job by comparing them in order.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "host/core/json.hpp"

namespace snmf {

/// The keys that say how an input is read.
inline constexpr std::array kReadingKeys{
    "variable",   "resize",        "color",      "image_order",  "skip_unreadable", "header",
    "row_labels", "label_columns", "skip_lines", "keep_columns", "drop_columns",    "keep_rows",
    "drop_rows",  "delimiter",     "decimal",    "totals",       "negative",        "encoding"};

extern const char* const kSharedRules;

/// The JSON Schema of all jobs, as in configs/schema.json.
const Json& whole_schema();

/// A job's rules by key, with references resolved. Throws InputError for an unknown job.
const Json& rules_of(const Json& job);

/// The keys of a job that name files.
std::vector<std::string> path_keys(const Json& job);

/// Throws InputError, with the nearest choice, unless `value` is one of `allowed`.
void check_choice(const std::string& name, const Json& value, const Json& allowed);

/// Whether a setting's rule admits a JSON type.
bool allows_type(const Json& rule, std::string_view type);

/// Converts command-line text to a value for the rule. Text that does not fit is kept, so that `checked` can
/// report it. A list is written 2,3 or [2,3], and 2:5 stands for 2,3,4,5.
Json value_from_text(const Json& rule, const std::string& text);

/// The config with every default filled in, in the schema's order, and a grid's values as lists. Throws
/// InputError at the first fault.
Json checked(const Json& config);

/// The numbers of a loss and of the penalties. A job's settings take them all as the group "model_terms".
inline constexpr std::array kModelKeys{"beta", "huber_delta", "l1_w", "l1_h", "l2_w", "l2_h", "unit_norm"};

}  // namespace snmf
