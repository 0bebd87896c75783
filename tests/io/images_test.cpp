// Each image format, in grey and in colour.
#include <png.h>
#include <turbojpeg.h>
#include <zlib.h>

#include "host/core/files.hpp"
#include "host/io/input.hpp"
#include "tests/io/read.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/npy_file.hpp"
#include "tests/support/scratch.hpp"

#ifdef SNMF_HAS_TIFF
#include <tiffio.h>
#endif
#ifdef SNMF_HAS_WEBP
#include <webp/encode.h>
#endif

namespace snmf::test {
namespace {

using namespace std::string_literals;
using Bytes = std::vector<std::uint8_t>;

class Images : public InScratch {
 protected:
  /// The file holds `rgb`, and is refused wherever its end is cut off.
  void expect_the_picture(const std::string& name, const std::string& file) {
    const fs::path path = write("set/" + name, file);
    EXPECT_TRUE(all_near(read(path), matrix({{76, 150}, {29, 18}}), 0)) << name;
    EXPECT_TRUE(all_near(read(folder / "set", {.images = {.is_rgb = true, .is_row_major = true}}),
                         as_column({rgb.begin(), rgb.end()}), 0));
    EXPECT_TRUE(all_near(read(folder / "set", {.images = {.is_rgb = true}}),
                         as_column({255, 0, 0, 10, 0, 0, 255, 20, 0, 255, 0, 30}), 0));
    for (const std::size_t length : {std::size_t{3}, file.size() / 2, file.size() * 3 / 4})
      EXPECT_TRUE(is_refused([&] { read(write("set/" + name, file.substr(0, length))); }, name)) << length;
    fs::remove(path);
  }

  /// 2 x 2: red and green above blue and a dark colour.
  const Bytes rgb{255, 0, 0, 0, 255, 0, 0, 0, 255, 10, 20, 30};
};

template <class Pixel>
std::string png_file(const std::vector<Pixel>& pixels, Shape shape, png_uint_32 format) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = shape.columns;
  image.height = shape.rows;
  image.format = format;
  std::string bytes(4096, '\0');
  png_alloc_size_t size = bytes.size();
  png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data(), 0, nullptr);
  return bytes.substr(0, size);
}

/// 8 high and 16 wide, with its right half bright.
std::string jpeg_file() {
  Bytes pixels(std::size_t{8} * 16 * 3);
  for (std::size_t i = 0; i < pixels.size(); ++i) pixels[i] = i / 3 % 16 < 8 ? 40 : 200;
  const std::unique_ptr<void, int (*)(void*)> encoder(tjInitCompress(), tjDestroy);
  Bytes file(tjBufSize(16, 8, TJSAMP_444));
  unsigned char* start = file.data();
  unsigned long size = file.size();
  tjCompress2(encoder.get(), pixels.data(), 16, 0, 8, TJPF_RGB, &start, &size, TJSAMP_444, 100,
              TJFLAG_NOREALLOC);
  return bytes_of(file).substr(0, size);
}

TEST_F(Images, PngInGreyColourAndSixteenBits) {
  EXPECT_TRUE(all_near(read(write("a.png", png_file(Bytes{1, 2, 3, 4, 5, 6}, {2, 3}, PNG_FORMAT_GRAY))),
                       matrix({{1, 2, 3}, {4, 5, 6}}), 0));
  EXPECT_TRUE(
      all_near(read(write("a.png", png_file<std::uint16_t>({300, 65535}, {1, 2}, PNG_FORMAT_LINEAR_Y))),
               matrix({{300, 65535}}), 0));
  const std::string colour =
      png_file(Bytes{255, 0, 0, 255, 9, 9, 9, 255, 0, 0, 0, 0}, {1, 3}, PNG_FORMAT_RGBA);
  EXPECT_TRUE(all_near(read(write("misnamed.jpg", colour)), matrix({{76, 9, 255}}), 0));
  EXPECT_TRUE(is_refused([&] { read(write("a.png", colour.substr(0, colour.size() - 20))); }, "truncated"));
}

TEST_F(Images, JpegIsTurnedUprightAndResized) {
  const std::string file = jpeg_file();
  EXPECT_TRUE(all_near(read(write("a.jpg", file), {.images = {Shape{1, 2}}}), matrix({{40, 200}}), 1));
  // EXIF's orientation 6: to be turned clockwise.
  const std::string exif =
      "\xff\xe1\0\x22"
      "Exif\0\0MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0\6\0\0\0\0\0\0"s;
  EXPECT_TRUE(
      all_near(read(write("a.jpg", file.substr(0, 2) + exif + file.substr(2)), {.images = {Shape{2, 1}}}),
               as_column({40, 200}), 1));
  EXPECT_TRUE(is_refused([&] { read(write("a.jpg", file.substr(0, file.size() - 6))); }, "truncated"));
}

/// Orientation 3: upside down.
std::string upside_down() { return "MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0\3\0\0\0\0\0\0"s; }

