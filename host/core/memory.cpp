#include "host/core/memory.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <string_view>

#include "host/core/stopwatch.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

/// From a line such as "MemAvailable:  123 kB".
double proc_bytes(const char* file, std::string_view key, double otherwise) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(key)) return std::stod(line.substr(key.size())) * 1024;
  }
  return otherwise;
}

double limit_of_group_and_parents(const std::filesystem::path& mount, std::filesystem::path group,
                                  const char* file) {
  double limit = HUGE_VAL;
  for (group = group.relative_path();; group = group.parent_path()) {
    double value = 0;
    if (std::ifstream(mount / group / file) >> value) limit = std::min(limit, value);
    if (group.empty()) return limit;
  }
}

Budget tighter(const Resources& resources, Budget available) {
  if (!resources.memory_limit || static_cast<double>(*resources.memory_limit) > available.bytes)
    return available;
  return {static_cast<double>(*resources.memory_limit), "memory_limit is"};
}

}  // namespace

double control_group_limit(const std::filesystem::path& root) {
  double limit = HUGE_VAL;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::string group = line.substr(line.find(':', line.find(':') + 1) + 1);
    if (line.starts_with("0::")) {
      limit = std::min(limit, limit_of_group_and_parents(root / "sys/fs/cgroup", group, "memory.max"));
    } else if (line.find(":memory:") != std::string::npos) {
      limit = std::min(
          limit, limit_of_group_and_parents(root / "sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
    }
  }
  return limit;
}

double address_space_limit() {
  rlimit limit{};
  return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY
             ? static_cast<double>(limit.rlim_cur)
             : HUGE_VAL;
}

double unused_address_space() {
  const double limit = address_space_limit();
  return std::isinf(limit) ? limit : limit - proc_bytes("/proc/self/status", "VmSize:", 0);
}

double host_capacity() {
  // Asking the system takes as long as a small fit, and this process's own use does not change the answer.
  constexpr double kFreshSeconds = 0.1;
  const auto held = [] { return proc_bytes("/proc/self/status", "RssAnon:", 0); };
  thread_local Stopwatch age;
  thread_local double capacity = 0;
  if (capacity == 0 || age.seconds() > kFreshSeconds) {
    capacity =
        std::min(control_group_limit(), held() + proc_bytes("/proc/meminfo", "MemAvailable:", HUGE_VAL));
    age = {};
  }
  const double unused = unused_address_space();
  return std::isinf(unused) ? capacity : std::min(capacity, held() + unused);
}

void Budget::require(double needed, const std::string& what) const {
  if (needed <= bytes) return;
  throw InputError(fmt::format("too big for memory: {} needs {}, but {} {}", what, format_bytes(needed),
                               source, format_bytes(bytes)));
}

Budget host_budget(const Resources& resources) {
  // The rest is for the program itself, and for whatever else the machine does meanwhile.
  constexpr double kUsableShare = 0.9;
  return tighter(resources,
                 {kUsableShare * host_capacity() / (resources.memory_limit ? 1 : resources.processes),
                  "this machine can spare"});
}

Budget gpu_budget(const Resources& resources, double free_bytes) {
  return tighter(resources, {free_bytes, "the GPU can spare"});
}

std::string format_bytes(double bytes) {
  constexpr std::array kUnits{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.4g} {}", bytes, kUnits.at(unit));
}

}  // namespace snmf
