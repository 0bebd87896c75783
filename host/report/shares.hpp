// Counts and shares of a study's instances.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/core/names.hpp"
#include "snmf/matrix.hpp"

namespace snmf {

/// A share of independent trials, with its 95% interval.
struct Share {
  static constexpr double kZ = 1.959963984540054;

  double value;
  double low;
  double high;

  /// With Wilson's interval.
  Share(Index count, Index trials) : value(static_cast<double>(count) / static_cast<double>(trials)) {
    const double spread = kZ * kZ / static_cast<double>(trials);
    const double centre = (value + spread / 2) / (1 + spread);
    const double half = std::sqrt(spread * (value * (1 - value) + spread / 4)) / (1 + spread);
    low = count == 0 ? 0 : centre - half;
    high = count == trials ? 1 : centre + half;
  }

  /// The mean of trials whose outcomes are themselves shares. The interval is Agresti and Coull's: about two
  /// trials of 0 and two of 1 are added, which keeps it wide where a few trials happen to agree.
  Share(double sum, double sum_of_squares, Index trials) : value(sum / static_cast<double>(trials)) {
    const double all = static_cast<double>(trials) + kZ * kZ;
    const double centre = (sum + kZ * kZ / 2) / all;
    const double variance = (sum_of_squares + kZ * kZ / 2) / all - centre * centre;
    const double half = kZ * std::sqrt(variance / all);
    low = std::max(0.0, centre - half);
    high = std::min(1.0, centre + half);
  }
};

struct ScopedVerdict {
  Uniqueness uniqueness;
  Scope scope;

  /// no_alternative_found and inconclusive claim nothing, so they are not split by scope.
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

  void add(Uniqueness uniqueness, Scope scope) {
    for (std::size_t i = 0; i < counts.size(); ++i) {
      const ScopedVerdict& each = kScopedVerdicts.at(i);
      counts.at(i) += each.uniqueness == uniqueness && each.scope == scope ? 1 : 0;
    }
  }

  void add(const VerdictCounts& more) {
    std::ranges::transform(counts, more.counts, counts.begin(), std::plus{});
  }

  [[nodiscard]] Index total() const { return std::reduce(counts.begin(), counts.end()); }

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
