#pragma once

#include "host/io/images/image.hpp"
#include "host/io/input.hpp"

namespace snmf {

/// Each image of a folder or an archive, or a single one, as one column. Images that are not chosen need
/// not be readable.
Input open_image_set(const std::filesystem::path& path, const ImageOptions& options,
                     const SideChoice& columns);

/// One image as the matrix of its grey values.
Input open_image(const std::filesystem::path& path, const ImageOptions& options);

/// A stack of images from an array, in the colours and the order that are wanted.
Input with_image_layout(Input stack, const ImageOptions& options);

}  // namespace snmf
