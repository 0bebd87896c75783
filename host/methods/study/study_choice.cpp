#include "host/methods/study/study_choice.hpp"

#include <algorithm>

#include "host/methods/study/estimate.hpp"
#include "host/solve/device_choice.hpp"

namespace snmf {
namespace {

/// How long a trial may take, if one could change the choice and the study is long enough to repay it.
std::optional<double> seconds_for_trial(const Study& study, const Resources& resources,
                                        const Workload& usual) {
  constexpr double kShareOfStudy = 0.05;
  constexpr double kMostSeconds = 1;
  if (resources.device != Device::kAuto) return std::nullopt;
  Workload longest = usual;
  for (Fits& fits : longest.fits) fits.iterations = static_cast<double>(fits.problem.stop.max_iter);
  if (!may_take_gpu(resources, longest)) return std::nullopt;
  const double seconds = std::min(kMostSeconds, kShareOfStudy * least_seconds(resources, usual));
  // Each worker tries a few restarts at the least.
  const Index least_restarts = (usual.needs_blas() ? 1 : kLeastFusedTrial) *
                               std::min<Index>(thread_count(resources), std::ssize(study.cells));
  const double shortest =
      cpu_seconds(resources, usual) * static_cast<double>(least_restarts) / study.all_work();
  return shortest <= seconds ? std::optional(seconds) : std::nullopt;
}

StudyPlan plan_with(const Study& study, const Resources& resources, const Workload& workload) {
  const auto check_fit = [&](const kernels::Backend& gpu) { plan_on(study, {&gpu, ""}, resources); };
  return plan_on(study, choose_backend(resources, workload, check_fit), resources);
}

}  // namespace

StudyPlan plan_study(const Study& study, const Resources& resources, double machines) {
  if (study.restarts == 0) return plan_on(study, {cpus().front().get(), ""}, resources);
  const Workload usual = workload_of(study, machines);
  const std::optional<double> seconds = seconds_for_trial(study, resources, usual);
  return plan_with(study, resources,
                   seconds ? estimate_study(study, resources, machines, *seconds).workload : usual);
}

void plan_study_ahead(const Study& study, const Resources& resources, double machines) {
  const Workload usual = workload_of(study, machines);
  plan_ahead(resources, usual, [&](const Resources& own) { return plan_with(study, own, usual); });
}

}  // namespace snmf
