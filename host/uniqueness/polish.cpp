#include "host/uniqueness/polish.hpp"

#include <cblas.h>
#include <lapacke.h>

#include <algorithm>
#include <array>

#include "host/core/sparseness.hpp"
#include "host/solve/backends.hpp"
#include "host/solve/recheck.hpp"

namespace snmf {
namespace {

using Vector = Anderson::Vector;

constexpr Index kIterationsPerStep = 4;
constexpr Index kMostSteps = 5000;
/// A step, relative to the factors, or a relative error, below which nothing is left to gain.
constexpr double kStill = 1e-13;
constexpr double kRoundingError = 1e-14;
/// Near an exact fit, a settled polish continues while its step exceeds this fraction of the error, so that
/// WH is accurate to kSameProduct.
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

Anderson::Anderson(Index size) : image_changes_(size, kDepth), step_changes_(size, kDepth) {}

void Anderson::forget() {
  changes_ = 0;
  last_image_.clear();
}

Anderson::Vector Anderson::next(const Vector& image, const Vector& step) {
  // Keeps nearly parallel changes from giving huge weights.
  constexpr double kRidge = 1e-12;
  const auto size = static_cast<blasint>(image.size());
  const bool has_last = !last_image_.empty();
  const Index newest = changes_ % kDepth;
  if (has_last) {
    std::ranges::transform(step, last_step_, step_changes_.column(newest), std::minus{});
    std::ranges::transform(image, last_image_, image_changes_.column(newest), std::minus{});
  }
  last_image_ = image;
  last_step_ = step;
  const double norm = has_last ? norm_of(column_of(step_changes_, newest)) : 0;
  if (!(norm > 0)) {
    changes_ = 0;
    return image;
  }
  scale(column_of(step_changes_, newest), 1 / norm);
  scale(column_of(image_changes_, newest), 1 / norm);
  const auto held = static_cast<blasint>(std::min(++changes_, kDepth));
  const auto project = [&](const double* vector, double* out) {
    cblas_dgemv(CblasColMajor, CblasTrans, size, held, 1, step_changes_.data(), size, vector, 1, 0, out, 1);
  };
  project(step_changes_.column(newest), gram_.column(newest));
  for (Index j = 0; j < held; ++j) gram_(newest, j) = gram_(j, newest);
  gram_(newest, newest) += kRidge;

  std::array<double, kDepth> weights{};
  project(step.data(), weights.data());
  Matrix factored = gram_;
  Vector mixture = image;
  if (LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'U', held, 1, factored.data(), kDepth, weights.data(), kDepth) ==
      0) {
    cblas_dgemv(CblasColMajor, CblasNoTrans, size, held, -1, image_changes_.data(), size, weights.data(), 1,
                1, mixture.data(), 1);
  }
  return mixture;
}

double cost_of_feasibility(const Factors& factors, const kernels::Problem& problem) {
  return is_feasible(factors, problem.unit_l1) ? 0 : kFloat32Rounding;
}

Polisher::Polisher(const kernels::ScaledData& data, kernels::Problem problem)
    : data_(data),
      needs_exact_fit_(!kernels::is_least_squares(problem.loss)),
      problem_(for_polishing(std::move(problem))) {}

Polished Polisher::polish(const Factors& start, double& operations) {
  const double given_error = measure_fit(start, data_, problem_.threads).misfit();
  if (needs_exact_fit_ && !(given_error <= kWorthAnExactPolish)) return {start, HUGE_VAL, false};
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
    const double error = run_->slot_fits().front().misfit;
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
    if (needs_exact_fit_ && step <= kStepOverError * error) break;
    if ((step <= kStill && !needs_exact_fit_) || error <= kStill) best.is_settled = true;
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
