// Stands in for each decoder whose library was not found.
#include <fmt/format.h>

#include "host/io/images/decoders.hpp"

namespace snmf {
namespace {

[[noreturn, maybe_unused]] void refuse_without(const ImageFile& file, const char* library) {
  refuse_file(file.name,
              fmt::format("needs {}, which this snmf was built without; convert it to PNG", library));
}

}  // namespace

#ifndef SNMF_HAS_BMP
Image decode_bmp(ImageFile& file, Decode /*wanted*/) { refuse_without(file, "stb_image"); }
#endif
#ifndef SNMF_HAS_TIFF
Image decode_tiff(ImageFile& file, Decode /*wanted*/) { refuse_without(file, "libtiff"); }
#endif
#ifndef SNMF_HAS_WEBP
Image decode_webp(ImageFile& file, Decode /*wanted*/) { refuse_without(file, "libwebp"); }
#endif

}  // namespace snmf
