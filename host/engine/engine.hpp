// The public entry points on a back end of the caller's choosing.
#pragma once

#include "host/solve/plan.hpp"
#include "snmf/project.hpp"

namespace snmf {

/// If X has missing entries that `placement` did not allow for, the job is planned again.
Result factorize_on(Placement placement, const DataView& x, const Options& options,
                    const Monitor& monitor = {}, std::string_view checkpoint = {});
Projected project_on(const kernels::Backend& backend, const MatrixView& x, const ProjectOptions& options);

/// Throws std::runtime_error unless the back end gives known answers.
void self_check(const kernels::Backend& backend);

}  // namespace snmf
