// Finds the rows, or the columns, that sum up the others.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "snmf/matrix.hpp"

namespace snmf {

struct Total {
  /// Of its line or column in the file, from 1.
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

  /// NaN is no number. The name is absent if rows have none.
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
    /// That luck alone would make these values their sums, or their means. Infinite if they are not.
    [[nodiscard]] double chance_of(const std::vector<double>& values, bool are_means) const;
  };
  struct Row {
    Total total;
    std::vector<double> values;
    /// How many rows it follows, subtotals aside.
    Index follows = 0;
  };

  /// Groups that each have their total above them, as in a pivot table.
  struct HeadedGroups {
    std::vector<Total> heads;
    Sums totals;
    double chance = 1;
    /// The head whose members have not yet added up to it.
    Row open;
    Sums members;
    /// Since the last whole group.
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
  /// The latest few. Only a summary has a reason.
  std::vector<Row> last_;
};

}  // namespace snmf
