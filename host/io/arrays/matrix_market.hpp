// MatrixMarket files, plain or gzipped.
#pragma once

#include "host/core/files.hpp"
#include "host/io/input.hpp"

namespace snmf {

/// Real, integer and pattern entries, as an array or by coordinates, with any symmetry.
Input open_matrix_market(const std::filesystem::path& path);

/// The matrix must outlive it.
Content matrix_market_content(const SparseMatrix& matrix);

}  // namespace snmf
