#include "host/uniqueness/polish.hpp"

#include "host/core/trace.hpp"
#include "host/solve/recheck.hpp"

namespace snmf {

double cost_of_feasibility(const Factors& factors, const kernels::Problem& problem) {
  return is_feasible(factors, problem.unit_l1) ? 0 : kFloat32Rounding;
}

Polisher::Polisher(const kernels::ScaledData& data, const kernels::Problem& problem)
    : data_(data), needs_exact_fit_(!kernels::is_least_squares(problem.loss)), settler_(data, problem) {}

kernels::PolishRequest Polisher::request(Factors start, double operations) const {
  const bool is_hopeless =
      needs_exact_fit_ && !(measure_fit(start, data_, problem().threads).misfit() <= kWorthAnExactPolish);
  const Index steps = is_hopeless ? 0 : settler_.steps_within(operations);
  // A small polish is cheap, and may crawl for long before it settles.
  return {&problem(), &data_, std::move(start), {steps, needs_exact_fit_, !polishes_as_they_come(problem())}};
}

kernels::PolishedFactors Polisher::run(const kernels::PolishRequest& request) {
  const Phase phase("polish");
  if (request.limits.most_steps == 0) return {request.start, {}};
  return settler_.settle(request.start, request.limits);
}

Polished Polisher::result_of(const Factors& start, kernels::PolishedFactors polished) const {
  const double given_error = measure_fit(start, data_, problem().threads).misfit();
  if (needs_exact_fit_ && !(given_error <= kWorthAnExactPolish)) return {start, HUGE_VAL, false};
  const double allowed = given_error + kernels::kErrorRounding + cost_of_feasibility(start, problem());
  if (is_feasible(start, problem().unit_l1, kFloat32Rounding) && !(polished.outcome.error <= allowed))
    return {start, given_error, false};
  return {std::move(polished.factors), polished.outcome.error, polished.outcome.is_settled};
}

Polished Polisher::polish(const Factors& start, double& operations) {
  kernels::PolishedFactors polished = run(request(start, operations));
  operations -= static_cast<double>(polished.outcome.steps) * settler_.step_operations();
  return result_of(start, std::move(polished));
}

}  // namespace snmf
