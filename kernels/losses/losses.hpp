// The table of losses, and the measures of a fit that work for any of them.
#pragma once

#include "kernels/losses/beta.hpp"
#include "kernels/losses/frobenius.hpp"
#include "kernels/losses/huber.hpp"
#include "kernels/losses/kl.hpp"

namespace snmf::kernels {

inline constexpr std::array kLosses{Loss::kFrobenius, Loss::kKl, Loss::kItakuraSaito, Loss::kBeta,
                                    Loss::kHuber};

/// Calls f with a value of the loss's type.
template <class F>
SNMF_HOST_AND_DEVICE constexpr auto with_loss(Loss loss, F f) {
  switch (loss) {
    case Loss::kKl:
      return f(KlLoss{});
    case Loss::kItakuraSaito:
      return f(ItakuraSaitoLoss{});
    case Loss::kBeta:
      return f(BetaLoss{});
    case Loss::kHuber:
      return f(HuberLoss{});
    case Loss::kFrobenius:
      break;
  }
  return f(FrobeniusLoss{});
}

template <class L>
inline constexpr bool kIsLeastSquares = L::kTraits.is_least_squares;

SNMF_HOST_AND_DEVICE bool is_least_squares(Loss loss) {
  return with_loss(loss, [](auto kind) { return kIsLeastSquares<decltype(kind)>; });
}

template <class L>
inline constexpr bool kNeedsEveryEntry = L::kTraits.needs_every_entry;

SNMF_HOST_AND_DEVICE bool needs_every_entry(Loss loss) {
  return with_loss(loss, [](auto kind) { return kNeedsEveryEntry<decltype(kind)>; });
}

/// Calls f with the type that gives a loss's slope. Like the switch above, it has no default, so that the
/// compiler names every place that a new loss needs.
template <class F>
SNMF_HOST_AND_DEVICE auto with_dense_loss(Loss loss, F f) {
  switch (loss) {
    case Loss::kHuber:
      return f(HuberLoss{});
    case Loss::kFrobenius:
    case Loss::kKl:
    case Loss::kItakuraSaito:
    case Loss::kBeta:
      break;
  }
  return f(BetaLoss{});
}

/// One entry's term under a loss that a sparse X can have. V is a number or a SIMD pack of T.
template <class T, class V>
SNMF_HOST_AND_DEVICE V entry_loss(Loss loss, V x, V fitted) {
  return loss == Loss::kKl ? KlLoss::entry(x, fitted, T{}) : FrobeniusLoss::entry(x, fitted, T{});
}

/// The change to the sums for an all-zero X when one entry is x instead, or is missing.
SNMF_HOST_AND_DEVICE FitSums sparse_correction(Loss loss, double x, double fitted, bool is_missing) {
  if (is_missing) return {-fitted * fitted, -fitted};
  return {x * (x - 2 * fitted), is_least_squares(loss) ? 0 : entry_loss<double>(loss, x, fitted) - fitted};
}

/// A loss on one matrix: its terms, and their sums as figures relative to the data. See
/// RestartRecord::misfit.
struct FitScale {
  Loss loss;
  double data_squares;
  double data_sum;
  /// Beta, or Huber's delta.
  double parameter = 0;
  /// Only if the loss needs every entry: the weighted sum of x^degree.
  double data_powers = 0;

  template <class T, class V>
  [[nodiscard]] SNMF_HOST_AND_DEVICE V entry(V x, V fitted) const {
    if (!needs_every_entry(loss)) return entry_loss<T>(loss, x, fitted);
    return with_dense_loss(loss, [&](auto kind) { return kind.entry(x, fitted, static_cast<T>(parameter)); });
  }
  /// Under least squares or KL, `parameter` must be its beta.
  template <class T, class V>
  [[nodiscard]] SNMF_HOST_AND_DEVICE Slope<V> slope(V x, V fitted) const {
    return with_dense_loss(loss, [&](auto kind) { return kind.slope(x, fitted, static_cast<T>(parameter)); });
  }
  [[nodiscard]] SNMF_HOST_AND_DEVICE double update_power() const {
    if (!needs_every_entry(loss)) return 1;
    return with_dense_loss(loss, [&](auto kind) { return kind.update_power(parameter); });
  }
  [[nodiscard]] SNMF_HOST_AND_DEVICE double degree() const {
    return with_loss(loss, [&](auto kind) { return kind.degree(parameter); });
  }

  [[nodiscard]] SNMF_HOST_AND_DEVICE double relative_error(const FitSums& sums) const {
    return sqrt(larger(0.0, sums.squares) / data_squares);
  }
  [[nodiscard]] SNMF_HOST_AND_DEVICE double total(const FitSums& sums) const {
    return is_least_squares(loss) ? sums.squares : sums.divergence;
  }
  /// Twice the loss at a misfit of 1: the sum of x^degree.
  [[nodiscard]] SNMF_HOST_AND_DEVICE double data_size() const {
    return needs_every_entry(loss) ? data_powers : (is_least_squares(loss) ? data_squares : data_sum);
  }
  [[nodiscard]] SNMF_HOST_AND_DEVICE double misfit(const FitSums& sums) const {
    return sqrt(2 / total_per_loss() * larger(0.0, total(sums)) / data_size());
  }
  /// Least squares sums the squares, and its loss is half of that.
  [[nodiscard]] SNMF_HOST_AND_DEVICE double total_per_loss() const { return is_least_squares(loss) ? 2 : 1; }
  /// Adds a term in the units of `total`, such as that of shrinkage.
  [[nodiscard]] double with_term(double known_misfit, double term) const {
    return term > 0 ? hypot(known_misfit, misfit({term, term})) : known_misfit;
  }
};

}  // namespace snmf::kernels
