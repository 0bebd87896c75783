// The table that has one answer for each vector: as components.csv, and as the console and the report show
// it.
#pragma once

#include <filesystem>

#include "snmf/verdict.hpp"

namespace snmf {

std::string components_csv(const std::vector<ComponentVerdict>& components);
/// The way back. Empty if the file is absent or has no answers.
std::vector<ComponentVerdict> read_components(const std::filesystem::path& file);

/// Those that were found again most often come first, and of equals the largest.
std::vector<Index> in_table_order(const std::vector<ComponentVerdict>& components);

/// Such as "moves, 23.7°".
std::string describe(const VectorVerdict& vector);

struct ComponentTable {
  std::vector<std::string> header;
  std::vector<std::vector<std::string>> rows;
  /// Whole sentences that say how to read it.
  std::vector<std::string> notes;
};
/// Of the verdict's `by_component`, with at most this many rows.
ComponentTable component_table(const Verdict& verdict, std::size_t most_rows);

}  // namespace snmf
