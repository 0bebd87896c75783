// The check of a witness: that it is non-negative, keeps the sparseness, and is another solution.
#pragma once

#include "host/checker/certificate.hpp"

namespace snmf::checker {

/// Throws Refusal unless the witness is feasible, and further than `distance` from the factors however the
/// components are paired. Its sparsenesses may differ from theirs by `rounding`.
void check_witness(const Sides& factors, const Sides& witness, Held held, double distance, double rounding);

/// Whether the products' relative difference is at most `tolerance`, apart from the rounding of their
/// entries.
bool have_one_product(const Sides& factors, const Sides& witness, double tolerance);

}  // namespace snmf::checker
