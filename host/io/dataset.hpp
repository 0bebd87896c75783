#pragma once

#include "host/io/input.hpp"

namespace snmf {

/// The matrix that a job works on.
struct Dataset {
  LoadedMatrix matrix;
  /// Of the input as it was read.
  std::string hash;
  Index missing = 0;
  /// Of the matrix as it is here.
  Labels labels = {};
  bool is_table = false;
  /// If it holds images. They are its columns, unless `images_are_rows`.
  std::optional<ImageLayout> images = std::nullopt;
  bool images_are_rows = false;
  /// See Input.
  Index white = 0;
  /// Empty if it came from no file.
  std::string format = {};
  Reading reading = {};
};

/// Lee and Seung's preparation of each image, or of each column if there are none: a mean and a standard
/// deviation of 0.25, and then clipped to [0, 1]. A constant one becomes 0.25. The matrix must be dense.
void normalize_as_lee_and_seung(Dataset& dataset, Keep keep);

}  // namespace snmf
