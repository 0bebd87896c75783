#include "host/report/markup.hpp"

#include <fmt/format.h>
#include <unicode/utf8.h>

namespace snmf {
namespace {

/// XML or HTML forbids the others, even as references. `point` is negative for bytes that are not UTF-8.
bool is_allowed_in_markup(UChar32 point) {
  const bool is_control = point < 0x20 || (point >= 0x7f && point < 0xa0);
  return point == '\t' || point == '\n' || point == '\r' || (!is_control && U_IS_UNICODE_CHAR(point));
}

}  // namespace

std::string escaped(std::string_view text) {
  const auto* const bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  std::string result;
  for (std::size_t next = 0; next < text.size();) {
    const std::size_t start = next;
    UChar32 point = 0;
    U8_NEXT(bytes, next, text.size(), point);
    if (point == '\v' || point == '\f') {
      result += ' ';
    } else if (!is_allowed_in_markup(point)) {
      result += "\uFFFD";
    } else if (std::string_view("&<>\"'").find(text[start]) != std::string_view::npos) {
      result += fmt::format("&#{};", point);
    } else {
      result += text.substr(start, next - start);
    }
  }
  return result;
}

std::string data_url(std::string_view file) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string url = file.starts_with("\x89PNG") ? "data:image/png;base64," : "data:image/svg+xml;base64,";
  for (std::size_t start = 0; start < file.size(); start += 3) {
    const std::string_view bytes = file.substr(start, 3);
    unsigned bits = 0;
    for (std::size_t i = 0; i < bytes.size(); ++i)
      bits |= unsigned{static_cast<unsigned char>(bytes[i])} << (16 - 8 * i);
    for (std::size_t i = 0; i < 4; ++i) url += i <= bytes.size() ? kDigits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return url;
}

}  // namespace snmf
