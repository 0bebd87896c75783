#include "host/io/tables/records.hpp"
#include "host/core/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace snmf {
namespace {

constexpr std::size_t kMostFields = 5'000'000;
constexpr Index kMostLinesInAField = 100;

}  // namespace

std::string_view trimmed(std::string_view text) {
  for (std::size_t before = 0; before != text.size() && !text.empty();) {
    before = text.size();
    for (const std::string_view blank : {" ", "\t", "\u00a0"}) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

TableRecords::TableRecords(const std::filesystem::path& path, const std::string& encoding, char delimiter,
                           Index skipped_lines)
    : path_(path), lines_(path, kLongestLine, encoding), delimiter_(delimiter) {
  while (lines_.number() < skipped_lines && lines_.next()) {
  }
}

/// From after the opening quote to after the closing one.
void TableRecords::read_quoted(std::string_view& rest) {
  while (true) {
    const std::size_t quote = rest.find('"');
    text_ += rest.substr(0, quote);
    if (quote == std::string_view::npos) {
      const auto more = lines_.next();
      if (!more || lines_.number() > line_ + kMostLinesInAField || text_.size() > kLongestLine)
        refuse_line(path_, line_, "a quote is opened here and never closed");
      text_ += '\n';
      rest = *more;
      continue;
    }
    // R's write.table puts a backslash before a quote.
    const bool is_escaped =
        quote > 0 && rest[quote - 1] == '\\' && quote + 1 < rest.size() && rest[quote + 1] != delimiter_;
    rest.remove_prefix(quote + 1);
    if (!is_escaped && !rest.starts_with('"')) return;
    is_escaped ? text_.pop_back() : rest.remove_prefix(1);
    text_ += '"';
  }
}

bool TableRecords::next() {
  const auto line = lines_.next();
  if (!line) return false;
  std::string_view rest = *line;
  if (rest.find('\0') != std::string_view::npos)
    lines_.refuse(
        "this is binary data or UTF-16 without its mark, not a table of text; for the latter, use " +
        setting("encoding", "utf-16le"));
  line_ = lines_.number();
  is_comment_ = rest == "#" || rest.starts_with("# ") || rest.starts_with("##");
  text_.clear();
  ends_.clear();
  const auto divides = [&](char c) { return c == delimiter_ || (delimiter_ == ' ' && c == '\t'); };
  while (true) {
    while (rest.starts_with(' ') || (delimiter_ != '\t' && rest.starts_with('\t'))) rest.remove_prefix(1);
    if (delimiter_ == ' ' && rest.empty()) break;
    if (rest.starts_with('"') && !is_comment_) rest.remove_prefix(1), read_quoted(rest);
    const std::size_t length = std::ranges::find_if(rest, divides) - rest.begin();
    text_ += rest.substr(0, length);
    ends_.push_back(text_.size());
    if (ends_.size() > kMostFields)
      lines_.refuse(fmt::format(
          "it has more than the limit of {} fields; transpose the table, or save it as .npy", kMostFields));
    if (length == rest.size()) break;
    rest.remove_prefix(length + 1);
  }
  fields_.clear();
  std::size_t start = 0;
  for (const std::size_t end : ends_)
    fields_.push_back(trimmed(std::string_view(text_).substr(start, end - start))), start = end;
  return true;
}

}  // namespace snmf
