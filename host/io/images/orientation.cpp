#include "host/io/images/orientation.hpp"

#include <libexif/exif-data.h>

#include <memory>
#include <string>

namespace snmf {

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

}  // namespace snmf
