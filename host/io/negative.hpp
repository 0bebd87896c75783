// Negative entries, as the noise of a spectrum or a subtracted background leaves them.
#pragma once

#include "host/io/input.hpp"

namespace snmf {

/// Those that are finite become zero.
Input with_negatives_zeroed(Input input);

/// How many there are, how large beside the rest, and the way on. Empty if there are none.
std::string describe_negatives(const DataView& x);

}  // namespace snmf
