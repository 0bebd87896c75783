// Which solver a job runs, and whether with momentum. Settings, plans and reports all ask here.
#pragma once

#include <algorithm>

#include "kernels/backend.hpp"

namespace snmf {

constexpr kernels::LossTraits loss_traits(Loss loss) {
  return kernels::with_loss(loss, [](auto kind) { return decltype(kind)::kTraits; });
}

static_assert(std::ranges::count(kernels::kLosses, false,
                                 [](Loss loss) { return loss_traits(loss).needs_every_entry; }) == 2,
              "a third loss that takes a sparse X needs its own sums, in entry_loss and in kernels/solvers");

/// The loss's place among the beta divergences, if it is one.
inline std::optional<double> exact_beta_of(Loss loss, std::optional<double> beta) {
  switch (loss) {
    case Loss::kFrobenius:
      return 2;
    case Loss::kKl:
      return 1;
    case Loss::kItakuraSaito:
      return 0;
    case Loss::kBeta:
      return beta.value_or(2);
    case Loss::kHuber:
      break;
  }
  return std::nullopt;
}

/// Any other loss counts as the beta that grows as it does with the data.
inline double beta_of(Loss loss, std::optional<double> beta) {
  return exact_beta_of(loss, beta).value_or(kernels::FitScale{loss, 0, 0}.degree());
}

/// The loss as the kernels take it. Two betas have faster updates of their own, which take no weights.
inline Loss working_loss(Loss loss, std::optional<double> beta, bool has_weights) {
  const std::optional<double> value = exact_beta_of(loss, beta);
  if (!value) return loss;
  return has_weights ? Loss::kBeta : (value == 2 ? Loss::kFrobenius : (value == 1 ? Loss::kKl : Loss::kBeta));
}
inline Loss working_loss(const Options& options) {
  return working_loss(options.loss, options.beta, options.weights.rows() > 0);
}

inline kernels::Scale scale_for(const Options& options) {
  const bool on_w = options.penalty_w.is_set();
  const bool on_h = options.penalty_h.is_set();
  if (!on_w && !on_h) return kernels::Scale::kFree;
  if ((on_w && on_h) || !options.unit_norm) return kernels::Scale::kPenalised;
  return on_w ? kernels::Scale::kUnitH : kernels::Scale::kUnitW;
}

struct Method {
  /// The solver as settings and reports name it. Never kAuto.
  Solver solver;
  /// The update that the kernels run for it.
  Solver update;
  bool has_momentum;
};

constexpr Method method_for(Loss loss, Solver wanted, bool wants_momentum = false) {
  const kernels::LossTraits traits = loss_traits(loss);
  const Solver solver = wanted == Solver::kAuto ? traits.solvers.front() : wanted;
  return {solver, solver == Solver::kMultiplicative ? traits.multiplicative_update : solver,
          wants_momentum && solver == Solver::kCoordinate};
}

}  // namespace snmf
