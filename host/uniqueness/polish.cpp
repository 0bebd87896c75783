#include "host/uniqueness/polish.hpp"

#include <algorithm>

#include "host/core/sparseness.hpp"
#include "host/solve/backends.hpp"
#include "host/solve/recheck.hpp"
#include "host/uniqueness/anderson.hpp"

namespace snmf {
namespace {

using Vector = Anderson::Vector;

constexpr Index kIterationsPerStep = 4;
constexpr Index kMostSteps = 5000;
/// A step, relative to the factors, or a relative error, below which nothing is left to gain.
constexpr double kStill = 1e-13;
constexpr double kRoundingError = 1e-14;
/// Near an exact fit it goes on while it gains, so that the product is right to kSameProduct.
constexpr double kStepOverError = 1e-6;
constexpr Index kPatientSteps = 24;
constexpr double kFloat32Rounding = 1e-6;

Vector flattened(const Factors& factors) {
  Vector entries = factors[kW].values();
  entries.insert(entries.end(), factors[kH].values().begin(), factors[kH].values().end());
  return entries;
}

void fill_from(const Vector& entries, Factors& factors) {
  const auto split = entries.begin() + std::ssize(factors[kW].values());
  std::copy(entries.begin(), split, factors[kW].data());
  std::copy(split, entries.end(), factors[kH].data());
}

}  // namespace

double cost_of_feasibility(const Factors& factors, const kernels::Problem& problem) {
  return is_feasible(factors, problem.unit_l1) ? 0 : kFloat32Rounding;
}

Polisher::Polisher(const kernels::ScaledData& data, kernels::Problem problem)
    : data_(data), is_kl_(problem.loss == Loss::kKl), problem_(for_polishing(std::move(problem))) {}

Polished Polisher::polish(const Factors& start, double& operations) {
  const double given_error = measure_fit(start, data_, problem_.threads).misfit();
  if (is_kl_ && !(given_error <= kNearlyExactUnderKl)) return {start, HUGE_VAL, false};
  if (!run_) run_ = cpus().front()->open(problem_, data_, 1);
  const double step_operations = (kIterationsPerStep + 1) * iteration_operations(problem_);
  kernels::SlotImage point{0, balanced(start), {}, {}};
  Polished best{point.factors, HUGE_VAL, false};
  Vector entries = flattened(point.factors);
  Anderson anderson(std::ssize(entries));
  bool is_mixture = false;
  Index settled_steps = 0;
  for (Index steps = 0; steps < kMostSteps && operations >= step_operations; ++steps) {
    operations -= step_operations;
    fill_from(entries, point.factors);
    run_->restore({&point, 1});
    run_->advance(kIterationsPerStep);
    const double error = run_->standings().front().misfit;
    if (is_mixture && !(error <= best.error * (1 + kRoundingError) + DBL_EPSILON)) {
      anderson.forget();
      entries = flattened(best.factors);
      is_mixture = false;
      continue;
    }
    if (!std::isfinite(error)) break;
    kernels::SlotImage reached = run_->snapshot(0);
    point.solver_state = std::move(reached.solver_state);
    best.factors = balanced(std::move(reached.factors));
    best.error = error;

    const Vector image = flattened(best.factors);
    std::ranges::transform(image, entries, entries.begin(), std::minus{});
    const double step = norm_of(entries) / norm_of(image);
    if (is_kl_ && step <= kStepOverError * error) break;
    if ((step <= kStill && !is_kl_) || error <= kStill) best.is_settled = true;
    if (best.is_settled &&
        (error <= kRoundingError || step <= kStepOverError * error || ++settled_steps > kPatientSteps)) {
      break;
    }
    entries = anderson.next(image, entries);
    for (double& entry : entries) entry = std::max(entry, 0.0);
    is_mixture = true;
  }
  const double allowed = given_error + kRoundingError + cost_of_feasibility(start, problem_);
  if (is_feasible(start, problem_.unit_l1, kFloat32Rounding) && !(best.error <= allowed))
    return {start, given_error, false};
  return best;
}

}  // namespace snmf
