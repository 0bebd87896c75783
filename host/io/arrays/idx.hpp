// The format of MNIST, gzipped or not.
#pragma once

#include <string_view>

#include "host/io/input.hpp"

namespace snmf {

/// By a file's first bytes.
bool is_idx(std::string_view start);

Input open_idx(const std::filesystem::path& path);

}  // namespace snmf
