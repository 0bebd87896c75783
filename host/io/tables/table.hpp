#pragma once

#include "host/io/input.hpp"

namespace snmf {

/// CSV, TSV or columns between blanks, gzipped or not. It is read through once here, and again when it is
/// loaded.
Input open_table(const std::filesystem::path& path, const TableOptions& options, Choices choices);

}  // namespace snmf
