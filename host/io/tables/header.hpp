// Where a table's data starts, and what names its columns.
#pragma once

#include "host/io/tables/sample.hpp"

namespace snmf {

struct TableHead {
  /// The first non-empty column, and one past the last.
  Index first_column = 0;
  Index end_column = 0;
  /// The sample's first record that is data.
  Index first_record = 0;
  /// The lines that gave the names. Any others above the data are titles.
  std::vector<Index> header_lines;
  /// One for each field, or none.
  std::vector<std::string> names;
};

/// Throws InputError, naming the flag, if a first line of numbers may be a header.
TableHead find_head(const std::filesystem::path& path, const TableOptions& options,
                    const TableSample& sample);

}  // namespace snmf
