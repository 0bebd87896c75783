#include "host/engine/codec.hpp"
#include "host/engine/job.hpp"

namespace snmf {
namespace kernels {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SlotImage, restart, factors, solver_state, previous)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Convergence, errors, gain)

}  // namespace kernels

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Refinement, stage, is_between_stages, has_gained, replacements,
                                   needs_float64, kept, kept_is_float64)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Underway, image, iteration, convergence, has_ended, record,
                                                trace, refinement)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(JobState, census, underway, solve_seconds, analysis_seconds,
                                                refines, shrinkage)

std::string encode(const JobState& state) { return to_bytes(state); }
JobState decode_job_state(std::string_view bytes) { return from_bytes<JobState>(bytes); }

}  // namespace snmf
