// One image: how it is flattened into a vector, and how it is decoded from the bytes of its file.
#pragma once

#include <filesystem>
#include <vector>

#include "snmf/matrix.hpp"

namespace snmf {

/// How an image lies in a vector.
struct ImageLayout {
  /// Height and width.
  Shape shape;
  /// 1 for grey; 3 for red, green and blue.
  Index channels = 1;
  /// As NumPy flattens (height, width, channels). Otherwise as MATLAB does: column by column, and one channel
  /// after another.
  bool is_row_major = false;

  [[nodiscard]] Index size() const { return shape.rows * shape.columns * channels; }
  [[nodiscard]] Index place(Index y, Index x, Index channel) const {
    return is_row_major ? (y * shape.columns + x) * channels + channel
                        : y + (x + channel * shape.columns) * shape.rows;
  }
  bool operator==(const ImageLayout&) const = default;
};

/// The luma of ITU-R BT.601, which is also what a JPEG holds.
inline double luma(double red, double green, double blue) {
  return 0.299 * red + 0.587 * green + 0.114 * blue;
}

inline constexpr std::uintmax_t kMostImageBytes = std::uintmax_t{1} << 30;
inline constexpr const char* kImageFormats = "PGM, PPM, PNG, JPEG, BMP, TIFF or WebP";

struct ImageFile {
  /// For messages.
  std::filesystem::path name;
  std::string bytes;
};

struct Image {
  /// Height and width, upright.
  Shape shape;
  Index white = 255;
  /// Whether the file is in colour, even if it was decoded to grey.
  bool is_colour = false;
  /// Column by column, and one channel after another. Empty if only the header was read.
  std::vector<std::uint16_t> pixels = {};
};

enum class Decode { kHeader, kGrey, kRgb };

bool is_image_name(const std::filesystem::path& path);

/// Values are taken as stored, and transparency is shown on white. Throws InputError if it cannot be read.
Image decode_image(ImageFile file, Decode wanted);

/// Each pixel is the rounded mean of the area that it covers.
std::vector<std::uint16_t> resized(Image image, Shape shape);

}  // namespace snmf
