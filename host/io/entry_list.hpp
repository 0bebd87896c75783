#pragma once

#include "host/io/input.hpp"

namespace snmf {

/// A table such as "user,item,rating" has a line for each entry of a matrix, and is not that matrix. If the
/// input looks like one, and the options do not say which columns are data, returns the words that say so.
std::optional<std::string> doubt_about_entry_list(const Input& input, const ReadOptions& options);

}  // namespace snmf
