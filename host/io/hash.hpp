// XXH3 with 128 bits, as 32 hex digits. These tell accidents apart, not forgeries.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "snmf/sparse.hpp"

namespace snmf {

std::string hash_of_bytes(std::string_view bytes);
std::string hash_of_file(const std::filesystem::path& path);

/// Of the shape and the values, whatever their type and layout. A sparse matrix's differs from its dense
/// form's.
std::string hash_of_matrix(const DataView& x);

}  // namespace snmf
