#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/reference/reference.hpp"

namespace snmf::test {

/// What anyone would check of a second solution: as good a fit, feasible, and different.
inline testing::AssertionResult is_second_solution(const Matrix& x, const Matrix& w, const Matrix& h,
                                                   const Matrix& other_w, const Matrix& other_h, bool fixed_w,
                                                   bool fixed_h) {
  const double difference =
      reference::relative_error(x, other_w, other_h) - reference::relative_error(x, w, h);
  if (!(std::abs(difference) <= 1e-9))
    return testing::AssertionFailure() << "the errors differ by " << difference;
  const auto sparsenesses = [](const Matrix& vectors) {
    std::vector<double> values(vectors.columns());
    for (Index k = 0; k < vectors.columns(); ++k)
      values[k] = reference::sparseness(reference::column(vectors, k));
    std::ranges::sort(values);
    return values;
  };
  for (const auto& [ours, theirs, is_fixed] :
       {std::tuple(w, other_w, fixed_w), std::tuple(h.transposed(), other_h.transposed(), fixed_h)}) {
    if (!std::ranges::all_of(theirs.values(), [](double value) { return value >= 0; }))
      return testing::AssertionFailure() << "an entry is negative";
    if (is_fixed && !std::ranges::equal(sparsenesses(ours), sparsenesses(theirs),
                                        [](double a, double b) { return std::abs(a - b) <= 1e-10; })) {
      return testing::AssertionFailure() << "a sparseness differs";
    }
  }
  const double distance = reference::distance(w, h, other_w, other_h);
  return distance > 1e-3 ? testing::AssertionSuccess()
                         : testing::AssertionFailure() << "the distance is " << distance;
}

}  // namespace snmf::test
