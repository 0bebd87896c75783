#include <cmath>

#include "tests/reference/reference.hpp"

namespace snmf::reference {
namespace {

/// Updates W. The same on the transposes updates H.
Matrix updated(const Matrix& x, Matrix w, const Matrix& h, bool is_kl) {
  const Matrix fitted = product(w, h);
  for (Index i = 0; i < w.rows(); ++i) {
    for (Index a = 0; a < w.columns(); ++a) {
      double above = 0;
      double below = 0;
      for (Index u = 0; u < x.columns(); ++u) {
        if (x(i, u) > 0) above += (is_kl ? x(i, u) / fitted(i, u) : x(i, u)) * h(a, u);
        below += (is_kl ? 1 : fitted(i, u)) * h(a, u);
      }
      w(i, a) = above > 0 ? w(i, a) * above / below : 0;
    }
  }
  return w;
}

Matrix carried_on(const Matrix& now, Matrix& before, int step) {
  const double weight = step / (step + 3.0);
  Matrix result = now;
  for (std::size_t i = 0; step > 0 && i < now.values().size(); ++i) {
    const double a = now.data()[i];
    const double b = before.data()[i];
    if (a > b) result.data()[i] = a + weight * (a - b);
    if (a < b && a > 0.85 * b) result.data()[i] = a / (1 + weight * (b / a - 1));
  }
  before = now;
  return result;
}

/// An extrapolated update of W. It is dropped unless an upper bound on its divergence, by Jensen's
/// inequality, lies below a lower bound on W's own, by the tangent. Both are taken at the extrapolated W.
Matrix carried_on_if_lower(const Matrix& x, const Matrix& w, Matrix& before, const Matrix& h, int& steps) {
  const Matrix from = carried_on(w, before, steps++);
  Matrix next = updated(x, from, h, true);
  double bound = 0;
  for (Index a = 0; a < w.columns(); ++a) {
    const double rise = dot(column(h.transposed(), a), Vector(h.columns(), 1));
    for (Index i = 0; i < w.rows(); ++i) {
      const double t = from(i, a) > 0 ? next(i, a) / from(i, a) : 0;
      bound += rise * (1 - t) * (next(i, a) - w(i, a));
      if (t > 0) bound += rise * next(i, a) * (t - 1) * (t - 1) / std::min(2 * t, 1 + t);
    }
  }
  if (bound <= 0) return next;
  steps /= 2;
  return w;
}

}  // namespace

double divergence(const Matrix& x, const Matrix& w, const Matrix& h) {
  const Matrix fitted = product(w, h);
  double sum = 0;
  for (std::size_t i = 0; i < x.values().size(); ++i) {
    const double entry = x.data()[i];
    sum += (entry > 0 ? entry * std::log(entry / fitted.data()[i]) : 0) - entry + fitted.data()[i];
  }
  return sum;
}

void multiplicative_iteration(const Matrix& x, Model& model, bool is_kl) {
  model.h = updated(x.transposed(), model.h.transposed(), model.w.transposed(), is_kl).transposed();
  model.w = updated(x, model.w, model.h, is_kl);
  for (Index a = 0; is_kl && a < model.w.columns(); ++a) {
    const double sum = dot(column(model.w, a), Vector(model.w.rows(), 1));
    for (Index i = 0; i < model.w.rows(); ++i) model.w(i, a) /= sum;
    for (Index u = 0; u < model.h.columns(); ++u) model.h(a, u) *= sum;
  }
}

void extrapolated_iteration(const Matrix& x, Model& model, Model& previous, std::array<int, 2>& steps) {
  Matrix codes_before = previous.h.transposed();
  model.h =
      carried_on_if_lower(x.transposed(), model.h.transposed(), codes_before, model.w.transposed(), steps[1])
          .transposed();
  previous.h = codes_before.transposed();
  model.w = carried_on_if_lower(x, model.w, previous.w, model.h, steps[0]);
}

}  // namespace snmf::reference
