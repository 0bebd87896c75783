// One image, from the bytes of its file.
#pragma once

#include <filesystem>
#include <vector>

#include "host/io/images/image_layout.hpp"

namespace snmf {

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
  /// As its file has it.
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
