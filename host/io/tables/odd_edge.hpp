// Whether the numbers at a table's edge look like the rest. Labels and identifiers seldom do.
#pragma once

#include <string>
#include <vector>

#include "host/io/tables/sample.hpp"

namespace snmf {

/// A column or a row, with NaN for cells that hold no number.
using Numbers = std::vector<double>;

/// Where a column or row lies. The more usual labels are there, the less evidence it takes to suspect them.
enum class EdgePosition {
  /// Unnamed, or before a column of text.
  kMeantForLabels,
  /// A first line above labelled rows.
  kLikelyForLabels,
  /// Any other first line or first column.
  kFirst,
  /// Inside the header or the labels, or last.
  kUnusualForLabels
};

/// Whether chance is unlikely to explain how `edge` differs from the columns or rows of `rest`: by its order,
/// by even steps, or as whole numbers that are distinct, years, among fractions or out of scale.
bool is_odd(const Numbers& edge, const std::vector<Numbers>& rest, EdgePosition place);

/// Compares a column with the columns `rest`, from `first_record` on.
bool is_odd_column(const TableSample& sample, Index column, const std::vector<Index>& rest,
                   EdgePosition place, Index first_record = 0);
/// A row against the records from `first_record` up to `end_record`, in these columns.
bool is_odd_row(const TableSample& sample, const Numbers& row, const std::vector<Index>& columns,
                EdgePosition place, Index first_record, Index end_record);

bool are_whole(const Numbers& numbers);
/// The place value of the finest decimal digit in any of the numbers, such as 0.01. At most 1.
double rounding_unit(const Numbers& numbers);
bool are_years(const Numbers& numbers);
/// 0, 1, 2 or 1, 2, 3, and so on.
bool counts_up(const Numbers& numbers);
/// Whether they rise throughout, or fall.
bool is_in_order(const Numbers& numbers);

/// Whether `name`, such as "id" or "gene", usually heads a column of labels. Small IDs give no other sign.
bool names_labels(const std::string& name);
/// Such as "wavelength", "Time (s)" or "m/z": where each row was measured.
bool names_an_axis(const std::string& name);

/// Such as "7157, 672, 1956, 4609, ...", for a message.
std::string first_few(const Numbers& numbers);

}  // namespace snmf
