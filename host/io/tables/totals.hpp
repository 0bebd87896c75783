// Finds the rows, or the columns, that sum up the others.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "snmf/matrix.hpp"

namespace snmf {

struct Total {
  /// The line or column number in the file, from 1.
  Index number = 0;
  std::string name;
  /// Such as "is the sum of those before it".
  std::string reason;
};

/// Sees each row once, in order, and keeps only running sums. Columns are given to it as if they were rows.
class TotalFinder {
 public:
  /// Only this many values of a row are looked at.
  static constexpr Index kMostValues = 48;

  explicit TotalFinder(bool are_rows) : are_rows_(are_rows) {}

  /// NaN marks a cell with no number. `name` is null if rows have no labels.
  void add(Index number, const std::string* name, const std::vector<double>& values);

  /// Subtotals above or below their groups, a first row that sums up the rest, and the summaries at the end.
  /// In order.
  [[nodiscard]] std::vector<Total> totals() const;

 private:
  struct Sum {
    double sum = 0;
    double count = 0;
    double least = HUGE_VAL;
    double most = -HUGE_VAL;
    double first = 0;
  };
  /// One for each of a row's values.
  struct Sums {
    std::vector<Sum> at;
    Index rows = 0;

    void add(const std::vector<double>& values);
    /// The probability that `values` match these sums (or means) by chance. Infinite if they do not match.
    [[nodiscard]] double chance_of(const std::vector<double>& values, bool are_means) const;
  };
  struct Row {
    Total total;
    std::vector<double> values;
    /// How many rows come before it, not counting subtotals.
    Index follows = 0;
  };

  /// Groups that each have their total above them, as in a pivot table.
  struct HeadedGroups {
    std::vector<Total> heads;
    Sums totals;
    double chance = 1;
    /// The candidate total that the rows after it have not yet added up to.
    Row open;
    Sums members;
    /// Rows seen since the last complete group.
    Index rows_left = 0;

    void add(const Row& row);
  };

  [[nodiscard]] std::vector<Total> summaries_at_the_end() const;

  bool are_rows_;
  Row first_;
  Sums all_;
  Sums after_first_;
  Sums since_subtotal_;
  std::vector<Total> subtotals_;
  HeadedGroups headed_;
  /// The last few rows. Only those that look like summaries have a `reason`.
  std::vector<Row> last_;
};

}  // namespace snmf
