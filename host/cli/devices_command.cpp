#include <fmt/format.h>

#include <algorithm>

#include "host/cli/machine_commands.hpp"
#include "host/core/names.hpp"

namespace snmf {

void run_devices() {
  const DeviceSurvey survey = survey_devices();
  Device previous = Device::kAuto;
  for (const DeviceReport& report : survey.devices) {
    fmt::print("{:<5} {}{}: self-check {}\n", name_of(report.device), report.description,
               report.device == previous ? "" : " (used)",
               report.failure.empty() ? "passed" : "FAILED: " + report.failure);
    previous = report.device;
  }
  if (!survey.why_no_gpu.empty()) fmt::print("cuda  none: {}\n", survey.why_no_gpu);
  if (!std::ranges::all_of(survey.devices,
                           [](const DeviceReport& report) { return report.failure.empty(); })) {
    throw std::runtime_error("a device failed its self-check");
  }
}

}  // namespace snmf
