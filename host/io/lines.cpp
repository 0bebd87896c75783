#include "host/io/lines.hpp"

#include <fmt/format.h>
#include <unicode/ucnv.h>
#include <unicode/ustring.h>

#include <algorithm>
#include <array>
#include <utility>

#include "host/core/json.hpp"
#include "snmf/errors.hpp"

namespace snmf {

bool is_utf8(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  u_strFromUTF8(nullptr, 0, nullptr, text.data(), static_cast<std::int32_t>(text.size()), &status);
  return status != U_INVALID_CHAR_FOUND;
}

void refuse_line(const std::filesystem::path& path, Index line, std::string_view fault) {
  throw InputError(fmt::format("{}, line {}: {}", path.string(), line, fault));
}

class Lines::Decoder {
 public:
  explicit Decoder(const std::string& encoding)
      : from_(ucnv_open(encoding.c_str(), &status_)), to_(ucnv_open("utf-8", &status_)) {
    if (U_FAILURE(status_) != 0)
      throw InputError(fmt::format("encoding is {}; use a name such as windows-1252", brief(encoding)));
  }

  /// An empty chunk is the end.
  std::string decode(const std::string& chunk) {
    std::string text(4 * chunk.size() + 16, '\0');
    char* end = text.data();
    const char* source = chunk.data();
    ucnv_convertEx(to_.getAlias(), from_.getAlias(), &end, end + text.size(), &source, source + chunk.size(),
                   pivot_.begin(), &read_, &written_, pivot_.end(), 0, static_cast<UBool>(chunk.empty()),
                   &status_);
    text.resize(end - text.data());
    return text;
  }

 private:
  UErrorCode status_ = U_ZERO_ERROR;
  icu::LocalUConverterPointer from_;
  icu::LocalUConverterPointer to_;
  std::array<UChar, 1024> pivot_{};
  UChar* read_ = pivot_.begin();
  UChar* written_ = pivot_.begin();
};

Lines::Lines(std::filesystem::path path, std::size_t longest, const std::string& encoding)
    : path_(std::move(path)), longest_(longest), file_(path_) {
  const std::string first = read_chunk();
  UErrorCode status = U_ZERO_ERROR;
  std::int32_t mark = 0;
  const char* const marked =
      ucnv_detectUnicodeSignature(first.data(), static_cast<std::int32_t>(first.size()), &mark, &status);
  const std::string name = marked != nullptr ? marked : encoding;
  if (ucnv_compareNames(name.c_str(), "utf-8") != 0) decoder_ = std::make_unique<Decoder>(name);
  append(first.substr(mark));
}

Lines::~Lines() = default;

std::string Lines::read_chunk() {
  std::string chunk(std::size_t{1} << 16, '\0');
  chunk.resize(file_.read(chunk.data(), chunk.size()));
  return chunk;
}

/// Returns false if nothing more will come.
bool Lines::append(const std::string& chunk) {
  buffer_.erase(0, std::exchange(start_, 0));
  const std::size_t held = buffer_.size();
  buffer_ += decoder_ ? decoder_->decode(chunk) : chunk;
  return !chunk.empty() || buffer_.size() > held;
}

std::optional<std::string_view> Lines::next() {
  ++number_;
  if (start_ == buffer_.size()) append(read_chunk());
  if (std::exchange(follows_return_, false) && buffer_[start_] == '\n') ++start_;
  for (std::size_t length = 0;;) {
    const std::string_view rest = std::string_view(buffer_).substr(start_);
    length = std::find_if(rest.begin() + length, rest.end(), [](char c) { return c == '\n' || c == '\r'; }) -
             rest.begin();
    if (length > longest_) refuse(fmt::format("it is longer than the limit of {} bytes", longest_));
    if (length < rest.size()) {
      follows_return_ = rest[length] == '\r';
      start_ += length + 1;
      return rest.substr(0, length);
    }
    if (append(read_chunk())) continue;
    start_ = length;
    return length == 0 ? std::nullopt : std::optional<std::string_view>(buffer_);
  }
}

void Lines::refuse(std::string_view fault) const { refuse_line(path_, number_, fault); }

}  // namespace snmf
