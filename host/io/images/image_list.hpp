// Which files of a set are its images, in what order, and what is wrong with them.
#pragma once

#include "host/io/images/file_set.hpp"
#include "host/io/images/image.hpp"

namespace snmf {

struct ListedImage {
  /// The file's index in FileSet::walk's order.
  Index place = 0;
  std::string name;
  /// Has no pixels. Its shape is empty until the file is decoded, and after an error.
  Image header = {};
  /// The error message, starting with the file's name.
  std::string fault = {};

  /// Sets `header`, or on an error sets `fault` and returns an empty image.
  Image decode(const FileSet::Bytes& bytes, Decode wanted);
};

struct ImageList {
  /// In natural order, folder by folder.
  std::vector<ListedImage> images;
  /// Such as "README is no image".
  std::vector<std::string> left_out;
};

/// Decodes the first `most_decoded` images. Hidden files and snmf's own results are passed over.
ImageList list_images(const FileSet& files, Index most_decoded, Decode wanted);

/// Throws InputError, naming every image that has a fault, if any has.
void require_readable(const FileSet& files, const std::vector<ListedImage>& images);

/// The most common size and depth among the images decoded so far.
Image usual_header(const std::vector<ListedImage>& images);

/// Throws InputError, naming every image that differs from the usual, if any does.
void require_alike(const FileSet& files, const std::vector<ListedImage>& images, bool in_size);

}  // namespace snmf
