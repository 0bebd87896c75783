#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

#include "host/io/images/decoders.hpp"

namespace snmf {
namespace {

Orientation orientation_of(const WebPData& data) {
  const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> chunks(WebPDemux(&data), WebPDemuxDelete);
  WebPChunkIterator exif{};
  if (!chunks || WebPDemuxGetChunk(chunks.get(), "EXIF", 1, &exif) == 0) return {};
  const Orientation orientation =
      Orientation::in_exif({reinterpret_cast<const char*>(exif.chunk.bytes), exif.chunk.size});
  WebPDemuxReleaseChunkIterator(&exif);
  return orientation;
}

}  // namespace

Image decode_webp(ImageFile& file, Decode wanted) {
  const auto require = [&](bool has_worked) {
    if (!has_worked) refuse_file(file.name, "is truncated, or is no sound WebP image");
  };
  const WebPData data{reinterpret_cast<const std::uint8_t*>(file.bytes.data()), file.bytes.size()};
  WebPBitstreamFeatures features{};
  require(WebPGetFeatures(data.bytes, data.size, &features) == VP8_STATUS_OK);
  if (features.has_animation != 0)
    refuse_file(file.name, "is an animation; save its frames as files of their own");
  const Raster raster{
      {features.height, features.width}, features.has_alpha != 0 ? 4 : 3, 255, orientation_of(data)};
  check_image_size(file, raster.shape);
  if (wanted == Decode::kHeader) return raster.header();
  std::vector<std::uint8_t> samples(raster.size());
  require((features.has_alpha != 0 ? WebPDecodeRGBAInto : WebPDecodeRGBInto)(
              data.bytes, data.size, samples.data(), samples.size(),
              features.width * static_cast<int>(raster.channels)) != nullptr);
  return raster.image(samples.data(), wanted);
}

}  // namespace snmf
