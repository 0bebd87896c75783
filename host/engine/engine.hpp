// The public entry points on a back end of the caller's choosing.
#pragma once

#include "host/engine/spread.hpp"
#include "snmf/project.hpp"

namespace snmf {

/// If X has missing entries that `placement` did not allow for, the job is planned again. `known` is a
/// scan of X with its hash, which saves a pass.
Result factorize_on(Placement placement, const DataView& x, const Options& options,
                    const Monitor& monitor = {}, std::string_view checkpoint = {}, const Peers& peers = {},
                    const EntryScan* known = nullptr);
/// The other MPI ranks' part in that.
void help_factorize(const DataView& given_x, const Options& given_options, Network& network);
Projected project_on(const kernels::Backend& backend, const MatrixView& x, const ProjectOptions& options);

/// Throws std::runtime_error unless the back end gives known answers.
void self_check(const kernels::Backend& backend);

}  // namespace snmf
