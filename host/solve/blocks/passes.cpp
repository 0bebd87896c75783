#include "host/solve/blocks/passes.hpp"

#include "host/core/sparseness.hpp"
#include "host/solve/backends.hpp"
#include "host/solve/solution.hpp"

namespace snmf {

UpdaterOfW::UpdaterOfW(const kernels::Problem& problem)
    : is_least_squares_(kernels::is_least_squares(problem.loss)),
      one_sample_(problem.shape.rows, 1),
      block_(
          cpus().front()->open_block(block_problem(problem, Device::kCpu, 1, false), {one_sample_.view()})) {}

Matrix UpdaterOfW::updated(const Matrix& w, kernels::BlockSums& sums) {
  // A component that no sample uses has no curvature. A trace of its present column keeps it as it is.
  constexpr double kTrace = 1e-20;
  for (Index k = 0; k < w.columns(); ++k) {
    double& curvature = sums.gram(k, is_least_squares_ ? k : 0);
    if (curvature > kTrace) continue;
    curvature += kTrace;
    for (Index i = 0; i < w.rows(); ++i) sums.product(i, k) += kTrace * (is_least_squares_ ? w(i, k) : 1);
  }
  return block_->updated_w(w, sums);
}

Passes::Outcome Passes::run(Climb& climb, bool measures) {
  const bool is_least_squares = kernels::is_least_squares(problem_.loss);
  Matrix trial = climb.basis.trial(problem_);
  kernels::BlockSums sums = blocks_.pass(trial, climb.passes++, measures && !is_least_squares).total();
  Matrix w = updater_.updated(trial, sums);
  if (!is_least_squares) {
    climb.basis.take(w, 0, problem_);
    if (!measures) return {std::move(trial)};
    return {std::move(trial), true, std::sqrt(sums.squared_error), std::sqrt(sums.squared_misfit)};
  }
  const double loss = dot_of(inner_products(w, w).values(), sums.gram.values()) -
                      2 * dot_of(w.values(), sums.product.values());
  const bool is_kept = climb.basis.take(w, loss, problem_);
  const double squares = sums.data_squares > 0 ? sums.data_squares : data_.squares;
  const double error = std::sqrt(std::abs(1 + loss / squares));
  return {std::move(w), is_kept, error, error};
}

Factors Passes::factors_with(Matrix w) {
  const Codes codes = blocks_.codes(true);
  return kernels::with_number(problem_.precision, [&]<class T>(T) {
    const MatrixView h(reinterpret_cast<const T*>(codes.data()), {problem_.shape.columns, problem_.rank},
                       problem_.code_bytes() / Index{sizeof(T)}, 1);
    return Factors{std::move(w), Matrix(h)};
  });
}

}  // namespace snmf
