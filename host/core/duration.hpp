#pragma once

#include <string>

namespace snmf {

/// Such as "0.25 s", "40 s" or "3.5 h".
std::string describe_duration(double seconds);

}  // namespace snmf
