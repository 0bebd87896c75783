// configs/schema.json is the one list of settings: it gives the flags, their help, the defaults and the
// checks.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "host/core/json.hpp"

namespace snmf {

/// The choice that the user most likely meant. There must be at least one.
std::string nearest(std::string_view typed, const std::vector<std::string>& choices);

std::vector<std::string> job_names();

/// A job's part of the schema, with references resolved. Throws InputError for an unknown job.
Json job_schema(const Json& job);

/// Whether a setting's rule admits a JSON type.
bool allows_type(const Json& rule, std::string_view type);

/// Text from the command line as a value for the rule. Text that does not fit is kept, for `checked` to name.
/// A list is written 2,3 or [2,3], and 2:5 stands for 2,3,4,5.
Json value_from_text(const Json& rule, const std::string& text);

/// The config with every default filled in, in the schema's order, and a grid's values as lists. Throws
/// InputError at the first fault.
Json checked(const Json& config);

}  // namespace snmf
