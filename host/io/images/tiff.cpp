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

  /// Empty if the tag is absent.
  [[nodiscard]] std::string text(std::uint32_t tag) const {
    const TIFFField* const known = TIFFFindField(get(), tag, TIFF_ASCII);
    if (known == nullptr) return "";
    const char* start = "";
    if (TIFFFieldPassCount(known) == 0) {
      TIFFGetField(get(), tag, &start);
      return start;
    }
    // libtiff gives a tag that it has no name for with its length.
    std::uint32_t length = 0;
    TIFFGetField(get(), tag, &length, &start);
    return {start, length};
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

/// ImageJ and tifffile may store a whole stack as one page, and say so in the description tag.
bool describes_a_stack(std::string_view description) {
  const auto has = [&](std::string_view text) { return description.find(text) != std::string_view::npos; };
  if (description.starts_with("ImageJ=")) return has("\nimages=") && !has("\nimages=1\n");
  return description.starts_with('{') && has(R"("truncated": true)");
}

/// Thumbnails do not count.
bool has_more_pages(const TiffReader& reader) {
  bool has_more = reader.field<std::uint32_t>(TIFFTAG_IMAGEDEPTH) > 1 ||
                  describes_a_stack(reader.text(TIFFTAG_IMAGEDESCRIPTION));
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

/// The value that GDAL writes where there is no data. NaN if the file names none.
double no_data_value(const TiffReader& reader) {
  const std::string text = reader.text(TIFFTAG_GDAL_NODATA);
  return text.empty() ? NAN : std::strtod(text.c_str(), nullptr);
}

/// Pixels are held as whole numbers, which have no way to be missing.
template <class Sample>
void check_no_data(const ImageFile& file, const std::vector<Sample>& samples, Index channels,
                   double no_data) {
  for (auto pixel = samples.begin(); !std::isnan(no_data) && pixel != samples.end(); pixel += channels) {
    if (std::count(pixel, pixel + channels, no_data) < channels) continue;
    refuse_file(
        file.name,
        fmt::format(
            "has pixels with no data (its GDAL_NODATA tag is {}); save it as .npy, with NaN for those",
            no_data));
  }
}

/// The sample at `index` in a row. Unless they fill whole bytes, samples are packed from the highest bit
/// down.
unsigned sample_in(const std::uint8_t* row, Index index, Index bits) {
  if (bits == 8) return row[index];
  if (bits == 16) return row[2 * index] | row[2 * index + 1] << 8;
  unsigned value = 0;
  for (Index bit = index * bits; bit < (index + 1) * bits; ++bit)
    value = value << 1 | (row[bit / 8] >> (7 - bit % 8) & 1);
  return value;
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
  const Index bits = reader.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
  const Index row_bytes = (block.columns * together * bits + 7) / 8;
  std::vector<std::uint8_t> stored(block.rows * row_bytes);
  std::uint32_t number = 0;
  for (Index plane = 0; plane < raster.channels; plane += together) {
    for (Index top = 0; top < height; top += block.rows) {
      for (Index left = 0; left < width; left += block.columns) {
        const Index rows = std::min(block.rows, height - top);
        const auto bytes = static_cast<tmsize_t>(rows * row_bytes);
        reader.require((is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff, number++, stored.data(),
                                                                               bytes) == bytes);
        for (Index y = 0; y < rows; ++y) {
          for (Index i = 0; i < std::min(block.columns, width - left) * together; ++i) {
            const Index channel = plane + i % together;
            const Sample value = sample_in(&stored[y * row_bytes], i, bits);
            samples[((top + y) * width + left + i / together) * raster.channels + channel] =
                is_negative && channel == 0 ? raster.white - value : value;
          }
        }
      }
    }
  }
  check_no_data(file, samples, raster.channels, no_data_value(reader));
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
      (is_grey || space == PHOTOMETRIC_RGB) && bits >= 8 && bits <= 16 &&
      (channels == colours || (channels == colours + 1 && extras == 1 && kinds[0] != EXTRASAMPLE_ASSOCALPHA));
  if (reader.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT) != SAMPLEFORMAT_UINT ||
      (!is_plain && (bits > 8 || (is_grey && channels > 1) || channels - extras > 4 || extras > 1))) {
    refuse_file(
        file.name,
        fmt::format("is no grey or RGB image of up to 16 bits without a sign (it has {} channels of {} "
                    "bits); save it as .npy",
                    channels, bits));
  }
  const Raster raster{
      {reader.field<std::uint32_t>(TIFFTAG_IMAGELENGTH), reader.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH)},
      is_plain ? channels : colours,
      (Index{1} << std::max<Index>(bits, 8)) - 1,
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
