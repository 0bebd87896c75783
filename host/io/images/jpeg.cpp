#include <fmt/format.h>
#include <turbojpeg.h>

#include <memory>

#include "host/io/images/decoders.hpp"

namespace snmf {
namespace {

struct Segments {
  std::string_view exif;
  /// Where the header of the first scan ends, if the image is sequential; else 0.
  std::size_t scan_header_end = 0;
};

/// Any segment may come before EXIF's, and libexif gives up at those that it does not expect.
Segments segments_of(std::string_view file) {
  constexpr std::string_view kExifStart("Exif\0\0", 6);
  enum Marker : std::size_t {
    kBaseline = 0xc0,
    kSequential = 0xc1,
    kScan = 0xda,
    kApplication1 = 0xe1,
    kFill = 0xff
  };
  const auto byte = [&](std::size_t at) -> std::size_t { return static_cast<unsigned char>(file[at]); };
  Segments found;
  bool is_sequential = false;
  for (std::size_t at = 2; at + 4 <= file.size() && byte(at) == kFill;) {
    const std::size_t marker = byte(at + 1);
    if (marker == kFill) {
      ++at;
      continue;
    }
    const std::string_view segment =
        file.substr(at + 4, std::max<std::size_t>(2, byte(at + 2) << 8 | byte(at + 3)) - 2);
    at += 4 + segment.size();
    is_sequential = is_sequential || marker == kBaseline || marker == kSequential;
    if (marker == kApplication1 && found.exif.empty() && segment.starts_with(kExifStart))
      found.exif = segment.substr(kExifStart.size());
    if (marker == kScan) return {found.exif, is_sequential && segment.size() > 3 ? at : 0};
  }
  return found;
}

}  // namespace

Image decode_jpeg(ImageFile& file, Decode wanted) {
  const Segments segments = segments_of(file.bytes);
  const Orientation orientation = Orientation::in_exif(segments.exif);
  // Some phones write zeros in the scan header's last three bytes, which a sequential scan does not use.
  // Repair them, because libjpeg would warn, and we treat every warning as damage.
  if (segments.scan_header_end > 0) file.bytes.replace(segments.scan_header_end - 3, 3, "\0\x3f\0", 3);
  const auto* const bytes = reinterpret_cast<const unsigned char*>(file.bytes.data());
  const std::unique_ptr<void, int (*)(void*)> decoder(tjInitDecompress(), tjDestroy);
  const auto require = [&](bool has_worked) {
    if (!has_worked)
      refuse_file(file.name, fmt::format("is truncated, or is no JPEG image that snmf reads: {}",
                                         tjGetErrorStr2(decoder.get())));
  };
  int width = 0;
  int height = 0;
  int subsampling = 0;
  int colours = 0;
  require(tjDecompressHeader3(decoder.get(), bytes, file.bytes.size(), &width, &height, &subsampling,
                              &colours) == 0 &&
          width > 0);
  if (colours == TJCS_CMYK || colours == TJCS_YCCK)
    refuse_file(file.name, "is a CMYK image; convert it to grey or RGB");
  check_image_size(file, {height, width});
  const bool is_colour = colours != TJCS_GRAY;
  if (wanted == Decode::kHeader) return {orientation.upright({height, width}), 255, is_colour};

  const Raster raster{{height, width}, wanted == Decode::kRgb ? 3 : 1, 255, orientation};
  std::vector<unsigned char> samples(raster.size());
  require(tjDecompress2(decoder.get(), bytes, file.bytes.size(), samples.data(), width, 0, height,
                        wanted == Decode::kRgb ? TJPF_RGB : TJPF_GRAY,
                        TJFLAG_ACCURATEDCT | TJFLAG_STOPONWARNING | TJFLAG_LIMITSCANS) == 0);
  Image image = raster.image(samples.data(), wanted);
  image.is_colour = is_colour;
  return image;
}

}  // namespace snmf
