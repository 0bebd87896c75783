#include "host/uniqueness/referee.hpp"

#include <algorithm>

#include "host/solve/recheck.hpp"
#include "host/uniqueness/measured.hpp"
#include "host/uniqueness/restart_tally.hpp"

namespace snmf {
namespace {

double misfit_of(const std::vector<double>& losses) {
  return std::sqrt(std::reduce(losses.begin(), losses.end()));
}

}  // namespace

Referee::Referee(const Factors& solution, const kernels::ScaledData& data, const kernels::Problem& problem,
                 RivalThresholds thresholds, Rounding rounding)
    : solution_(solution),
      data_(data),
      problem_(problem),
      thresholds_(thresholds),
      rounding_(rounding),
      losses_(sample_losses(solution, data, problem.threads, problem.loss)),
      misfit_(misfit_of(losses_)) {}

bool Referee::rules_out(double misfit) const {
  return misfit > std::max(rounding_.exact, misfit_ * std::sqrt(1 + thresholds_.loss) + kDeviceRounding);
}

Comparison Referee::compare(const Factors& other, double misfit) const {
  Comparison result{Comparison::kWorse, match(solution_, other), 0, {}};
  if (std::ranges::min(result.pairing.lower_cosines) >= thresholds_.cosine) {
    if (!is_clearly_worse(misfit, misfit_)) result.outcome = Comparison::kAgreeing;
    return result;
  }
  if (rules_out(misfit)) return result;
  const std::vector<double> losses = sample_losses(other, data_, problem_.threads, problem_.loss);
  misfit = misfit_of(losses);
  result.extra_loss = std::pow(misfit / misfit_, 2) - 1;
  if (std::abs(misfit - misfit_) <= rounding_.tie) {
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

}  // namespace snmf
