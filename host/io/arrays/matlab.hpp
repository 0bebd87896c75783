#pragma once

#include "host/io/arrays/array.hpp"

namespace snmf {

/// A real variable, dense or sparse, of a .mat file from version 4 to 7.3.
Input open_matlab(const std::filesystem::path& path, const std::optional<std::string>& variable);

}  // namespace snmf
