// Where the share of instances that are not unique crosses one half.
#pragma once

#include <span>
#include <vector>

#include "snmf/matrix.hpp"

namespace snmf {

/// NaN for whichever lies beyond the values that were tried.
struct Transition {
  double midpoint;
  /// A 95% interval, from drawing the instances again.
  double low;
  double high;
};

/// `values` rise, and `is_not_unique` has for each of them the same instances' verdicts.
Transition transition_of(std::span<const double> values,
                         std::span<const std::vector<bool>* const> is_not_unique);

}  // namespace snmf
