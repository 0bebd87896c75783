#pragma once

#include "host/io/arrays/array.hpp"

namespace snmf {

/// A dataset by its path in the file, or a sparse matrix by that of its group. The files of AnnData and 10x
/// give their counts, with genes as rows and cells as columns.
Input open_hdf5(const std::filesystem::path& path, const std::optional<std::string>& variable);

}  // namespace snmf
