// The folder that 10x Genomics' Cell Ranger writes: a MatrixMarket file, with its features and its barcodes.
#pragma once

#include "host/io/input.hpp"

namespace snmf {

bool is_ten_x_folder(const std::filesystem::path& folder);
Input open_ten_x_folder(const std::filesystem::path& folder);

}  // namespace snmf
