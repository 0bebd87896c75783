#include "host/io/images/image.hpp"

#include <fmt/format.h>
#include <libexif/exif-data.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string>

#include "host/io/images/decoders.hpp"
#include "host/io/limits.hpp"

namespace snmf {
namespace {

/// Resamples each column to `length` by area, and transposes. Results are means times the old length, so
/// integers stay exact.
Matrix resampled_and_turned(const MatrixView& x, Index length) {
  Matrix result(x.columns(), length);
  for (Index i = 0; i < length; ++i) {
    const Index start = i * x.rows();
    const Index end = start + x.rows();
    for (Index source = start / length; source * length < end; ++source) {
      const auto overlap =
          static_cast<double>(std::min(end, (source + 1) * length) - std::max(start, source * length));
      for (Index j = 0; j < x.columns(); ++j) result(j, i) += overlap * x(source, j);
    }
  }
  return result;
}

}  // namespace

Orientation Orientation::in_exif(std::string_view exif) {
  if (exif.empty()) return {};
  // Some programs keep JPEG's prefix in other formats too.
  const std::string prefix("Exif\0\0", 6);
  const std::string bytes = (exif.starts_with(prefix) ? "" : prefix) + std::string(exif);
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(bytes.data()),
                              static_cast<unsigned>(bytes.size())),
      exif_data_unref);
  const ExifEntry* const entry =
      data ? exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->size < 2) return {};
  return Orientation(exif_get_short(entry->data, exif_data_get_byte_order(data.get())));
}

bool is_image_name(const std::filesystem::path& path) {
  constexpr std::array kExtensions{".pgm",  ".ppm", ".pnm", ".png",  ".jpg",
                                   ".jpeg", ".bmp", ".tif", ".tiff", ".webp"};
  return std::ranges::count(kExtensions, lowercase_extension(path)) > 0;
}

void check_image_size(const ImageFile& file, Shape shape) {
  constexpr double kMostPixels = 2.5e8;
  if (shape.rows <= 0 || shape.columns <= 0) refuse_file(file.name, "has no pixels");
  if (shape.cells() > kMostPixels)
    refuse_file(file.name,
                fmt::format("claims {} x {} pixels; the limit is 250 million", shape.columns, shape.rows));
  check_expansion(file.name, static_cast<double>(file.bytes.size()), shape.cells());
}

template <class Sample>
Image Raster::image(const Sample* samples, Decode wanted) const {
  const Index count = shape.rows * shape.columns;
  const Index planes = wanted == Decode::kRgb ? 3 : 1;
  Image result = header();
  result.pixels.resize(count * planes);
  const bool has_opacity = channels % 2 == 0;
  const bool is_mixed = result.is_colour && planes == 1;
  std::vector<Sample> computed(has_opacity || is_mixed ? count : 0);
  for (Index plane = 0; plane < planes; ++plane) {
    const Index channel = result.is_colour ? plane : 0;
    for (Index i = 0; i < std::ssize(computed); ++i) {
      const Sample* const pixel = samples + i * channels;
      const double value = is_mixed ? luma(pixel[0], pixel[1], pixel[2]) : pixel[channel];
      const auto full = static_cast<double>(white);
      computed[i] = static_cast<Sample>(
          std::lround(has_opacity ? std::lerp(full, value, pixel[channels - 1] / full) : value));
    }
    (computed.empty() ? orientation.upright_view(samples + channel, shape, channels)
                      : orientation.upright_view(computed.data(), shape, 1))
        .copy_to(result.pixels.data() + plane * count, result.shape.rows);
  }
  return result;
}
template Image Raster::image(const std::uint8_t*, Decode) const;
template Image Raster::image(const std::uint16_t*, Decode) const;

Image decode_image(ImageFile file, Decode wanted) {
  if (file.bytes.empty()) refuse_file(file.name, "is empty");
  // Images are often saved under another format's name.
  using Decoder = std::pair<std::string_view, Image (*)(ImageFile&, Decode)>;
  for (const auto& [start, decode] :
       {Decoder{"\xff", decode_jpeg}, Decoder{"\x89", decode_png}, Decoder{"P", decode_netpbm},
        Decoder{"BM", decode_bmp}, Decoder{"II", decode_tiff}, Decoder{"MM", decode_tiff},
        Decoder{"RIFF", decode_webp}}) {
    if (file.bytes.starts_with(start)) return decode(file, wanted);
  }
  refuse_file(file.name, fmt::format("is not a {} image", kImageFormats));
}

std::vector<std::uint16_t> resized(Image image, Shape shape) {
  if (shape == image.shape) return std::move(image.pixels);
  std::vector<std::uint16_t> pixels;
  for (std::size_t start = 0; start < image.pixels.size(); start += image.shape.rows * image.shape.columns) {
    const Matrix half =
        resampled_and_turned(MatrixView::column_major(&image.pixels[start], image.shape), shape.rows);
    std::ranges::transform(resampled_and_turned(half.view(), shape.columns).values(),
                           std::back_inserter(pixels),
                           [&](double sum) { return std::lround(sum / image.shape.cells()); });
  }
  return pixels;
}

}  // namespace snmf
