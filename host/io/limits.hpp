// Size limits far beyond any real input. Each check throws InputError before anything is allocated.
#pragma once

#include <filesystem>

#include "snmf/matrix.hpp"

namespace snmf {

void check_lengths(const std::filesystem::path& path, Shape shape);

/// For a dense matrix: checks the lengths and the number of entries.
void check_claim(const std::filesystem::path& path, Shape shape);

/// Refuses a compression bomb.
void check_expansion(const std::filesystem::path& path, double packed_bytes, double unpacked_bytes);

}  // namespace snmf
