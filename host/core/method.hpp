// Which solver a job runs, and whether with momentum. Settings, plans and reports all ask here.
#pragma once

#include "kernels/backend.hpp"

namespace snmf {

constexpr kernels::LossTraits loss_traits(Loss loss) {
  return kernels::with_loss(loss, [](auto kind) { return decltype(kind)::kTraits; });
}

/// The loss's place among the beta divergences. Huber's is nearest to 2.
inline double beta_of(Loss loss, std::optional<double> beta) {
  return loss == Loss::kBeta ? beta.value_or(2)
                             : (loss == Loss::kItakuraSaito ? 0 : (loss == Loss::kKl ? 1 : 2));
}

/// The loss as the kernels take it. Two betas have faster updates of their own, which take no weights.
inline Loss working_loss(Loss loss, std::optional<double> beta, bool has_weights) {
  if (loss == Loss::kHuber) return loss;
  const double value = beta_of(loss, beta);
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

/// Names what takes a model beyond least squares and free KL. Such a model runs on the general path.
inline std::optional<std::string> extension_in(const Options& options) {
  if (scale_for(options) != kernels::Scale::kFree) return "penalties";
  if (options.fixed_w > 0) return "fixed columns of W";
  if (options.weights.rows() > 0) return "weights";
  const Loss loss = working_loss(options);
  if (kernels::needs_every_entry(loss)) return std::string("the ") + loss_traits(options.loss).name + " loss";
  if (loss == Loss::kKl && (options.sparseness_w || options.sparseness_h)) return "a sparseness under kl";
  return std::nullopt;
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
