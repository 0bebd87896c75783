#include "host/uniqueness/polish.hpp"

#include <algorithm>

#include "host/core/trace.hpp"
#include "host/solve/backends.hpp"
#include "host/solve/recheck.hpp"

namespace snmf {
namespace {

constexpr double kMostSteps = 5000;

/// The general path as a solver for kernels::polish.
class GeneralSolver {
 public:
  GeneralSolver(kernels::Run& run, const Factors& start) : run_(run), image_{0, start, {}, {}} {
    take(start);
  }

  [[nodiscard]] double* factors() { return entries_.data(); }
  [[nodiscard]] Index factor_entries() const { return std::ssize(entries_); }

  const Factors& as_matrices() {
    const auto split = entries_.begin() + std::ssize(image_.factors[kW].values());
    std::copy(entries_.begin(), split, image_.factors[kW].data());
    std::copy(split, entries_.end(), image_.factors[kH].data());
    return image_.factors;
  }

  double iterate(Index iterations) {
    as_matrices();
    run_.restore({&image_, 1});
    run_.advance(iterations);
    const double error = run_.slot_fits().front().misfit;
    image_ = run_.snapshot(0);
    take(image_.factors);
    return error;
  }

  void balance() { take(balanced(as_matrices())); }

 private:
  void take(const Factors& factors) {
    entries_.resize(factors[kW].values().size() + factors[kH].values().size());
    std::ranges::copy(factors[kH].values(), std::ranges::copy(factors[kW].values(), entries_.begin()).out);
  }

  kernels::Run& run_;
  kernels::SlotImage image_;
  std::vector<double> entries_;
};

}  // namespace

double cost_of_feasibility(const Factors& factors, const kernels::Problem& problem) {
  return is_feasible(factors, problem.unit_l1) ? 0 : kFloat32Rounding;
}

Polisher::Polisher(const kernels::ScaledData& data, kernels::Problem problem)
    : data_(data),
      needs_exact_fit_(!kernels::is_least_squares(problem.loss)),
      problem_(for_polishing(std::move(problem))) {}

double Polisher::step_operations() const {
  return (kernels::kIterationsPerPolishStep + 1) * iteration_operations(problem_);
}

kernels::PolishRequest Polisher::request(Factors start, double operations) const {
  const bool is_hopeless =
      needs_exact_fit_ && !(measure_fit(start, data_, problem_.threads).misfit() <= kWorthAnExactPolish);
  const double steps = is_hopeless ? 0 : std::clamp(operations / step_operations(), 0.0, kMostSteps);
  // A small polish is cheap, and can crawl for a thousand steps before it settles.
  return {&problem_,
          &data_,
          std::move(start),
          {static_cast<Index>(steps), needs_exact_fit_, !polishes_as_they_come(problem_)}};
}

kernels::PolishedFactors Polisher::run(const kernels::PolishRequest& request) {
  const Phase phase("polish");
  if (request.limits.most_steps == 0) return {request.start, {}};
  if (kernels::is_polished_by_backend(data_, problem_.rank))
    return std::move(cpus().front()->polish({&request, 1}).front());
  if (!run_) run_ = cpus().front()->open(problem_, data_, 1);
  GeneralSolver solver(*run_, request.start);
  std::vector<double> scratch(kernels::polish_scratch_entries(solver.factor_entries()));
  const kernels::PolishOutcome outcome =
      kernels::polish(kernels::SoloTeam{}, solver, scratch.data(), request.limits);
  return {solver.as_matrices(), outcome};
}

Polished Polisher::result_of(const Factors& start, kernels::PolishedFactors polished) const {
  const double given_error = measure_fit(start, data_, problem_.threads).misfit();
  if (needs_exact_fit_ && !(given_error <= kWorthAnExactPolish)) return {start, HUGE_VAL, false};
  const double allowed = given_error + kernels::kErrorRounding + cost_of_feasibility(start, problem_);
  if (is_feasible(start, problem_.unit_l1, kFloat32Rounding) && !(polished.outcome.error <= allowed))
    return {start, given_error, false};
  return {std::move(polished.factors), polished.outcome.error, polished.outcome.is_settled};
}

Polished Polisher::polish(const Factors& start, double& operations) {
  kernels::PolishedFactors polished = run(request(start, operations));
  operations -= static_cast<double>(polished.outcome.steps) * step_operations();
  return result_of(start, std::move(polished));
}

}  // namespace snmf
