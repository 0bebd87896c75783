// X less its mean sample, with its largest magnitude about 1, and turned if need be so that it is tall. It is
// never held whole.
#pragma once

#include <functional>

#include "host/core/scan.hpp"
#include "snmf/sparse.hpp"

namespace snmf {

class CentredData {
 public:
  /// Every entry is finite. Throws InputError if all are zero.
  CentredData(const DataView& x, const EntryScan& scan);

  [[nodiscard]] bool is_turned() const { return is_turned_; }
  [[nodiscard]] bool is_sparse() const { return x_.sparse() != nullptr; }
  [[nodiscard]] Shape shape() const { return is_turned_ ? x_.shape().transposed() : x_.shape(); }
  [[nodiscard]] int exponent() const { return exponent_; }
  [[nodiscard]] const Matrix& mean() const { return mean_; }
  /// Sums of squares, before and after the mean is taken out.
  [[nodiscard]] double squares() const { return squares_; }
  [[nodiscard]] double variance() const { return variance_; }

  /// Calls f(first row, band) for each band of this many rows. A band is held transposed, and f may overwrite
  /// it.
  void for_each_band(Index rows, const std::function<void(Index, Matrix&)>& f) const;

  /// C V, where C is this matrix.
  [[nodiscard]] Matrix times(const Matrix& v) const;
  /// C'C V.
  [[nodiscard]] Matrix gram_times(const Matrix& v) const;

 private:
  [[nodiscard]] Index rows_in_cache() const;
  [[nodiscard]] Matrix sparse_times(const Matrix& v, bool is_transposed) const;

  DataView x_;
  bool is_turned_;
  int exponent_;
  Matrix mean_;
  double squares_;
  double variance_ = 0;
};

}  // namespace snmf
