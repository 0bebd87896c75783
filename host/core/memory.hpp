#pragma once

#include <filesystem>
#include <string>

#include "snmf/devices.hpp"

namespace snmf {

/// The tightest memory limit of this process's control group and its parents, or infinity.
/// `root` is where /proc and /sys are.
double control_group_limit(const std::filesystem::path& root = "/");

/// What the process can hold in all: its own memory now and what is free, within any container or ulimit.
double host_capacity();

/// Bytes that a job may use, and what says so, for messages.
struct Budget {
  double bytes;
  std::string source;

  /// Throws InputError if `needed` is more.
  void require(double needed, const std::string& what) const;
};

Budget host_budget(const Resources& resources);
Budget gpu_budget(const Resources& resources, double free_bytes);

/// Such as "1.5 GiB".
/// Both are infinite unless ulimit -v is set.
double address_space_limit();
double unused_address_space();

std::string format_bytes(double bytes);

}  // namespace snmf
