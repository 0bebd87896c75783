// Negative entries, as the noise of a spectrum or a subtracted background leaves them.
#pragma once

#include "host/io/input.hpp"

namespace snmf {

/// Finite negative entries become zero.
Input with_negatives_zeroed(Input input);

/// For an error message: the negative entries' count and size, and the remedy. Empty if there are none.
std::string describe_negatives(const DataView& x);

}  // namespace snmf
