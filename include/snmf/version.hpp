#pragma once

namespace snmf {

inline constexpr const char* kVersion = "0.3.0";

}  // namespace snmf
