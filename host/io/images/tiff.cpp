#include <fmt/format.h>
#include <tiffio.h>

#include <memory>

#include "host/io/images/decoders.hpp"

namespace snmf {
namespace {

/// libtiff reports damaged compressed pixels only to its handlers, and goes on decoding.
thread_local bool has_complained = false;

void note_complaint(const char* /*module*/, const char* /*format*/, va_list /*values*/) {
  has_complained = true;
}

class TiffReader {
 public:
  explicit TiffReader(ImageFile& file) : file_(file), tiff_(nullptr, TIFFClose) {
    [[maybe_unused]] static const auto handlers = {TIFFSetErrorHandler(note_complaint),
                                                   TIFFSetWarningHandler(note_complaint)};
    tiff_.reset(TIFFClientOpen(
        "", "r", this,
        [](thandle_t self, void* out, tmsize_t count) {
          return static_cast<TiffReader*>(self)->read(out, count);
        },
        [](thandle_t, void*, tmsize_t) { return tmsize_t{0}; },
        [](thandle_t self, toff_t offset, int from) {
          return static_cast<TiffReader*>(self)->seek(offset, from);
        },
        [](thandle_t) { return 0; },
        [](thandle_t self) -> toff_t { return static_cast<TiffReader*>(self)->file_.bytes.size(); },
        [](thandle_t self, void** start, toff_t* size) {
          std::string& bytes = static_cast<TiffReader*>(self)->file_.bytes;
          return *start = bytes.data(), *size = bytes.size(), 1;
        },
        [](thandle_t, void*, toff_t) {}));
    require(tiff_ != nullptr);
  }

  [[nodiscard]] TIFF* get() const { return tiff_.get(); }

  template <class Value>
  [[nodiscard]] Index field(std::uint32_t tag) const {
    Value value = 0;
    TIFFGetFieldDefaulted(get(), tag, &value);
    return value;
  }

  void require(bool has_worked) const {
    if (!has_worked) refuse_file(file_.name, "is truncated or damaged, or is no TIFF image that snmf reads");
  }

 private:
  tmsize_t read(void* out, tmsize_t count) {
    if (place_ >= file_.bytes.size()) return 0;
    const std::size_t copied = file_.bytes.copy(static_cast<char*>(out), count, place_);
    place_ += copied;
    return static_cast<tmsize_t>(copied);
  }

  toff_t seek(toff_t offset, int from) {
    return place_ = offset + (from == SEEK_SET ? 0 : (from == SEEK_CUR ? place_ : file_.bytes.size()));
  }

