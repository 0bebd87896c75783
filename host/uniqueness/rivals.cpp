#include "host/uniqueness/rivals.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/solve/recheck.hpp"
#include "host/solve/steady_loss.hpp"
#include "host/uniqueness/measured.hpp"
#include "host/uniqueness/restart_tally.hpp"

namespace snmf {
namespace {

double misfit_of(const std::vector<double>& losses) {
  return std::sqrt(std::reduce(losses.begin(), losses.end()));
}

/// A penalty or a fixed column may leave a component unused. What remains of it then points anywhere.
void overlook_unused(const Factors& first, const Factors& second, Match& pairing) {
  constexpr double kNegligible = 1e-4;
  const std::vector<double> ours = weights_of(first);
  const std::vector<double> theirs = weights_of(second);
  for (std::size_t k = 0; k < ours.size(); ++k) {
    if (std::max(ours[k], theirs[pairing.partners[k]]) <= kNegligible * std::ranges::max(ours))
      pairing.lower_cosines[k] = 1;
  }
}

/// Ranks witnesses, lowest first: exact ties, furthest first, and then the others by their t statistic.
std::pair<bool, double> weakness(const Comparison& comparison) {
  const bool is_tie = comparison.outcome == Comparison::kTie;
  return {!is_tie,
          is_tie ? -std::round(comparison.pairing.distance / kSameSolution) : comparison.t.value_or(0)};
}

}  // namespace

RivalTest::RivalTest(const Factors& solution, const kernels::ScaledData& data,
                     const kernels::Problem& problem, RivalThresholds thresholds, Rounding rounding)
    : solution_(solution),
      data_(data),
      problem_(problem),
      thresholds_(thresholds),
      rounding_(rounding),
      losses_(sample_losses(solution, data, problem.threads, problem.loss)),
      misfit_(misfit_of(losses_)),
      in_noise_(share_in_noise(solution, data, problem)) {}

bool RivalTest::rules_out(double misfit) const {
  return misfit > std::max(rounding_.exact, misfit_ * std::sqrt(1 + thresholds_.loss) + kDeviceRounding);
}

Comparison RivalTest::compare(const Factors& other, double misfit) const {
  Comparison result{Comparison::kWorse, match(solution_, other), 0, {}};
  if (!problem_.depends_only_on_product()) overlook_unused(solution_, other, result.pairing);
  if (std::ranges::min(result.pairing.lower_cosines) >= thresholds_.cosine) {
    if (!is_clearly_worse(misfit, misfit_)) result.outcome = Comparison::kAgreeing;
    return result;
  }
  if (rules_out(misfit)) return result;
  const std::vector<double> losses = sample_losses(other, data_, problem_.threads, problem_.loss);
  misfit = misfit_of(losses);
  result.extra_loss = (std::pow(misfit / misfit_, 2) - 1) / in_noise_;
  if (std::abs(misfit - misfit_) <= rounding_.tie * in_noise_) {
    result.outcome = Comparison::kTie;
  } else if (std::max(misfit, misfit_) <= rounding_.exact) {
    result.outcome = Comparison::kWithinNoise;
  } else if (result.extra_loss <= thresholds_.loss && std::ssize(losses) < kLeastSamplesForNoise) {
    result.outcome = Comparison::kUndecided;
  } else if (result.extra_loss <= thresholds_.loss) {
    result.t = measured_difference(losses, losses_).in_errors();
    if (result.t < thresholds_.t) result.outcome = Comparison::kWithinNoise;
  }
  return result;
}

Rivals::Rivals(const kernels::ScaledData& data, const kernels::Problem& problem, double cosine)
    : data_(data), problem_(problem), cosine_(cosine), components_(problem.rank) {}

void Rivals::add(const Factors& factors, const Comparison& comparison, const char* source, Index restarts) {
  for (Index k = 0; k < problem_.rank; ++k) {
    ComponentSupport& component = components_[k];
    const double cosine = comparison.pairing.lower_cosines[k];
    component.lowest_cosine = std::min(component.lowest_cosine, cosine);
    component.is_shared = component.lowest_cosine >= cosine_;
    component.rivals_with_it += cosine >= cosine_ ? restarts : 0;
  }
  if (witness_ && weakness(shown_) <= weakness(comparison)) return;
  shown_ = comparison;
  bool keeps_fixed = true;
  for (Index k = 0; k < problem_.fixed_w; ++k)
    keeps_fixed = keeps_fixed && comparison.pairing.partners[k] == k;
  Factors shown =
      in_data_units(keeps_fixed ? in_matching_order(factors, comparison.pairing) : factors, data_);
  witness_ = Witness{std::move(shown[kW]),
                     shown[kH].transposed(),
                     measure_fit(factors, data_, problem_.threads).error(),
                     comparison.pairing.distance,
                     source,
                     comparison.t};
}

void Rivals::conclude(Verdict& verdict) const {
  verdict.uniqueness = Uniqueness::kNotUnique;
  verdict.witness = witness_;
  verdict.components = components_;
  verdict.scope = has_tie() ? Scope::kData : Scope::kWithinNoise;
  const double distance = shown_.pairing.distance;
  if (has_tie()) {
    verdict.reason = fmt::format("a second solution fits as well, at a distance of {:.3g}", distance);
  } else if (shown_.t) {
    verdict.reason = fmt::format(
        "a restart with other components fits as well, within the noise: its loss is {:.2g}% higher, which "
        "over "
        "the samples is {:.1f} standard errors",
        100 * shown_.extra_loss, *shown_.t);
  } else {
    verdict.reason = fmt::format(
        "a second solution is exact too, as far as float32 can tell, at a distance of {:.3g}", distance);
  }
}

}  // namespace snmf
