#pragma once

namespace snmf {

inline constexpr const char* kVersion = "0.2.0";

}  // namespace snmf
