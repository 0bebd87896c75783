// How many instances of a study got each verdict, with its scopes apart.
#pragma once

#include "host/core/json.hpp"
#include "host/core/names.hpp"

namespace snmf {

struct ScopedVerdict {
  Uniqueness uniqueness;
  Scope scope;

  /// The other two verdicts claim nothing, so they have no scope to tell apart.
  [[nodiscard]] bool has_scope() const { return uniqueness <= Uniqueness::kNotUnique; }
};

inline constexpr std::array<ScopedVerdict, 8> kScopedVerdicts{
    {{Uniqueness::kUnique, Scope::kData},
     {Uniqueness::kUnique, Scope::kFittedProduct},
     {Uniqueness::kLocallyUnique, Scope::kData},
     {Uniqueness::kLocallyUnique, Scope::kFittedProduct},
     {Uniqueness::kNotUnique, Scope::kData},
     {Uniqueness::kNotUnique, Scope::kWithinNoise},
     {Uniqueness::kNoAlternativeFound, Scope::kData},
     {Uniqueness::kInconclusive, Scope::kData}}};

struct VerdictCounts {
  /// In the order of kScopedVerdicts.
  std::array<Index, kScopedVerdicts.size()> counts{};

  /// `finding` is a row of instances.csv.
  void add(const Json& finding) {
    for (std::size_t i = 0; i < counts.size(); ++i) {
      const auto [uniqueness, scope] = kScopedVerdicts.at(i);
      counts.at(i) +=
          finding["verdict"] == name_of(uniqueness) && finding["verdict_scope"] == name_of(scope) ? 1 : 0;
    }
  }

  /// In any scope, if none is given.
  [[nodiscard]] Index of(Uniqueness uniqueness, std::optional<Scope> scope = {}) const {
    Index sum = 0;
    for (std::size_t i = 0; i < counts.size(); ++i) {
      const ScopedVerdict& each = kScopedVerdicts.at(i);
      sum += each.uniqueness == uniqueness && each.scope == scope.value_or(each.scope) ? counts.at(i) : 0;
    }
    return sum;
  }
};

}  // namespace snmf
