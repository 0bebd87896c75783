// The models beyond least squares and KL, in plain float64 loops. Huber's delta must be given.
#pragma once

#include "snmf/factorize.hpp"
#include "tests/reference/reference.hpp"

namespace snmf::reference {

/// The loss over the known entries, and the penalties.
double objective(const Matrix& x, const Matrix& w, const Matrix& h, const Options& options);

/// One multiplicative update of H and then of W, neither of which has a constraint.
void model_iteration(const Matrix& x, Matrix& w, Matrix& h, const Options& options);

/// One sweep of exact coordinate descent over H and then W, under least squares with no sparseness.
void penalised_sweep(const Matrix& x, Matrix& w, Matrix& h, const Options& options);

}  // namespace snmf::reference
