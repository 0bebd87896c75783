#pragma once

#include <filesystem>
#include <string>

#include "snmf/devices.hpp"

namespace snmf {

/// The tightest memory limit of this process's control group and its parents, or infinity.
/// `root` is where /proc and /sys are.
double control_group_limit(const std::filesystem::path& root = "/");

/// The most memory the process can hold: its current use plus what is free, within any container or ulimit.
double host_capacity();

/// The bytes that a job may use, and the source of that limit for messages.
struct Budget {
  double bytes;
  std::string source;

  /// Throws InputError if `needed` is more.
  void require(double needed, const std::string& what) const;
};

Budget host_budget(const Resources& resources);
Budget gpu_budget(const Resources& resources, double free_bytes);

/// The limit set by ulimit -v and how much of it is unused, in bytes. Both are infinite without a limit.
double address_space_limit();
double unused_address_space();

/// Such as "1.5 GiB".
std::string format_bytes(double bytes);

}  // namespace snmf
