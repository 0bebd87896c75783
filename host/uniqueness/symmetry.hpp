// Second solutions that the data's own symmetries give. If reordering X's rows and columns, or transposing
// it, leaves X as it is, then doing the same to the factors gives a fit that ties. Restarts may never find
// that one, since they can all break the tie the same way.
#pragma once

#include <functional>

#include "host/solve/solution.hpp"

namespace snmf {

struct SymmetrySearch {
  /// An image counts only if it is further than this from the solution.
  double least_distance;
  /// Whether the model also allows the factors to change places.
  bool may_transpose;
  /// The budget, in visits to an entry of X. A matrix that would use it up in a few passes is not searched.
  double visits;
};

/// Offers images of the solution to `wants_more`, until that returns false. If any symmetry moves the
/// solution, one of these does. Entries count as equal to ten digits, so the caller must check each image's
/// fit. Returns false if the budget ran out first.
bool for_each_symmetric_image(const Factors& solution, const kernels::ScaledData& data, SymmetrySearch search,
                              const std::function<bool(const Factors&)>& wants_more);

}  // namespace snmf
