#include "host/solve/blocks/passes.hpp"

#include "host/solve/solution.hpp"
#include "host/solve/some_samples.hpp"

namespace snmf {
namespace {

double total_of(const Matrix& terms) { return std::reduce(terms.values().begin(), terms.values().end()); }

}  // namespace

Passes::Passes(const Placement& placement, const kernels::ScaledData& data, SampleBlocks& blocks,
               Climb& climb, double share, bool sums_tell_loss)
    : problem_(placement.problem),
      data_(data),
      blocks_(blocks),
      climb_(climb),
      share_(share),
      sums_tell_loss_(sums_tell_loss) {
  kernels::ModelTerms terms = data.terms;
  terms.penalties[kW] = penalty_for_share(terms.penalties[kW], problem_.scale, share);
  updater_ = placement.backend->open_basis(basis_problem(problem_, placement.plan.device), terms);
  updater_->load(climb.basis);
}

Passes::Outcome Passes::run(bool measures) {
  trial_ = updater_->trial(climb_.basis.weight(problem_));
  const kernels::BlockSums sums =
      blocks_.pass(*trial_, climb_.passes++, measures && !sums_tell_loss_).total();
  const double on_codes = total_of(sums.code_penalties);
  // Twice the objective, on a scale that lets momentum's rule tell a gain from rounding.
  double loss = 0;
  Outcome outcome;
  if (measures && !sums_tell_loss_) {
    loss = sums.squared_misfit +
           2 * (on_codes + total_of(updater_->penalties())) / data_.fit_scale(problem_.loss).data_size();
    outcome.error = std::sqrt(sums.squared_error / share_);
    outcome.misfit = std::sqrt(loss / share_);
  }
  updater_->update(sums);
  const Matrix on_w = updater_->penalties();
  if (sums_tell_loss_) {
    const double squares = sums.data_squares > 0 ? sums.data_squares : data_.squares;
    loss = updater_->loss_by_sums() + 2 * on_codes;
    outcome.error = std::sqrt(std::abs(1 + (loss - 2 * (on_codes + total_of(on_w))) / squares));
    outcome.misfit = std::sqrt(std::abs(1 + loss / squares));
  }
  outcome.is_kept = climb_.basis.accepts(loss, problem_);
  // Penalties on both factors are balanced. The codes follow in the next pass.
  std::vector<double> shifts(problem_.rank, 1);
  for (Index k = problem_.fixed_w; outcome.is_kept && k < std::min(on_w.rows(), sums.code_penalties.rows());
       ++k)
    shifts[k] = kernels::least_penalty_shift<double>({on_w(k, 0), on_w(k, 1)},
                                                     {sums.code_penalties(k, 0), sums.code_penalties(k, 1)});
  updater_->take(outcome.is_kept, shifts);
  return outcome;
}

Factors Passes::factors(bool is_last) {
  return {kernels::is_least_squares(problem_.loss) ? updater_->current() : trial_->fetched(),
          factor_of(blocks_.codes(is_last), problem_)};
}

Matrix factor_of(const Codes& codes, const kernels::Problem& problem) {
  return kernels::with_number(problem.precision, [&]<class T>(T) {
    return Matrix(MatrixView(reinterpret_cast<const T*>(codes.data()), {problem.shape.columns, problem.rank},
                             problem.code_bytes() / Index{sizeof(T)}, 1));
  });
}

}  // namespace snmf
