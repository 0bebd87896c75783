// How each column of W holds up when the samples are drawn again.
#pragma once

#include "snmf/factorize.hpp"

namespace snmf {

/// Throws InputError if the job's memory has no room for a draw beside the data.
void check_bootstrap(const DataSize& size, const Options& options);

/// Fits `options.bootstrap` draws of the samples, each from the result's factors. Returns an outcome for each
/// component, or none if there are no draws.
std::vector<BootstrapOutcome> bootstrap(const DataView& x, const Options& options, const Monitor& monitor,
                                        const Result& result);

}  // namespace snmf
