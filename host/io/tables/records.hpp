#pragma once

#include <vector>

#include "host/io/lines.hpp"

namespace snmf {

std::string_view trimmed(std::string_view text);

/// A table's lines as fields, without their quotes and the blanks around them. A quoted field may span lines.
class TableRecords {
 public:
  static constexpr std::size_t kLongestLine = std::size_t{64} << 20;

  /// A space stands for any run of blanks.
  TableRecords(const std::filesystem::path& path, const std::string& encoding, char delimiter,
               Index skipped_lines = 0);

  /// Returns false at the end.
  bool next();

  /// Valid until the next call of `next`.
  [[nodiscard]] const std::vector<std::string_view>& fields() const { return fields_; }
  /// Where the record starts.
  [[nodiscard]] Index line() const { return line_; }
  /// Whether the record starts with "# " or "##". It may still be a row with such a label.
  [[nodiscard]] bool is_comment() const { return is_comment_; }

 private:
  void read_quoted(std::string_view& rest);

  std::filesystem::path path_;
  Lines lines_;
  char delimiter_;
  std::string text_;
  std::vector<std::size_t> ends_;
  std::vector<std::string_view> fields_;
  Index line_ = 0;
  bool is_comment_ = false;
};

}  // namespace snmf
