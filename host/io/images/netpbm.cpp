// Netpbm's grey and colour images: binary (P5, P6) and ASCII (P2, P3), 8 and 16 bits.
#include <fmt/format.h>

#include <cctype>
#include <limits>
#include <optional>
#include <sstream>

#include "host/io/images/decoders.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

struct NetpbmHeader : Raster {
  bool is_ascii = false;
  std::size_t data_start = 0;

  /// A double, so that no size in a header can overflow it.
  [[nodiscard]] double samples() const { return shape.cells() * static_cast<double>(channels); }
  [[nodiscard]] Index sample_bytes() const { return white > 255 ? 2 : 1; }
};

void skip_comment(std::istream& file) {
  while (file.peek() != '\n' && file.peek() != '\r' && file.peek() != EOF) file.get();
}

/// Returns false at the end of the file.
bool skip_blanks_and_comments(std::istream& file) {
  while (std::isspace(file.peek()) != 0 || file.peek() == '#') {
    if (file.get() == '#') skip_comment(file);
  }
  return file.peek() != EOF;
}

/// A number that ends at a blank, a comment or the end of the file.
std::optional<Index> read_number(std::istream& file) {
  constexpr int kMostDigits = 10;
  skip_blanks_and_comments(file);
  Index value = 0;
  int digits = 0;
  for (; std::isdigit(file.peek()) != 0 && digits < kMostDigits; ++digits)
    value = 10 * value + (file.get() - '0');
  const bool ends = std::isspace(file.peek()) != 0 || file.peek() == '#' || file.peek() == EOF;
  return digits > 0 && ends ? std::optional(value) : std::nullopt;
}

Index read_field(const fs::path& path, std::istream& file, const char* name, Index most) {
  const std::optional<Index> value = read_number(file);
  if (file.eof()) refuse_file(path, "is truncated within its header");
  if (!value || *value < 1 || *value > most)
    refuse_file(path, fmt::format("has no {} from 1 to {} in its header", name, most));
  return *value;
}

/// The format has exactly one blank before the pixels, so extra bytes make their start ambiguous. Two
/// harmless cases are accepted: a header whose lines end in CRLF, and a newline after the pixels.
void locate_binary_pixels(const ImageFile& file, std::istream& text, bool crlf_header, NetpbmHeader& header) {
  const double needed = header.samples() * static_cast<double>(header.sample_bytes());
  if (text.get() == '\r' && crlf_header && file.bytes[text.tellg()] == '\n') text.get();
  header.data_start = text.tellg();
  const double extra = static_cast<double>(file.bytes.size() - header.data_start) - needed;
  if (extra < 0) {
    refuse_file(file.name,
                fmt::format("is truncated: its {} x {} pixels take {:.0f} bytes, but it has {:.0f}",
                            header.shape.columns, header.shape.rows, needed, needed + extra));
  }
  if (extra == 0 || (extra == 1 && !crlf_header && file.bytes.back() == '\n')) return;
  refuse_file(file.name,
              fmt::format("has {:.0f} bytes more than its pixels take; it was damaged by a change of line "
                          "endings, or holds several images",
                          extra));
}

NetpbmHeader read_header(const ImageFile& file, std::istream& text) {
  const int kind = text.get() == 'P' ? text.get() : 0;
  if (kind != '2' && kind != '3' && kind != '5' && kind != '6')
    refuse_file(file.name, "is not a PGM or PPM image: it does not start with P2, P3, P5 or P6");
  const bool crlf_header = text.peek() == '\r';
  NetpbmHeader header;
  header.is_ascii = kind <= '3';
  header.channels = kind == '3' || kind == '6' ? 3 : 1;
  header.shape.columns = read_field(file.name, text, "width", std::numeric_limits<int>::max());
  header.shape.rows = read_field(file.name, text, "height", std::numeric_limits<int>::max());
  header.white = read_field(file.name, text, "maximum value", std::numeric_limits<std::uint16_t>::max());
  if (text.peek() == '#') skip_comment(text);
  if (text.eof()) refuse_file(file.name, "is truncated within its header");
  header.data_start = text.tellg();
  if (!header.is_ascii) {
    locate_binary_pixels(file, text, crlf_header, header);
  } else if (static_cast<double>(file.bytes.size() - header.data_start) < 2 * header.samples()) {
    refuse_file(file.name, fmt::format("is truncated: too short for {} x {} pixels", header.shape.columns,
                                       header.shape.rows));
  }
  return header;
}

std::vector<std::uint16_t> read_samples(const ImageFile& file, std::istream& text,
                                        const NetpbmHeader& header) {
  const auto* const bytes = reinterpret_cast<const unsigned char*>(file.bytes.data() + header.data_start);
  std::vector<std::uint16_t> samples(header.size());
  for (Index i = 0; i < header.size(); ++i) {
    const Index value = header.is_ascii
                            ? read_number(text).value_or(-1)
                            : (header.sample_bytes() == 1 ? bytes[i] : bytes[2 * i] << 8 | bytes[2 * i + 1]);
    if (value < 0 || value > header.white) {
      const std::string fault =
          value < 0 && text.eof() ? "is truncated" : fmt::format("has no value from 0 to {}", header.white);
      const auto [row, column] = std::div(i / header.channels, header.shape.columns);
      refuse_file(file.name, fmt::format("{} at row {}, column {}", fault, row + 1, column + 1));
    }
    samples[i] = static_cast<std::uint16_t>(value);
  }
  if (header.is_ascii && skip_blanks_and_comments(text))
    refuse_file(file.name,
                fmt::format("has more than its {} x {} pixels", header.shape.columns, header.shape.rows));
  return samples;
}

}  // namespace

Image decode_netpbm(ImageFile& file, Decode wanted) {
  std::istringstream text(file.bytes);
  const NetpbmHeader header = read_header(file, text);
  check_image_size(file, header.shape);
  return wanted == Decode::kHeader ? header.header()
                                   : header.image(read_samples(file, text, header).data(), wanted);
}

}  // namespace snmf
