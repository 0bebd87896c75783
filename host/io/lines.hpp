#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "host/io/archive.hpp"
#include "snmf/matrix.hpp"

namespace snmf {

bool is_utf8(std::string_view text);

/// A text file's lines, gzipped or not, without their ends or a byte-order mark. They are turned into UTF-8
/// from the encoding that such a mark names, or else from the given one.
class Lines {
 public:
  /// A longer line is an InputError.
  Lines(std::filesystem::path path, std::size_t longest, const std::string& encoding = "utf-8");
  ~Lines();

  /// The next line, valid until the next call. Absent at the end of the file.
  std::optional<std::string_view> next();

  /// The latest line's number, counted from 1.
  [[nodiscard]] Index number() const { return number_; }

  /// Throws InputError with "PATH, line N: FAULT".
  [[noreturn]] void refuse(std::string_view fault) const;

 private:
  class Decoder;

  std::string read_chunk();
  bool append(const std::string& chunk);

  std::filesystem::path path_;
  std::size_t longest_;
  Unzipped file_;
  /// Null for UTF-8.
  std::unique_ptr<Decoder> decoder_;
  std::string buffer_;
  std::size_t start_ = 0;
  bool follows_return_ = false;
  Index number_ = 0;
};

/// Throws InputError with "PATH, line N: FAULT".
[[noreturn]] void refuse_line(const std::filesystem::path& path, Index line, std::string_view fault);

}  // namespace snmf
