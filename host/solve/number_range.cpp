#include "host/solve/number_range.hpp"

#include <fmt/format.h>

#include "host/core/blocks.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

/// All of these are in solver units, where the largest entry is about 1. Float32's factors have a floor of
/// 1e-14.
constexpr double kLeastInFloat32 = 1e-8;
constexpr double kMostPenaltyInFloat32 = 1e12;

struct SmallEntries {
  double least_positive = 1;
  bool has_zero = false;
};

SmallEntries small_entries_of(const DataView& x, int exponent) {
  SmallEntries small;
  for_each_stored(x, exponent, [&](Index, Index, double value) {
    small.has_zero = small.has_zero || value == 0;
    if (value > 0) small.least_positive = std::min(small.least_positive, value);
  });
  return small;
}

/// Below a beta of 1, an entry counts in the loss however small it is, so its fit must be able to follow it.
void suit_precision_to_small_entries(kernels::ScaledData& data, double beta) {
  // From here up, the fit's floor costs an entry less than float32 can see.
  constexpr double kHarmlessBeta = 0.5;
  // A slope is the fit to the power beta - 1, and must stay finite with room to spare.
  const double least_in_float64 = std::pow(1e-240, 1 / std::max(2.0, 1 - beta));
  const SmallEntries small = small_entries_of(data.x, data.exponent);
  if (beta >= kHarmlessBeta || (small.least_positive >= kLeastInFloat32 && !small.has_zero)) return;
  if (beta <= 0 && (small.least_positive < least_in_float64 || small.has_zero)) {
    throw InputError(fmt::format(
        "the smallest entry is under {:.0e} times the largest, which is more than this divergence can span; "
        "mark such entries as missing, or add a larger constant",
        least_in_float64));
  }
  data.terms.needs_float64 = true;
  data.terms.least_factor_entry =
      std::max(small.least_positive, least_in_float64) * kernels::kEpsilon<double>;
}

}  // namespace

void suit_precision_to(kernels::ScaledData& data, Loss loss) {
  kernels::ModelTerms& terms = data.terms;
  const kernels::FitScale scale = data.fit_scale(loss);
  if (scale.degree() < 1) suit_precision_to_small_entries(data, scale.degree());
  if (loss == Loss::kHuber && terms.parameter < kLeastInFloat32) terms.needs_float64 = true;
  if (terms.weights && small_entries_of(terms.weights->view(), 0).least_positive <
                           kLeastInFloat32 * std::ranges::max(terms.weights->values()))
    terms.needs_float64 = true;
  for (const Penalty& penalty : terms.penalties) {
    if (!is_too_large_for_float32(penalty)) continue;
    terms.needs_float64 = true;
    terms.least_factor_entry =
        std::min(terms.least_factor_entry, DBL_EPSILON * DBL_EPSILON / std::max(penalty.l1, penalty.l2));
  }
}

bool is_too_large_for_float32(Penalty penalty) {
  return std::max(penalty.l1, penalty.l2) > kMostPenaltyInFloat32;
}

Options in_float64(Options options) {
  options.precision = Precision::kFloat64;
  options.tf32 = false;
  return options;
}

}  // namespace snmf
