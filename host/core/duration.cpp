#include "host/core/duration.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace snmf {

std::string describe_duration(double seconds) {
  if (seconds < 90) return fmt::format("{:.2g} s", std::max(seconds, 0.001));
  if (seconds < 5400) return fmt::format("{:.0f} min", seconds / 60);
  return seconds < 72 * 3600 ? fmt::format("{:.1f} h", seconds / 3600)
                             : fmt::format("{:.0f} days", seconds / 86400);
}

}  // namespace snmf