  ImageFile& file_;
  toff_t place_ = 0;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_;
};

/// Thumbnails do not count. ImageJ may store a whole stack as one page, and say so in the description tag.
bool has_more_pages(const TiffReader& reader) {
  const char* description = "";
  TIFFGetField(reader.get(), TIFFTAG_IMAGEDESCRIPTION, &description);
  const std::string_view about = description;
  bool has_more = reader.field<std::uint32_t>(TIFFTAG_IMAGEDEPTH) > 1 ||
                  (about.starts_with("ImageJ=") && about.find("\nimages=") != std::string_view::npos &&
                   about.find("\nimages=1\n") == std::string_view::npos);
  while (!has_more && TIFFLastDirectory(reader.get()) == 0) {
    reader.require(TIFFReadDirectory(reader.get()) != 0);
    has_more = (reader.field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) == 0;
  }
  reader.require(TIFFSetDirectory(reader.get(), 0) != 0);
  return has_more;
}

/// Reads any TIFF of up to 8 bits a channel, converting palettes and other colour spaces.
Image read_as_rgb(const TiffReader& reader, Raster raster, Decode wanted) {
  const bool is_colour = raster.channels >= 3;
  std::vector<std::uint32_t> pixels(raster.shape.rows * raster.shape.columns);
  // Asking for the file's own orientation leaves the rows as they are stored.
  reader.require(
      TIFFReadRGBAImageOriented(reader.get(), raster.shape.columns, raster.shape.rows, pixels.data(),
                                static_cast<int>(reader.field<std::uint16_t>(TIFFTAG_ORIENTATION)), 1) != 0);
  raster.channels = is_colour ? 3 : 1;
  std::vector<std::uint8_t> samples(raster.size());
  for (Index i = 0; i < raster.size(); ++i) {
    // The colours come multiplied by the opacity, so this shows them on white.
    const std::uint32_t pixel = pixels[i / raster.channels];
    samples[i] = std::min(255U, (pixel >> 8 * (i % raster.channels) & 255) + 255 - TIFFGetA(pixel));
  }
  return raster.image(samples.data(), wanted);
}

/// Grey or RGB as it is stored, in strips or tiles, and with its channels together or in planes.
template <class Sample>
Image read_as_stored(const ImageFile& file, const TiffReader& reader, const Raster& raster, bool is_padded,
                     Decode wanted) {
  TIFF* const tiff = reader.get();
  const auto [height, width] = raster.shape;
  const bool is_tiled = TIFFIsTiled(tiff) != 0;
  const Shape block = is_tiled
                          ? Shape{reader.field<std::uint32_t>(TIFFTAG_TILELENGTH),
                                  reader.field<std::uint32_t>(TIFFTAG_TILEWIDTH)}
                          : Shape{std::min(height, reader.field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP)), width};
  check_image_size(file, block);
  const Index together =
      reader.field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG ? raster.channels : 1;
  const bool is_negative = reader.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_MINISWHITE;
  std::vector<Sample> samples(raster.size());
  std::vector<Sample> stored(block.rows * block.columns * together);
  std::uint32_t number = 0;
  for (Index plane = 0; plane < raster.channels; plane += together) {
    for (Index top = 0; top < height; top += block.rows) {
      for (Index left = 0; left < width; left += block.columns) {
        const Index rows = std::min(block.rows, height - top);
        const auto bytes = static_cast<tmsize_t>(rows * block.columns * together * sizeof(Sample));
        reader.require((is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff, number++, stored.data(),
                                                                               bytes) == bytes);
        for (Index y = 0; y < rows; ++y) {
          for (Index i = 0; i < std::min(block.columns, width - left) * together; ++i) {
            const Index channel = plane + i % together;
            const Sample value = stored[y * block.columns * together + i];
            samples[((top + y) * width + left + i / together) * raster.channels + channel] =
                is_negative && channel == 0 ? raster.white - value : value;
          }
        }
      }
    }
  }
  for (Index i = raster.channels - 1; is_padded && i < raster.size(); i += raster.channels)
    samples[i] = raster.white;
  return raster.image(samples.data(), wanted);
}

}  // namespace

Image decode_tiff(ImageFile& file, Decode wanted) {
  const TiffReader reader(file);
  if (has_more_pages(reader))
    refuse_file(file.name, "has several pages; save each as a file, or the stack as .npy");
  const Index bits = reader.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
  const Index channels = reader.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
  const Index space = reader.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC);
  const bool is_grey = space == PHOTOMETRIC_MINISBLACK || space == PHOTOMETRIC_MINISWHITE;
  const Index colours = is_grey ? 1 : 3;
  std::uint16_t extras = 0;
  const std::uint16_t* kinds = nullptr;
  TIFFGetFieldDefaulted(reader.get(), TIFFTAG_EXTRASAMPLES, &extras, &kinds);
  const bool is_plain =
      (is_grey || space == PHOTOMETRIC_RGB) && (bits == 8 || bits == 16) &&
      (channels == colours || (channels == colours + 1 && extras == 1 && kinds[0] != EXTRASAMPLE_ASSOCALPHA));
  if (reader.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT) != SAMPLEFORMAT_UINT ||
      (!is_plain && (bits > 8 || (is_grey && channels > 1)))) {
    refuse_file(
        file.name,
        fmt::format("is no grey or RGB image of up to 16 bits without a sign (it has {} channels of {} "
                    "bits); save it as .npy",
                    channels, bits));
  }
  const Raster raster{
      {reader.field<std::uint32_t>(TIFFTAG_IMAGELENGTH), reader.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH)},
      is_plain ? channels : colours,
      bits == 16 ? 65535 : 255,
      Orientation(static_cast<int>(reader.field<std::uint16_t>(TIFFTAG_ORIENTATION)))};
  check_image_size(file, raster.shape);
  if (wanted == Decode::kHeader) return raster.header();
  const bool is_padded = is_plain && channels > colours && kinds[0] == EXTRASAMPLE_UNSPECIFIED;
  // Earlier warnings were about tags, and are harmless.
  has_complained = false;
  Image image = is_plain
                    ? (bits == 8 ? read_as_stored<std::uint8_t>
                                 : read_as_stored<std::uint16_t>)(file, reader, raster, is_padded, wanted)
                    : read_as_rgb(reader, raster, wanted);
  reader.require(!has_complained);
  return image;
}

}  // namespace snmf
