#pragma once

#include <string>
#include <vector>

#include "host/core/json.hpp"

namespace snmf {

/// How a result was made, in words fit for a paper.
struct Methods {
  std::string paragraph;
  std::vector<std::string> references;
};

/// From a result folder's config.json and summary.json.
Methods methods_of(const Json& config, const Json& summary);

/// A value for a reader: text without quotes, and numbers to six digits.
std::string plain(const Json& value);

/// A name from a file, with spaces for its underscores.
std::string spaced(std::string name);

}  // namespace snmf
