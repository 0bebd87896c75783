// The table of losses, and the measures of a fit that work for any of them.
#pragma once

#include "kernels/losses/frobenius.hpp"
#include "kernels/losses/kl.hpp"

namespace snmf::kernels {

inline constexpr std::array kLosses{Loss::kFrobenius, Loss::kKl};

/// Calls f with a value of the loss's type.
template <class F>
SNMF_HOST_AND_DEVICE constexpr auto with_loss(Loss loss, F f) {
  switch (loss) {
    case Loss::kKl:
      return f(KlLoss{});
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

/// One entry's term. V is a number or a SIMD pack of T.
template <class T, class V>
SNMF_HOST_AND_DEVICE V entry_loss(Loss loss, V x, V fitted) {
  return with_loss(loss, [&](auto kind) { return decltype(kind)::template entry<T>(x, fitted); });
}

/// The change to the sums for an all-zero X when one entry is x instead, or is missing.
SNMF_HOST_AND_DEVICE FitSums sparse_correction(Loss loss, double x, double fitted, bool is_missing) {
  if (is_missing) return {-fitted * fitted, -fitted};
  return {x * (x - 2 * fitted), is_least_squares(loss) ? 0 : entry_loss<double>(loss, x, fitted) - fitted};
}

/// Turns FitSums into figures relative to the data. See RestartRecord::misfit.
struct FitScale {
  Loss loss;
  double data_squares;
  double data_sum;

  [[nodiscard]] SNMF_HOST_AND_DEVICE double relative_error(const FitSums& sums) const {
    return sqrt(larger(0.0, sums.squares) / data_squares);
  }
  [[nodiscard]] SNMF_HOST_AND_DEVICE double total(const FitSums& sums) const {
    return with_loss(loss, [&](auto kind) { return kind.total(sums); });
  }
  [[nodiscard]] SNMF_HOST_AND_DEVICE double data_size() const {
    return with_loss(loss, [&](auto kind) { return kind.data_size(data_squares, data_sum); });
  }
  [[nodiscard]] SNMF_HOST_AND_DEVICE double misfit(const FitSums& sums) const {
    const double terms = larger(0.0, total(sums));
    const double size = data_size();
    return sqrt(with_loss(loss, [&](auto kind) { return kind.squared_misfit(terms, size); }));
  }
  [[nodiscard]] double with_shrinkage(double known_misfit, double term) const {
    return term > 0 ? hypot(known_misfit, misfit({term, term})) : known_misfit;
  }
};

}  // namespace snmf::kernels
