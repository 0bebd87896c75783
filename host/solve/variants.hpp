#pragma once

#include "kernels/backend.hpp"

namespace snmf {

/// Those that SNMF_VARIANTS names, between commas. Throws InputError for an unknown name.
kernels::Variants chosen_variants();

}  // namespace snmf
