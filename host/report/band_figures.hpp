// Pictures of how far the components can change.
#pragma once

#include "host/checker/certificate.hpp"
#include "host/io/dataset.hpp"
#include "host/results/output_folder.hpp"
#include "snmf/verdict.hpp"

namespace snmf {

/// bands.svg, and at rank 3 region.svg. Nothing if the verdict has no bands.
Files band_figures(const Matrix& w, const Matrix& h, const Verdict& verdict, checker::Held held,
                   const Dataset& dataset);

/// The feasible region at rank 3. Empty if the factors have a lower rank.
std::string region_svg(const Matrix& w, const Matrix& h, const Bands& bands, checker::Held held);

}  // namespace snmf
