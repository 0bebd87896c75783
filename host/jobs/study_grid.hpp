#pragma once

#include "host/methods/study/study.hpp"

namespace snmf {

/// From a settled config. Throws InputError, naming the cell, if one cannot be made or fitted.
Study study_of(const Json& config, std::optional<Shape> input_shape);

}  // namespace snmf
