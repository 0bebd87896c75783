#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "snmf/export.hpp"

namespace snmf {

enum class Device { kAuto, kCpu, kCuda };
enum class Precision { kFloat32, kFloat64 };

/// Where a job runs, and with how much of the machine.
struct Resources {
  /// kCuda is an InputError without a GPU.
  Device device = Device::kAuto;
  /// One of the visible GPUs, from 0 and modulo their number. If absent, restarts are spread over all of
  /// them.
  std::optional<unsigned> gpu = std::nullopt;
  /// CPU threads; 0 is every core that the process may use.
  int threads = 0;
  /// Bytes that the job may hold, on the host and on a GPU alike; by default, what is free.
  std::optional<std::uint64_t> memory_limit = std::nullopt;
  /// Where several processes on one machine share a job: which this is, and how many there are. They divide
  /// the GPUs and, unless there is a `memory_limit`, the free memory.
  int process = 0;
  int processes = 1;
};

struct DeviceReport {
  Device device = Device::kCpu;
  std::string description;
  /// Empty if the device gave the known answers, else what went wrong.
  std::string failure;
};

struct DeviceSurvey {
  /// Each CPU instruction set that runs here, best first, then each GPU.
  std::vector<DeviceReport> devices;
  /// Empty if there is a GPU.
  std::string why_no_gpu;
};

/// Lists the devices and runs small problems with known answers on each.
SNMF_API DeviceSurvey survey_devices();

}  // namespace snmf
