// libpng's simplified interface would apply a gamma, so this uses the classic one.
#include <png.h>

#include <cstring>

#include "host/io/images/decoders.hpp"

namespace snmf {
namespace {

class PngReader {
 public:
  explicit PngReader(const ImageFile& file) : path_(file.name), unread_(file.bytes) {
    const auto fail = [](png_structp png, const char* message) {
      *static_cast<std::string*>(png_get_error_ptr(png)) = message;
      png_longjmp(png, 1);
    };
    png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &fault_, fail, [](png_structp, const char*) {});
    info = png_create_info_struct(png);
    png_set_read_fn(png, &unread_, [](png_structp png, png_bytep out, std::size_t count) {
      auto& unread = *static_cast<std::string_view*>(png_get_io_ptr(png));
      if (count > unread.size()) png_error(png, "it ends too soon");
      std::memcpy(out, unread.data(), count);
      unread.remove_prefix(count);
    });
  }
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;

  /// libpng leaves `f` by longjmp on an error, so `f` must hold nothing with a destructor.
  template <class F>
  void guarded(F f) {
    if (setjmp(png_jmpbuf(png)) != 0) refuse_file(path_, "is truncated, or is no sound PNG image: " + fault_);
    f();
  }

  png_structp png;
  png_infop info;

 private:
  std::filesystem::path path_;
  std::string_view unread_;
  std::string fault_;
};

}  // namespace

Image decode_png(ImageFile& file, Decode wanted) {
  PngReader reader(file);
  reader.guarded([&] {
    png_read_info(reader.png, reader.info);
    png_set_expand(reader.png);
    png_set_swap(reader.png);
    png_set_interlace_handling(reader.png);
    png_read_update_info(reader.png, reader.info);
  });
  // libpng passes over the chunk that counts an animation's frames.
  const std::size_t frames =
      file.bytes.find(std::string_view("\0\0\0\x08"
                                       "acTL",
                                       8));
  if (frames < file.bytes.find("IDAT") && file.bytes.compare(frames + 8, 4, "\0\0\0\1", 4) != 0)
    refuse_file(file.name, "is an animation; save its frames as files of their own");
  png_uint_32 exif_size = 0;
  png_bytep exif = nullptr;
  png_get_eXIf_1(reader.png, reader.info, &exif_size, &exif);
  const Raster raster{
      {png_get_image_height(reader.png, reader.info), png_get_image_width(reader.png, reader.info)},
      png_get_channels(reader.png, reader.info),
      png_get_bit_depth(reader.png, reader.info) == 8 ? 255 : 65535,
      Orientation::in_exif({reinterpret_cast<const char*>(exif), exif_size})};
  check_image_size(file, raster.shape);
  if (wanted == Decode::kHeader) return raster.header();

  const auto read_as = [&]<class Sample>(Sample) {
    std::vector<Sample> samples(raster.size());
    std::vector<png_bytep> rows(raster.shape.rows);
    for (Index y = 0; y < raster.shape.rows; ++y)
      rows[y] = reinterpret_cast<png_bytep>(&samples[y * raster.shape.columns * raster.channels]);
    reader.guarded([&] { png_read_image(reader.png, rows.data()); });
    return raster.image(samples.data(), wanted);
  };
  return raster.white == 255 ? read_as(std::uint8_t{}) : read_as(std::uint16_t{});
}

}  // namespace snmf
