#include "host/report/pictures.hpp"

#include <fmt/format.h>
#include <png.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "host/report/svg.hpp"
#include "kernels/panels.hpp"

namespace snmf {
namespace {

constexpr Index kBorder = 4;
constexpr png_byte kBorderGrey = 110;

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

/// The dataset's images with these indices, one in each column.
Matrix images_of(const Dataset& dataset, const std::vector<Index>& numbers) {
  const DataView x = dataset.matrix.data();
  Matrix images(dataset.images_are_rows ? x.shape().columns : x.shape().rows, std::ssize(numbers));
  for (Index k = 0; k < images.columns(); ++k) {
    if (x.sparse() == nullptr) {
      const MatrixView all = dataset.images_are_rows ? x.dense().transposed() : x.dense();
      // One image may have a pixel in every page of a mapped file.
      constexpr Index kTogether = 256;
      for (Index first = 0; first < images.rows(); first += kTogether) {
        all.block(first, numbers[k], {std::min(kTogether, images.rows() - first), 1})
            .copy_to(images.column(k) + first, 0);
        kernels::release(all);
      }
      continue;
    }
    x.sparse()->for_each([&](Index row, Index column, double value) {
      if (dataset.images_are_rows) std::swap(row, column);
      if (column == numbers[k]) images(row, k) = value;
    });
  }
  // What is missing is drawn black.
  std::replace_if(
      images.data(), images.column(images.columns()), [](double value) { return std::isnan(value); }, 0);
  return images;
}

void rebuild(const Model& model, const Dataset& dataset, Index image, std::span<double> pixels) {
  for (Index i = 0; i < std::ssize(pixels); ++i)
    pixels[i] = dataset.images_are_rows ? model.at(image, i) : model.at(i, image);
}

}  // namespace

std::string reconstructions_png(const Model& model, const Dataset& dataset, const ImageLayout& layout) {
  constexpr Index kShown = 8;
  const Index count = dataset.images_are_rows ? model.w.rows() : model.h.columns();
  std::vector<Index> numbers(std::min(kShown, count));
  const Index shown = std::ssize(numbers);
  for (Index k = 0; k < shown; ++k) numbers[k] = k * count / shown;
  const Matrix originals = images_of(dataset, numbers);
  Matrix both(originals.rows(), 2 * shown);
  std::ranges::copy(originals.values(), both.data());
  for (Index k = 0; k < shown; ++k)
    rebuild(model, dataset, numbers[k], {both.column(shown + k), both.column(shown + k + 1)});
  return montage_png(both.view(), layout, {shown, std::ranges::max(originals.values())});
}

std::string montage_png(const MatrixView& images, const ImageLayout& layout, const MontageStyle& style) {
  const Shape image_shape = layout.shape;
  const Index across =
      style.across > 0 ? style.across : static_cast<Index>(std::ceil(std::sqrt(images.columns())));
  const Index down = (images.columns() + across - 1) / across;
  const Index longer = std::max(image_shape.rows, image_shape.columns);
  const Index zoom = std::max<Index>(1, style.side / (across * longer));
  const Shape tile{image_shape.rows * zoom, image_shape.columns * zoom};
  const Index width = kBorder + across * (tile.columns + kBorder);
  const Index height = kBorder + down * (tile.rows + kBorder);
  const Index channels = style.is_signed ? 3 : layout.channels;

  std::vector<png_byte> pixels(width * height * channels, kBorderGrey);
  for (Index k = 0; k < images.columns(); ++k) {
    const Matrix image(images.block(0, k, {images.rows(), 1}));
    const auto [least, most] = std::ranges::minmax(image.values());
    const double full = style.full > 0 ? style.full : std::max(most, style.is_signed ? -least : 0);
    const Index top = kBorder + k / across * (tile.rows + kBorder);
    const Index left = kBorder + k % across * (tile.columns + kBorder);
    for (Index y = 0; y < image_shape.rows; ++y) {
      png_byte* const line = &pixels[((top + y * zoom) * width + left) * channels];
      for (Index x = 0; x < image_shape.columns; ++x) {
        png_byte* const pixel = line + x * zoom * channels;
        for (Index channel = 0; channel < layout.channels; ++channel) {
          const double value = image(layout.place(y, x, channel), 0);
          const double strength = full > 0 ? std::clamp(value / full, -1.0, 1.0) : 0;
          const bool is_about_grey = style.is_signed && layout.channels > 1;
          paint(pixel + channel, is_about_grey ? (1 + strength) / 2 : strength,
                style.is_signed && !is_about_grey);
        }
        for (Index i = channels; i < zoom * channels; ++i) pixel[i] = pixel[i - channels];
      }
      for (Index i = 1; i < zoom; ++i)
        std::copy_n(line, tile.columns * channels, line + i * width * channels);
    }
  }
  return encode_png(pixels, width, height, channels == 3);
}

double Model::at(Index row, Index column) const {
  double sum = mean != nullptr ? (*mean)(row, 0) : 0;
  for (Index k = 0; k < w.columns(); ++k) sum += w(row, k) * h(k, column);
  return sum;
}

Files pictures_of(const Model& model, const Dataset& dataset) {
  if (!dataset.images) return {};
  const ImageLayout image = *dataset.images;
  Files files;
  files["basis.png"] = montage_png(dataset.images_are_rows ? model.h.view().transposed() : model.w.view(),
                                   image, {.is_signed = model.mean != nullptr});
  files["reconstructions.png"] = reconstructions_png(model, dataset, image);
  if (model.mean != nullptr && !dataset.images_are_rows)
    files["mean.png"] = montage_png(model.mean->view(), image, {.across = 1});
  return files;
}

std::string comparison_svg(const std::vector<std::pair<std::string, Model>>& models, const Dataset& dataset,
                           Index sample) {
  constexpr double kPanel = 300;
  constexpr double kSmall = 120;
  constexpr double kMargin = 16;
  constexpr double kEncodingTop = 74 + kPanel;
  const ImageLayout image = dataset.images.value_or(ImageLayout{});
  const Matrix original = images_of(dataset, {sample});
  const MontageStyle grey{1, std::ranges::max(original.values())};
  const double width = kMargin + static_cast<double>(models.size()) * (kPanel + kMargin);
  Svg svg(width, kEncodingTop + 2 * kSmall + 72,
          "The bases of NMF, VQ and PCA, and one sample rebuilt in each");
  double left = kMargin;
  for (const auto& [name, model] : models) {
    svg.text({left + kPanel / 2, 28}, name, {.size = 19, .is_bold = true});
    svg.picture({left, 40}, kPanel, montage_png(model.w.view(), image, {.is_signed = model.mean != nullptr}));
    const Matrix code(model.h.view().block(0, sample, {model.h.rows(), 1}).transposed());
    const auto [least, most] = std::ranges::minmax(code.values());
    Matrix rebuilt(original.rows(), 1);
    rebuild(model, dataset, sample, {rebuilt.data(), rebuilt.column(1)});
    const double right = left + kPanel - kSmall;
    svg.text({left + kSmall / 2, kEncodingTop - 8}, "× encoding", {});
    svg.picture({left, kEncodingTop}, kSmall,
                montage_png(code.view(), {{1, 1}}, {0, std::max(most, -least), true}));
    if (model.mean != nullptr)
      svg.text({left + kPanel / 2, kEncodingTop + kSmall / 2 - 16}, "+ mean", {.size = 12});
    svg.text({left + kPanel / 2, kEncodingTop + kSmall / 2 + 8}, "=", {.size = 24});
    svg.text({right + kSmall / 2, kEncodingTop - 8}, "rebuilt", {});
    svg.picture({right, kEncodingTop}, kSmall, montage_png(rebuilt.view(), image, grey));
    left += kPanel + kMargin;
  }
  svg.text({width / 2, kEncodingTop + kSmall + 28}, fmt::format("the original, sample {}", sample), {});
  svg.picture({(width - kSmall) / 2, kEncodingTop + kSmall + 36}, kSmall,
              montage_png(original.view(), image, grey));
  svg.text(
      {width / 2, kEncodingTop + 2 * kSmall + 58},
      "An encoding has a square for each basis image. Blue is positive, orange negative, and white zero.",
      {.size = 12, .colour = "#555"});
  return svg.file();
}

}  // namespace snmf
