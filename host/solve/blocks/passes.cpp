#include "host/solve/blocks/passes.hpp"

#include "host/core/sparseness.hpp"
#include "host/solve/backends.hpp"
#include "host/solve/solution.hpp"
#include "host/solve/some_samples.hpp"

namespace snmf {
namespace {

kernels::ModelTerms terms_for_share(kernels::ModelTerms terms, kernels::Scale scale, double share) {
  terms.penalties[kW] = penalty_for_share(terms.penalties[kW], scale, share);
  return terms;
}

}  // namespace

UpdaterOfW::UpdaterOfW(const kernels::Problem& problem, const kernels::ModelTerms& terms)
    : is_least_squares_(kernels::is_least_squares(problem.loss)), one_sample_(problem.shape.rows, 1) {
  kernels::Problem own = block_problem(problem, Device::kCpu, 1, false);
  own.nonzeros = own.missing = 0;
  own.has_weights = false;
  block_ = cpus().front()->open_block(own, {.x = one_sample_.view(), .terms = terms});
}

Matrix UpdaterOfW::updated(const Matrix& w, kernels::BlockSums& sums) {
  // A component that no sample uses has no curvature. A trace of its present column keeps it as it is.
  constexpr double kTrace = 1e-20;
  for (Index k = 0; k < sums.gram.rows(); ++k) {
    double& curvature = sums.gram(k, is_least_squares_ ? k : 0);
    if (curvature > kTrace) continue;
    curvature += kTrace;
    for (Index i = 0; i < w.rows(); ++i) sums.product(i, k) += kTrace * (is_least_squares_ ? w(i, k) : 1);
  }
  return block_->updated_w(w, sums);
}

Passes::Passes(const kernels::Problem& problem, const kernels::ScaledData& data, SampleBlocks& blocks,
               double share, bool sums_tell_loss)
    : problem_(problem),
      data_(data),
      blocks_(blocks),
      share_(share),
      sums_tell_loss_(sums_tell_loss),
      terms_(terms_for_share(data.terms, problem.scale, share)),
      updater_(problem, terms_) {}

double Passes::penalties(const Matrix& w, const kernels::BlockSums& sums) const {
  double total = std::reduce(sums.code_penalties.values().begin(), sums.code_penalties.values().end());
  for (Index k = 0; terms_.penalties[kW].is_set() && k < w.columns(); ++k)
    total += kernels::Basis::penalty_of(w, k, terms_.penalties[kW]).total();
  return total;
}

Passes::Outcome Passes::run(Climb& climb, bool measures) {
  const bool is_least_squares = kernels::is_least_squares(problem_.loss);
  Matrix trial = climb.basis.trial(problem_, terms_);
  if (!is_least_squares && problem_.ties_entries(kW)) trial = updater_.feasible(trial);
  kernels::BlockSums sums = blocks_.pass(trial, climb.passes++, measures && !sums_tell_loss_).total();
  Matrix w = updater_.updated(trial, sums);
  // Twice the objective, on a scale that lets momentum's rule tell a gain from rounding.
  double loss = 0;
  Outcome outcome;
  if (sums_tell_loss_) {
    const double squares = sums.data_squares > 0 ? sums.data_squares : data_.squares;
    loss = dot_of(inner_products(w, w).values(), sums.gram.values()) -
           2 * dot_of(w.values(), sums.product.values());
    outcome.error = std::sqrt(std::abs(1 + loss / squares));
    loss += 2 * penalties(w, sums);
    outcome.misfit = std::sqrt(std::abs(1 + loss / squares));
  } else if (measures) {
    loss = sums.squared_misfit + 2 * penalties(trial, sums) / data_.fit_scale(problem_.loss).data_size();
    outcome.error = std::sqrt(sums.squared_error / share_);
    outcome.misfit = std::sqrt(loss / share_);
  }
  outcome.is_kept = climb.basis.take(w, loss, problem_);
  if (problem_.scale == kernels::Scale::kPenalised)
    climb.basis.balance(terms_.penalties[kW], sums.code_penalties, problem_.fixed_w);
  outcome.w = std::move(is_least_squares ? w : trial);
  return outcome;
}

Factors Passes::factors_with(Matrix w, bool is_last) {
  const Codes codes = blocks_.codes(is_last);
  return kernels::with_number(problem_.precision, [&]<class T>(T) {
    const MatrixView h(reinterpret_cast<const T*>(codes.data()), {problem_.shape.columns, problem_.rank},
                       problem_.code_bytes() / Index{sizeof(T)}, 1);
    return Factors{std::move(w), Matrix(h)};
  });
}

}  // namespace snmf
