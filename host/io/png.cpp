// libpng's simplified interface would apply a gamma, so this uses the classic one.
#include <png.h>

#include <cstdio>
#include <memory>

#include "host/io/files.hpp"
#include "host/io/orientation.hpp"

namespace snmf {
namespace {

class PngReader {
 public:
  explicit PngReader(const std::filesystem::path& path)
      : path_(path), file_(std::fopen(path.c_str(), "rb"), std::fclose) {
    if (!file_) refuse_file(path, "cannot be read");
    const auto fail = [](png_structp png, const char* message) {
      *static_cast<std::string*>(png_get_error_ptr(png)) = message;
      png_longjmp(png, 1);
    };
    png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &fault_, fail, [](png_structp, const char*) {});
    info = png_create_info_struct(png);
    png_init_io(png, file_.get());
  }
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;

  /// libpng jumps out of `f` at a fault, so `f` must own nothing.
  template <class F>
  void guarded(F f) {
    if (setjmp(png_jmpbuf(png)) != 0) refuse_file(path_, "is truncated, or is no sound PNG image: " + fault_);
    f();
  }

  png_structp png;
  png_infop info;

 private:
  std::filesystem::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::string fault_;
};

}  // namespace

Image read_png(const std::filesystem::path& path, ImagePart part) {
  PngReader reader(path);
  reader.guarded([&] {
    png_read_info(reader.png, reader.info);
    png_set_expand(reader.png);
    png_set_interlace_handling(reader.png);
    png_read_update_info(reader.png, reader.info);
  });
  const Index height = png_get_image_height(reader.png, reader.info);
  const Index width = png_get_image_width(reader.png, reader.info);
  const Index channels = png_get_channels(reader.png, reader.info);
  const Index bytes = png_get_bit_depth(reader.png, reader.info) / 8;
  png_uint_32 exif_size = 0;
  png_bytep exif = nullptr;
  png_get_eXIf_1(reader.png, reader.info, &exif_size, &exif);
  const Orientation orientation({reinterpret_cast<const char*>(exif), exif_size});
  Image image{orientation.upright({height, width}), bytes == 1 ? 255 : 65535, channels >= 3};
  check_image_size(path, image.shape);
  if (part == ImagePart::kHeader) return image;

  std::vector<png_byte> stored(height * width * channels * bytes);
  std::vector<png_bytep> rows(height);
  for (Index y = 0; y < height; ++y) rows[y] = &stored[y * width * channels * bytes];
  reader.guarded([&] { png_read_image(reader.png, rows.data()); });
  std::vector<std::uint16_t> greys(height * width);
  const auto white = static_cast<double>(image.white);
  for (Index y = 0; y < height; ++y) {
    for (Index x = 0; x < width; ++x) {
      const auto channel = [&](Index number) -> double {
        const png_byte* const at = rows[y] + (x * channels + number) * bytes;
        return bytes == 1 ? at[0] : at[0] << 8 | at[1];
      };
      // The luma of ITU-R BT.601, which is also what a JPEG holds.
      const double grey =
          image.is_colour ? 0.299 * channel(0) + 0.587 * channel(1) + 0.114 * channel(2) : channel(0);
      greys[y * width + x] =
          std::lround(channels % 2 == 0 ? std::lerp(white, grey, channel(channels - 1) / white) : grey);
    }
  }
  image.pixels = orientation.upright_pixels(greys, {height, width});
  return image;
}

}  // namespace snmf
