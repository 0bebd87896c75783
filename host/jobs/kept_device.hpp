// What `auto` picks depends on the machine and on the work, but results must not change with those. So a
// resumed job, and every MPI rank, uses the kind of device on which the job began, where it can.
#pragma once

#include "host/jobs/context.hpp"
#include "host/results/output_folder.hpp"

namespace snmf {

/// Sets `resources.device` if `auto` has `chosen` otherwise than the job `began`, and returns whether it did.
bool keep_device(Device began, Device chosen, Resources& resources, const JobContext& context);

// A study's store has its device. For other jobs, these two keep it in the folder's manifest.
/// `chosen`, unless the context's folder holds a job that `auto` began.
Device device_begun_on(const JobContext& context, Device chosen);
void note_device(Device chosen, const JobContext& context, OutputFolder::Claim& claim);

}  // namespace snmf
