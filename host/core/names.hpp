// How results spell the API's enums, and their settings.
#pragma once

#include <array>

#include "snmf/factorize.hpp"

namespace snmf {

/// The keys of a config that name files.
inline constexpr std::array kPathKeys{"input", "init_w", "init_h", "w", "h", "stop_words_file", "model"};

/// In the order of Uniqueness.
inline constexpr std::array kVerdictNames{"unique", "locally_unique", "not_unique", "no_alternative_found",
                                          "inconclusive"};

inline const char* name_of(Uniqueness uniqueness) { return kVerdictNames.at(static_cast<int>(uniqueness)); }
inline const char* name_of(Status status) {
  return std::array{"converged", "max_iter", "failed"}.at(static_cast<int>(status));
}
inline const char* name_of(LocalTest test) {
  return std::array{"not_run", "passed", "failed"}.at(static_cast<int>(test));
}
inline const char* name_of(SolutionClass::Kind kind) {
  return std::array{"best", "rival", "worse"}.at(static_cast<int>(kind));
}
inline const char* name_of(Scope scope) {
  return std::array{"data", "fitted_product", "within_noise"}.at(static_cast<int>(scope));
}
inline const char* name_of(Device device) { return device == Device::kCuda ? "cuda" : "cpu"; }
inline const char* name_of(Path path) { return path == Path::kFused ? "fused" : "general"; }

}  // namespace snmf
