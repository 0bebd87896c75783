#include "host/uniqueness/polish.hpp"

#include "host/core/trace.hpp"
#include "host/solve/recheck.hpp"

namespace snmf {

double cost_of_feasibility(const Factors& factors, const kernels::Problem& problem) {
  return is_feasible(factors, problem.unit_l1) ? 0 : kFloat32Rounding;
}

Polisher::Polisher(const kernels::ScaledData& data, const kernels::Problem& problem)
    : data_(data), needs_exact_fit_(!kernels::is_least_squares(problem.loss)), settler_(data, problem) {}

Polished Polisher::polish(const Factors& start, double& operations) {
  const Phase phase("polish");
  const double given_error = measure_fit(start, data_, problem().threads).misfit();
  if (needs_exact_fit_ && !(given_error <= kWorthAnExactPolish)) return {start, HUGE_VAL, false};
  const Index steps = settler_.steps_within(operations);
  // A small polish is cheap, and may crawl for long before it settles.
  const bool gives_up = !polishes_as_they_come(problem());
  kernels::PolishedFactors polished = steps == 0
                                          ? kernels::PolishedFactors{start, {}}
                                          : settler_.settle(start, {steps, needs_exact_fit_, gives_up});
  operations -= static_cast<double>(polished.outcome.steps) * settler_.step_operations();
  const double allowed = given_error + kernels::kErrorRounding + cost_of_feasibility(start, problem());
  if (is_feasible(start, problem().unit_l1, kFloat32Rounding) && !(polished.outcome.error <= allowed))
    return {start, given_error, false};
  return {std::move(polished.factors), polished.outcome.error, polished.outcome.is_settled};
}

}  // namespace snmf
