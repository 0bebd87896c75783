// How configs and results spell the API's enums.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "host/core/method.hpp"
#include "kernels/backend.hpp"

namespace snmf {

// Each list is in the order of its enum.
constexpr auto names_of(Uniqueness /*any*/) {
  return std::array{"unique", "locally_unique", "not_unique", "no_alternative_found", "inconclusive"};
}
constexpr auto names_of(Scope /*any*/) { return std::array{"data", "fitted_product", "within_noise"}; }
constexpr auto names_of(Identity /*any*/) { return std::array{"identified", "moves", "open"}; }
constexpr auto names_of(Status /*any*/) {
  return std::array{"converged", "max_iter", "failed", "time_limit", "interrupted"};
}
constexpr auto names_of(LocalTest /*any*/) { return std::array{"not_run", "passed", "failed"}; }
constexpr auto names_of(SolutionClass::Kind /*any*/) { return std::array{"best", "rival", "worse"}; }
constexpr auto names_of(Device /*any*/) { return std::array{"auto", "cpu", "cuda"}; }
constexpr auto names_of(Path /*any*/) { return std::array{"auto", "fused", "general", "blocks"}; }
constexpr auto names_of(Judge /*any*/) { return std::array{"auto", "always", "never"}; }
constexpr auto names_of(Init /*any*/) { return std::array{"random", "nndsvd", "given", "nndsvdar"}; }
constexpr auto names_of(Precision /*any*/) { return std::array{"float32", "float64"}; }
constexpr auto names_of(Solver /*any*/) {
  return std::array{"auto", "coordinate", "hoyer", "multiplicative", "extrapolated"};
}
constexpr auto names_of(kernels::Generator /*any*/) {
  return std::array{"uniform", "separable_w", "separable_h", "separable", "degenerate", "lognormal", "peaks"};
}
constexpr auto names_of(kernels::Noise /*any*/) { return std::array{"gaussian", "poisson"}; }
constexpr auto names_of(Loss /*any*/) {
  std::array<const char*, kernels::kLosses.size()> names{};
  for (const Loss loss : kernels::kLosses) names.at(static_cast<int>(loss)) = loss_traits(loss).name;
  return names;
}

inline constexpr auto kVerdictNames = names_of(Uniqueness{});

template <class Enum>
const char* name_of(Enum value) {
  return names_of(value).at(static_cast<int>(value));
}

/// Absent if no value has that name.
template <class Enum>
std::optional<Enum> value_named(std::string_view name) {
  constexpr auto kNames = names_of(Enum{});
  const auto found = std::ranges::find(kNames, name);
  return found == kNames.end() ? std::nullopt : std::optional(static_cast<Enum>(found - kNames.begin()));
}

}  // namespace snmf
