#include "host/jobs/kept_device.hpp"

#include "host/solve/backends.hpp"

namespace snmf {
namespace {

constexpr const char* kAutoChose = "auto_chose";

}  // namespace

bool keep_device(Device began, Device chosen, Resources& resources, const JobContext& context) {
  if (resources.device != Device::kAuto || began == chosen) return false;
  if (began == Device::kCuda && gpus().backends.empty()) {
    context.say("note: this job began on a GPU and goes on without one, which rounds differently\n");
    return false;
  }
  resources.device = began;
  return true;
}

Device device_begun_on(const JobContext& context, Device chosen) {
  if (context.out.empty() || context.overwrite) return chosen;
  return choice_in(OutputFolder::job_in(context.out), kAutoChose, chosen);
}

void note_device(Device chosen, const JobContext& context, OutputFolder::Claim& claim) {
  if (claim.job.value("device", Json()) != name_of(Device::kAuto)) return;
  const Json there = OutputFolder::job_in(context.out);
  Json settings = there;
  settings.erase(kAutoChose);
  if (settings == claim.job) {
    claim.job = there;
  } else {
    claim.job[kAutoChose] = name_of(chosen);
  }
}

}  // namespace snmf
