// components.svg: each component with its share, the largest first.
#pragma once

#include "host/report/pictures.hpp"

namespace snmf {

/// Images are drawn as tiles. Any other data gets each component's profile or top features, beside the
/// samples' codes. `names` are those of the first components.
std::string components_svg(const Matrix& w, const Matrix& h, const Dataset& dataset,
                           const std::vector<std::string>& names = {});

}  // namespace snmf
