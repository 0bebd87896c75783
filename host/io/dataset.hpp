#pragma once

#include "host/core/scan.hpp"
#include "host/io/input.hpp"

namespace snmf {

/// The matrix that a job works on.
struct Dataset {
  LoadedMatrix matrix;
  /// Hash of the input as read, before any transposing or normalizing.
  std::string hash;
  Index missing = 0;
  /// The labels of `matrix`, after any transposing.
  Labels labels = {};
  bool is_table = false;
  /// Set if the matrix holds images. They are its columns, unless `images_are_rows`.
  std::optional<ImageLayout> images = std::nullopt;
  bool images_are_rows = false;
  /// See Input::white.
  Index white = 0;
  /// See Input::format. Empty for a matrix that the job built, such as word counts.
  std::string format = {};
  Reading reading = {};
  /// Set if `to_fit` is the input as it was read.
  std::optional<EntryScan> scan = std::nullopt;
  /// The matrix before its entries of no weight were made missing. A checkpoint knows its job by this one.
  std::optional<LoadedMatrix> with_weightless = std::nullopt;

  [[nodiscard]] DataView to_fit() const { return with_weightless ? with_weightless->data() : matrix.data(); }
};

/// Lee and Seung's preprocessing: each image (or else each column) is scaled to a mean and standard deviation
/// of 0.25, then clipped to [0, 1]. A constant one becomes 0.25. The matrix must be dense.
void normalize_as_lee_and_seung(Dataset& dataset, Storage keep);

}  // namespace snmf
