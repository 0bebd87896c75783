#include <cstring>
#include <memory>

#include "host/io/images/decoders.hpp"

// Hide stb's implementation from the linter.
#ifndef __clang_analyzer__
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#endif
#define STBI_ONLY_BMP
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_ASSERT(condition)
#include <stb_image.h>

namespace snmf {
namespace {

/// stb reads zeros past the end of a file, so truncation is detected here.
struct Source {
  std::string_view unread;
  bool is_truncated = false;
};

constexpr stbi_io_callbacks kCallbacks{
    [](void* user, char* out, int count) {
      Source& source = *static_cast<Source*>(user);
      source.is_truncated |= source.unread.empty();
      const std::size_t copied = source.unread.copy(out, count);
      source.unread.remove_prefix(copied);
      return static_cast<int>(copied);
    },
    [](void* user, int count) {
      std::string_view& unread = static_cast<Source*>(user)->unread;
      unread.remove_prefix(std::min<std::size_t>(count, unread.size()));
    },
    [](void* user) { return static_cast<Source*>(user)->unread.empty() ? 1 : 0; }};

}  // namespace

Image decode_bmp(ImageFile& file, Decode wanted) {
  Source source{file.bytes};
  const auto require = [&](bool has_worked) {
    if (source.is_truncated) refuse_file(file.name, "is truncated");
    if (!has_worked) refuse_file(file.name, "is damaged, or is a compressed BMP image; convert it to PNG");
  };
  int width = 0;
  int height = 0;
  int channels = 0;
  require(stbi_info_from_callbacks(&kCallbacks, &source, &width, &height, &channels) != 0);
  // An image that is stored from the top down has a negative height.
  const Raster raster{{std::abs(Index{height}), width}, channels};
  check_image_size(file, raster.shape);
  source.is_truncated = raster.shape.cells() > 8 * static_cast<double>(file.bytes.size());
  require(true);
  if (wanted == Decode::kHeader) return raster.header();
  source = {file.bytes};
  const std::unique_ptr<stbi_uc, void (*)(void*)> samples(
      stbi_load_from_callbacks(&kCallbacks, &source, &width, &height, nullptr, channels), stbi_image_free);
  require(samples != nullptr);
  return raster.image(samples.get(), wanted);
}

}  // namespace snmf
