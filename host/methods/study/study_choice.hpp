// Picks a study's device, and plans the study on it.
#pragma once

#include "host/methods/study/study.hpp"

namespace snmf {

/// Under Device::kAuto this may run a short trial on the CPU, so the study must have its data. `machines`
/// share the work.
StudyPlan plan_study(const Study& study, const Resources& resources, double machines = 1);

/// Before the study's input loads: throws InputError if it cannot run, and starts a GPU that it may want.
void plan_study_ahead(const Study& study, const Resources& resources, double machines);

}  // namespace snmf
