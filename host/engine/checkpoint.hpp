// A job's state as bytes: a prefix, a checksum, and then the JobState in CBOR.
#pragma once

#include "host/engine/restart_loop.hpp"

namespace snmf {

/// The data's hash, and the options that a checkpoint depends on.
JobIdentity identity_of(const std::string& data_hash, const Options& options,
                        const kernels::Problem& problem);

/// Only the last checkpoint stays in a store, so only that is compressed, on these threads.
std::string encode_checkpoint(const JobState& state, bool is_last, int threads);

/// Throws BadCheckpoint if the bytes are damaged or belong to another job.
JobState decode_checkpoint(std::string_view bytes, const JobIdentity& job, const kernels::ScaledData& data,
                           Index rank);

}  // namespace snmf
