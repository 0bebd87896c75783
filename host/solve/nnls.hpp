#pragma once

#include <vector>

#include "snmf/matrix.hpp"

namespace snmf {

/// The h >= 0 that minimises h'Gh / 2 - overlaps'h, by Lawson and Hanson's active set. G is positive
/// semi-definite.
std::vector<double> non_negative_minimum(const Matrix& gram, const std::vector<double>& overlaps);

}  // namespace snmf
