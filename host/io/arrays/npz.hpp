#pragma once

#include "host/io/input.hpp"

namespace snmf {

/// One of the arrays of numpy.savez, or the sparse matrix of scipy.sparse.save_npz.
Input open_npz(const std::filesystem::path& path, const std::optional<std::string>& variable);

}  // namespace snmf
