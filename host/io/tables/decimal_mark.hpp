#pragma once

#include "host/io/tables/rows.hpp"

namespace snmf {

/// Settles the decimal mark from every cell. "1.200" is 1.2 or 1200, and so is "1,200".
class DecimalMark {
 public:
  DecimalMark(const TableOptions& options, const TableLayout& layout);

  /// Throws InputError if the cell does not suit the mark.
  void see(const TableRows& rows, Index column);

  /// Absent if no number depends on it, or nothing speaks against a point. Throws InputError, naming the
  /// flag, if the table leaves it open.
  [[nodiscard]] std::optional<char> settled(const std::filesystem::path& path) const;

 private:
  [[nodiscard]] bool may_group_by_points() const;

  /// What a column has shown.
  struct Seen {
    /// Such as 300 and 1200.
    bool has_small_whole = false;
    bool has_large_whole = false;
    /// Such as 1.200.
    bool has_trailing_zero = false;
  };

  std::optional<char> mark_;
  std::optional<char> usual_;
  char delimiter_;
  std::vector<Seen> seen_;
  std::string doubtful_;
  Index doubtful_line_ = 0;
};

}  // namespace snmf