TEST_F(Images, ExifIsFoundBehindOtherSegmentsAndInPng) {
  const std::string jpeg = jpeg_file();
  write("a.jpg",
        jpeg.substr(0, 2) + "\xff\xfe\0\6Lavc\xff\xe1\0\x22"s + "Exif\0\0"s + upside_down() + jpeg.substr(2));
  EXPECT_TRUE(all_near(read(folder / "a.jpg", {.images = {Shape{1, 2}}}), matrix({{200, 40}}), 1));

  const std::string chunk = "eXIf" + upside_down();
  const auto checksum =
      static_cast<std::uint32_t>(crc32(0, reinterpret_cast<const Bytef*>(chunk.data()), chunk.size()));
  std::string png = png_file(Bytes{1, 2, 3, 4, 5, 6}, {2, 3}, PNG_FORMAT_GRAY);
  png.insert(png.find("IDAT") - 4,
             "\0\0\0\x1a"s + chunk + bytes_of<std::uint32_t>({__builtin_bswap32(checksum)}));
  EXPECT_TRUE(all_near(read(write("a.png", png)), matrix({{6, 5, 4}, {3, 2, 1}}), 0));
}

TEST_F(Images, AJpegWhoseScanParametersAreZeroIsReadButNotIfItIsCut) {
  std::string file = jpeg_file();
  const Matrix sound = read(write("a.jpg", file));
  file[file.find("\xff\xda") + 12] = 0;
  EXPECT_TRUE(all_near(read(write("a.jpg", file)), sound, 0));
  EXPECT_TRUE(is_refused([&] { read(write("a.jpg", file.substr(0, file.size() - 6))); }, "truncated"));
}

TEST_F(Images, AFolderMixesFormatsAndSizesOnceItIsResized) {
  write("1.jpeg", jpeg_file());
  write("2.PNG", png_file(Bytes{0, 30, 90}, {1, 3}, PNG_FORMAT_GRAY));
  EXPECT_TRUE(is_refused([&] { read(folder); }, "--resize"));
  EXPECT_TRUE(all_near(read(folder, {.images = {Shape{1, 2}}}), matrix({{40, 10}, {200, 70}}), 1));
}

TEST_F(Images, PngAndPpmKeepTheirColours) {
  expect_the_picture("a.png", png_file(rgb, {2, 2}, PNG_FORMAT_RGB));
  expect_the_picture("a.ppm", "P6 2 2 255\n" + bytes_of(rgb));
  expect_the_picture("a.pnm", "P3 2 2 255 255 0 0 0 255 0 0 0 255 10 20 30");
}

TEST_F(Images, GreyAndJpegJoinASetInColour) {
  write("1.jpg", jpeg_file());
  write("2.pgm", "P2 2 1 255 7 9");
  EXPECT_TRUE(all_near(read(folder, {.images = {Shape{1, 2}, true}}),
                       matrix({{40, 200, 40, 200, 40, 200}, {7, 9, 7, 9, 7, 9}}).transposed(), 1));
}

#ifdef SNMF_HAS_BMP
TEST_F(Images, BmpFromTheBottomUpOrTheTopDown) {
  const auto header = [](std::int32_t height) {
    return "BM" + bytes_of<std::int32_t>({70, 0, 54, 40, 2, height, 0x180001, 0, 16, 0, 0, 0, 0});
  };
  const std::string top = "\0\0\xff\0\xff\0\0\0"s;
  const std::string bottom = "\xff\0\0\x1e\x14\x0a\0\0"s;
  expect_the_picture("a.bmp", header(2) + bottom + top);
  expect_the_picture("a.bmp", header(-2) + top + bottom);
  EXPECT_TRUE(is_refused([&] { read(write("a.bmp", header(2) + bottom + "\0"s)); }, "truncated"));
}
#endif

#ifdef SNMF_HAS_WEBP
TEST_F(Images, WebP) {
  std::uint8_t* bytes = nullptr;
  const std::size_t size = WebPEncodeLosslessRGB(rgb.data(), 2, 2, 6, &bytes);
  expect_the_picture("a.webp", {reinterpret_cast<const char*>(bytes), size});
  WebPFree(bytes);
}
#endif

#ifdef SNMF_HAS_TIFF
/// 2 x 2, with these tags over the usual ones, and a page for each set of samples.
std::string tiff_file(const fs::path& path, const std::vector<std::pair<int, int>>& tags,
                      std::vector<std::string> pages, const char* software = "") {
  TIFF* const tiff = TIFFOpen(path.c_str(), "w");
  for (std::string& samples : pages) {
    std::vector<std::pair<int, int>> all{{TIFFTAG_IMAGEWIDTH, 2},
                                         {TIFFTAG_IMAGELENGTH, 2},
                                         {TIFFTAG_BITSPERSAMPLE, 8},
                                         {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK},
                                         {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG}};
    all.insert(all.end(), tags.begin(), tags.end());
    for (const auto& [tag, value] : all) TIFFSetField(tiff, tag, value);
    TIFFSetField(tiff, TIFFTAG_SOFTWARE, software);
    const tmsize_t size = TIFFStripSize(tiff);
    for (std::uint32_t strip = 0; strip * size < std::ssize(samples); ++strip)
      TIFFWriteEncodedStrip(tiff, strip, &samples[strip * size], size);
    TIFFWriteDirectory(tiff);
  }
  TIFFClose(tiff);
  return read_file(path);
}

