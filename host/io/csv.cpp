#include "host/io/csv.hpp"

#include <charconv>
#include <cmath>
#include <vector>

#include "host/core/files.hpp"

namespace snmf {
namespace {

bool needs_guard(std::string_view text) {
  return !text.empty() && std::string_view("=+-@' \t\r\n").find(text[0]) != std::string_view::npos;
}

/// A spreadsheet that splits the file at semicolons or tabs starts a cell after each, quotes or no quotes.
bool may_end_a_cell(char c) { return std::string_view(";\t\r\n").find(c) != std::string_view::npos; }

bool needs_inner_guard(std::string_view rest) {
  const std::size_t first = rest.find_first_not_of(" \"");
  return first != std::string_view::npos &&
         std::string_view("=+-@'").find(rest[first]) != std::string_view::npos;
}

/// The next record's fields, or none at the end of the file.
std::vector<std::string> next_record(std::streambuf& file) {
  if (file.sgetc() == EOF) return {};
  std::vector<std::string> fields(1);
  bool is_quoted = false;
  for (int c = file.sbumpc(); c != EOF && (is_quoted || c != '\n'); c = file.sbumpc()) {
    if (c == '"' && !(is_quoted && file.sgetc() == '"')) {
      is_quoted = !is_quoted;
    } else if (c == ',' && !is_quoted) {
      fields.emplace_back();
    } else if (c != '\r' || is_quoted) {
      fields.back() += static_cast<char>(c == '"' ? file.sbumpc() : c);
    }
  }
  return fields;
}

}  // namespace

std::string csv_text(std::string_view text) {
  std::string field = needs_guard(text) ? "\"'" : "\"";
  for (std::size_t i = 0; i < text.size(); ++i) {
    field.append(text[i] == '"' ? 2 : 1, text[i]);
    if (may_end_a_cell(text[i]) && needs_inner_guard(text.substr(i + 1))) field += '\'';
  }
  return field + '"';
}

std::string unguarded(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::string_view rest = text.substr(i + 1);
    const bool is_guard =
        text[i] == '\'' &&
        (i == 0 ? needs_guard(rest) : may_end_a_cell(text[i - 1]) && needs_inner_guard(rest));
    if (!is_guard) plain += text[i];
  }
  return plain;
}

void read_csv(const std::filesystem::path& path, const std::function<bool(const CsvRow&)>& f) {
  const std::ifstream file = open_file(path);
  const std::vector<std::string> names = next_record(*file.rdbuf());
  CsvRow row;
  for (auto fields = next_record(*file.rdbuf()); !fields.empty(); fields = next_record(*file.rdbuf())) {
    fields.resize(names.size());
    for (std::size_t i = 0; i < names.size(); ++i) row[names[i]] = unguarded(fields[i]);
    if (!f(row)) return;
  }
}

double number_in(const CsvRow& row, const std::string& column) {
  double value = std::nan("");
  if (const auto field = row.find(column); field != row.end()) {
    std::from_chars(field->second.data(), field->second.data() + field->second.size(), value);
  }
  return value;
}

}  // namespace snmf
