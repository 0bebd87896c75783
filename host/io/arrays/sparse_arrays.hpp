// A sparse matrix stored as a few arrays under SciPy's names, which AnnData and 10x also use.
#pragma once

#include "host/io/input.hpp"

namespace snmf {

/// Opens "data", "indices", "indptr", "row", "col", "coords" or "shape".
using ArrayOpener = std::function<Input(const std::string& name)>;

/// CSR, CSC, COO with the arrays "row" and "col", and COO with both as the two rows of "coords".
enum class SparseFormat { kByRows, kByColumns, kRowsAndColumns, kCoordinates };

/// From an array of two numbers.
Shape stored_shape(const std::filesystem::path& path, const Input& sizes);
Shape stored_shape(const std::filesystem::path& path, const std::vector<double>& sizes);

Input sparse_from_arrays(const std::filesystem::path& path, SparseFormat format, Shape shape,
                         ArrayOpener open);

}  // namespace snmf
