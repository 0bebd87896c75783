#include "host/io/orientation.hpp"

#include <libexif/exif-data.h>

#include <memory>
#include <string>

namespace snmf {

Orientation::Orientation(std::string_view exif) {
  if (exif.empty()) return;
  const std::string bytes = std::string("Exif\0\0", 6).append(exif);
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(bytes.data()),
                              static_cast<unsigned>(bytes.size())),
      exif_data_unref);
  const ExifEntry* const entry =
      data ? exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->size < 2) return;
  if (const int number = exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
      number >= 1 && number <= 8)
    number_ = number;
}

}  // namespace snmf
