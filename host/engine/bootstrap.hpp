// How each column of W holds up when the samples are drawn again.
#pragma once

#include "snmf/factorize.hpp"

namespace snmf {

/// Throws InputError if the job's memory has no room for a draw beside the data.
void check_bootstrap(const DataSize& size, const Options& options);

/// Fits `options.bootstrap` draws of the samples, each from the result's factors, and fills in its verdict.
void bootstrap(const DataView& x, const Options& options, const Monitor& monitor, Result& result);

}  // namespace snmf
