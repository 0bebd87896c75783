// Which files of a set are its images, in what order, and what is wrong with them.
#pragma once

#include "host/io/images/file_set.hpp"
#include "host/io/images/image.hpp"

namespace snmf {

struct ListedImage {
  /// In the set's own order.
  Index place = 0;
  std::string name;
  /// Without pixels. It has no rows until it has been looked at, or if it has a fault.
  Image header = {};
  /// With its name in front.
  std::string fault = {};

  /// Notes its header or its fault. The image has no pixels after a fault.
  Image decode(const FileSet::Bytes& bytes, Decode wanted);
};

struct ImageList {
  /// In natural order, folder by folder.
  std::vector<ListedImage> images;
  /// Such as `"README": no image`.
  std::vector<std::string> left_out;
};

/// Decodes the first `most_decoded` images. Hidden files and snmf's own results are passed over.
ImageList list_images(const FileSet& files, Index most_decoded, Decode wanted);

/// Throws InputError, naming every image that has a fault, if any has.
void require_readable(const FileSet& files, const std::vector<ListedImage>& images);

/// The size and depth that most of those that were looked at have.
Image usual_header(const std::vector<ListedImage>& images);

/// Throws InputError, naming every image that differs from the usual, if any does.
void require_alike(const FileSet& files, const std::vector<ListedImage>& images, bool in_size);

}  // namespace snmf
