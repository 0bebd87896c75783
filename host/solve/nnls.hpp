#pragma once

#include <vector>

#include "snmf/matrix.hpp"

namespace snmf {

/// The h >= 0 that minimises h'Gh / 2 - overlaps'h, by Lawson and Hanson's active set. G is positive
/// semi-definite.
std::vector<double> non_negative_minimum(const Matrix& gram, const std::vector<double>& overlaps,
                                         std::vector<double> start = {});

/// The same problem for many samples. With the inverse at hand, a code with few zeros costs only as much as
/// those do.
class SharedGram {
 public:
  SharedGram() = default;
  explicit SharedGram(Matrix gram);
  [[nodiscard]] std::vector<double> minimum(const std::vector<double>& overlaps) const;

 private:
  Matrix gram_;
  /// Empty if it would be inaccurate.
  Matrix inverse_;
};

}  // namespace snmf
