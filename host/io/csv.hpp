// Writing and reading the CSV files of a result folder.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

namespace snmf {

/// Users' text as a field: quoted, with an apostrophe wherever a spreadsheet might see a formula start.
std::string csv_text(std::string_view text);

/// Without the apostrophes that csv_text may have put in.
std::string unguarded(std::string_view text);

using CsvRow = std::map<std::string, std::string>;
/// Calls `f` on each row until it returns false. Fields are keyed by column name, with csv_text's escaping
/// undone.
void read_csv(const std::filesystem::path& path, const std::function<bool(const CsvRow&)>& f);

/// NaN if the field is absent or no number.
double number_in(const CsvRow& row, const std::string& column);

}  // namespace snmf
