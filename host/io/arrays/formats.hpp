// One function to open each format of arrays. NumPy's .npy, which snmf also writes, is in npy.hpp.
#pragma once

#include <string_view>

#include "host/core/files.hpp"
#include "host/io/arrays/array.hpp"
#include "host/io/input.hpp"

namespace snmf {

/// One of the arrays of numpy.savez, or the sparse matrix of scipy.sparse.save_npz.
Input open_npz(const std::filesystem::path& path, const std::optional<std::string>& variable);

/// `variable` is the path of a dataset, or of a sparse matrix's group. AnnData and 10x files give their
/// counts, with genes as rows and cells as columns.
Input open_hdf5(const std::filesystem::path& path, const std::optional<std::string>& variable);

/// A real variable, dense or sparse, of a .mat file from version 4 to 7.3.
Input open_matlab(const std::filesystem::path& path, const std::optional<std::string>& variable);

/// `start` is the file's first bytes.
bool is_idx(std::string_view start);

/// The format of MNIST, gzipped or not.
Input open_idx(const std::filesystem::path& path);

/// Plain or gzipped. Real, integer and pattern entries, as an array or by coordinates, with any symmetry.
Input open_matrix_market(const std::filesystem::path& path);

/// The matrix must outlive the result.
Content matrix_market_content(const SparseMatrix& matrix);

/// What 10x Genomics' Cell Ranger writes: a MatrixMarket file, with its features and its barcodes.
bool is_ten_x_folder(const std::filesystem::path& folder);
Input open_ten_x_folder(const std::filesystem::path& folder);

}  // namespace snmf
