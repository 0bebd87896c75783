#include "host/report/montage.hpp"

#include <png.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace snmf {
namespace {

constexpr Index kGap = 4;
constexpr png_byte kGapGrey = 110;
/// Small images are enlarged by a whole factor, up to about this side for the whole picture.
constexpr Index kComfortableSide = 800;

std::string encode_png(const std::vector<png_byte>& pixels, Index width, Index height, bool in_colour) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = static_cast<png_uint_32>(width);
  image.height = static_cast<png_uint_32>(height);
  image.format = in_colour ? PNG_FORMAT_RGB : PNG_FORMAT_GRAY;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data(), 0, nullptr) == 0) {
    throw std::runtime_error(std::string("cannot encode the montage: ") + image.message);
  }
  bytes.resize(size);
  return bytes;
}

/// `strength` is from -1 to 1.
void paint(png_byte* pixel, double strength, bool is_signed) {
  constexpr std::array<double, 3> kPositive{0, 60, 120};
  constexpr std::array<double, 3> kNegative{213, 94, 0};
  const auto byte = [](double value) { return static_cast<png_byte>(std::lround(value)); };
  if (!is_signed) *pixel = byte(255 * std::max(strength, 0.0));
  for (int i = 0; is_signed && i < 3; ++i)
    pixel[i] = byte(std::lerp(255, (strength > 0 ? kPositive : kNegative).at(i), std::abs(strength)));
}

}  // namespace

std::string montage_png(const MatrixView& images, const ImageLayout& layout, const MontageStyle& style) {
  const Shape image_shape = layout.shape;
  const Index across =
      style.across > 0 ? style.across : static_cast<Index>(std::ceil(std::sqrt(images.columns())));
  const Index down = (images.columns() + across - 1) / across;
  const Index longer = std::max(image_shape.rows, image_shape.columns);
  const Index zoom = std::max<Index>(1, kComfortableSide / (across * longer));
  const Shape tile{image_shape.rows * zoom, image_shape.columns * zoom};
  const Index width = kGap + across * (tile.columns + kGap);
  const Index height = kGap + down * (tile.rows + kGap);
  const Index channels = style.is_signed ? 3 : layout.channels;

  std::vector<png_byte> pixels(width * height * channels, kGapGrey);
  for (Index k = 0; k < images.columns(); ++k) {
    const Matrix image(images.block(0, k, {images.rows(), 1}));
    const auto [least, most] = std::ranges::minmax(image.values());
    const double full = style.full > 0 ? style.full : std::max(most, style.is_signed ? -least : 0);
    const Index top = kGap + k / across * (tile.rows + kGap);
    const Index left = kGap + k % across * (tile.columns + kGap);
    for (Index y = 0; y < tile.rows; ++y) {
      for (Index x = 0; x < tile.columns; ++x) {
        for (Index channel = 0; channel < layout.channels; ++channel) {
          const double value = image(layout.place(y / zoom, x / zoom, channel), 0);
          const double strength = full > 0 ? std::clamp(value / full, -1.0, 1.0) : 0;
          const bool is_about_grey = style.is_signed && layout.channels > 1;
          paint(&pixels[((top + y) * width + left + x) * channels + channel],
                is_about_grey ? (1 + strength) / 2 : strength, style.is_signed && !is_about_grey);
        }
      }
    }
  }
  return encode_png(pixels, width, height, channels == 3);
}

}  // namespace snmf
