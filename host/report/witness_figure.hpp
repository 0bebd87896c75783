#pragma once

#include <string>

#include "host/io/dataset.hpp"
#include "snmf/verdict.hpp"

namespace snmf {

/// Each component of W and H beside its match in the witness: first those that do not move, then the
/// rest. `verdict` has a witness. They are drawn as images if the dataset holds some, and else as curves.
std::string witness_svg(const Matrix& w, const Matrix& h, const Verdict& verdict, const Dataset& dataset);

}  // namespace snmf
