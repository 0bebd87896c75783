// Applies the user's choice of rows and columns to an input that is no table. A table's reader applies it
// itself, since what is left out there need not be numbers.
#pragma once

#include "host/io/input.hpp"

namespace snmf {

/// The indices of the chosen columns among `count`, whose labels may be absent. Records the others in
/// `reading`. Throws InputError if a list names one that is not there, or if none is left.
std::vector<Index> chosen_columns(const std::filesystem::path& path, const SideChoice& choice, Index count,
                                  const std::vector<std::string>& labels, Reading& reading);

/// Only the chosen rows and columns. Of several types of feature, only the genes are taken unless the choice
/// says which rows to keep. A sparse input stays sparse.
Input subset_of(const std::filesystem::path& path, Input whole, const Choices& choices,
                const Resources& resources);

}  // namespace snmf