TEST_F(Images, TiffOfEveryKindThatIsOneImage) {
  const fs::path path = folder / "a.tif";
  expect_the_picture("a.tiff", tiff_file(path,
                                         {{TIFFTAG_SAMPLESPERPIXEL, 3},
                                          {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB},
                                          {TIFFTAG_COMPRESSION, COMPRESSION_LZW},
                                          {TIFFTAG_ROWSPERSTRIP, 1}},
                                         {bytes_of(rgb)}));
  expect_the_picture("a.tif", tiff_file(path,
                                        {{TIFFTAG_SAMPLESPERPIXEL, 3},
                                         {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB},
                                         {TIFFTAG_PLANARCONFIG, PLANARCONFIG_SEPARATE}},
                                        {bytes_of(Bytes{255, 0, 0, 10, 0, 255, 0, 20, 0, 0, 255, 30})}));
  tiff_file(path, {{TIFFTAG_BITSPERSAMPLE, 16}, {TIFFTAG_ORIENTATION, ORIENTATION_BOTRIGHT}},
            {bytes_of<std::uint16_t>({1, 2, 300, 65535})});
  EXPECT_TRUE(all_near(read(path), matrix({{65535, 300}, {2, 1}}), 0));
  tiff_file(path, {{TIFFTAG_BITSPERSAMPLE, 1}, {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISWHITE}}, {"\x80\0"s});
  EXPECT_TRUE(all_near(read(path), matrix({{0, 255}, {255, 255}}), 0));
  tiff_file(path, {{TIFFTAG_SAMPLESPERPIXEL, 4}, {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB}},
            {"aaa\0bbb\0ccc\0ddd\0"s});
  EXPECT_TRUE(all_near(read(path), matrix({{97, 98}, {99, 100}}), 0))
      << "a fourth channel that is no opacity";
  tiff_file(path, {{TIFFTAG_BITSPERSAMPLE, 12}}, {"\x00\x10\x02\x12\xcf\xff"s});
  EXPECT_TRUE(all_near(read(path), matrix({{1, 2}, {300, 4095}}), 0));
  EXPECT_EQ(open_input(path).white, 4095);
  tiff_file(path, {{TIFFTAG_BITSPERSAMPLE, 10}}, {"\x00\x40\x20\x4b\x3f\xf0"s});
  EXPECT_TRUE(all_near(read(path), matrix({{1, 2}, {300, 1023}}), 0)) << "each row starts a byte";
  tiff_file(path, {{TIFFTAG_SAMPLESPERPIXEL, 5}, {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB}},
            {std::string(20, 'a')});
  EXPECT_TRUE(is_refused([&] { read(path); }, "5 channels"));
  tiff_file(path, {}, {"abcd", "efgh"});
  EXPECT_TRUE(is_refused([&] { read(path); }, "several pages"));
  tiff_file(path, {{TIFFTAG_BITSPERSAMPLE, 32}, {TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP}},
            {bytes_of<float>({1, 2, 3, 4})});
  EXPECT_TRUE(is_refused([&] { read(path); }, "32 bits"));
}

TEST_F(Images, ATiffIsRefusedWhereItsTagsSayThatItIsMoreThanItsPixels) {
  const fs::path path = folder / "a.tif";
  // The text is written as the name of the software, and then its tag's number is replaced.
  const auto save = [&](std::uint16_t tag, const char* text) {
    std::string file = tiff_file(path, {}, {"abcd"}, text);
    const std::size_t entry = file.find(bytes_of<std::uint16_t>({TIFFTAG_SOFTWARE, TIFF_ASCII}));
    write("a.tif", file.replace(entry, 2, bytes_of<std::uint16_t>({tag})));
  };
  save(TIFFTAG_IMAGEDESCRIPTION, R"({"shape": [5, 2, 2], "truncated": true})");
  EXPECT_TRUE(is_refused([&] { read(path); }, "several pages"));
  save(TIFFTAG_GDAL_NODATA, "98");
  EXPECT_TRUE(is_refused([&] { read(path); }, "GDAL_NODATA tag is 98"));
  save(TIFFTAG_GDAL_NODATA, "255");
  EXPECT_TRUE(all_near(read(path), matrix({{97, 98}, {99, 100}}), 0));
}
#endif

}  // namespace
}  // namespace snmf::test
