// Any loss, with weights and penalties, straight from the definitions.
#include "tests/reference/models.hpp"

#include <cmath>

namespace snmf::reference {
namespace {

double beta_in(const Options& options) {
  if (options.loss == Loss::kBeta) return options.beta.value_or(NAN);
  return options.loss == Loss::kKl ? 1 : (options.loss == Loss::kItakuraSaito ? 0 : 2);
}

double term(double x, double p, const Options& options) {
  const double beta = beta_in(options);
  const double delta = options.huber_delta.value_or(HUGE_VAL);
  if (std::abs(x - p) > delta) return delta * (std::abs(x - p) - delta / 2);
  if (beta == 0) return x / p - std::log(x / p) - 1;
  if (beta == 1) return x == 0 ? p : x * std::log(x / p) - x + p;
  if (x == 0) return std::pow(p, beta) / beta;
  return (std::pow(x, beta) + (beta - 1) * std::pow(p, beta) - beta * x * std::pow(p, beta - 1)) /
         (beta * (beta - 1));
}

double weight_at(const Options& options, Index i, Index j) {
  const Matrix& weights = options.weights;
  if (weights.rows() == 0) return 1;
  return weights(i % weights.rows(), j) * weights.shape().cells() /
         dot(weights.values(), Vector(weights.values().size(), 1));
}

double penalty_on(const Matrix& factor, Penalty penalty) {
  double sum = 0;
  for (const double entry : factor.values()) sum += penalty.l1 * entry + penalty.l2 * entry * entry / 2;
  return sum;
}

}  // namespace

double objective(const Matrix& x, const Matrix& w, const Matrix& h, const Options& options) {
  const Matrix fitted = product(w, h);
  double sum = penalty_on(w, options.penalty_w) + penalty_on(h, options.penalty_h);
  for (Index j = 0; j < x.columns(); ++j) {
    for (Index i = 0; i < x.rows(); ++i)
      sum += std::isnan(x(i, j)) ? 0 : weight_at(options, i, j) * term(x(i, j), fitted(i, j), options);
  }
  return sum;
}

void model_iteration(const Matrix& x, Matrix& w, Matrix& h, const Options& options) {
  const double beta = beta_in(options);
  const double power = beta < 1 ? 1 / (2 - beta) : (beta > 2 ? 1 / (beta - 1) : 1);
  for (const bool is_w : {false, true}) {
    const Matrix fitted = product(w, h);
    Matrix above(x.rows(), x.columns());
    Matrix below = above;
    for (Index j = 0; j < x.columns(); ++j) {
      for (Index i = 0; i < x.rows(); ++i) {
        if (std::isnan(x(i, j))) continue;
        const double p = fitted(i, j);
        const double weight = weight_at(options, i, j) * std::pow(p, beta - 2) *
                              std::min(1.0, options.huber_delta.value_or(HUGE_VAL) / std::abs(x(i, j) - p));
        above(i, j) = weight * x(i, j), below(i, j) = weight * p;
      }
    }
    const auto toward = [&](const Matrix& part) {
      return is_w ? product(part, h.transposed()) : product(w.transposed(), part);
    };
    above = toward(above), below = toward(below);
    Matrix& factor = is_w ? w : h;
    const Penalty penalty = is_w ? options.penalty_w : options.penalty_h;
    for (Index j = is_w ? options.fixed_w : 0; j < factor.columns(); ++j) {
      for (Index i = 0; i < factor.rows(); ++i) {
        // The positive root of  bending t^2 + steady t = above.
        const double bending = penalty.l2 * factor(i, j);
        const double steady = below(i, j) + penalty.l1;
        const double root =
            2 * above(i, j) / (steady + std::sqrt(steady * steady + 4 * bending * above(i, j)));
        factor(i, j) *= std::pow(root, power);
      }
    }
  }
}

void penalised_sweep(const Matrix& x, Matrix& w, Matrix& h, const Options& options) {
  const auto sweep = [](const Matrix& data, Matrix& a, const Matrix& b, Penalty penalty, Index fixed,
                        Index first_unit) {
    for (Index k = fixed; k < a.columns(); ++k) {
      const Matrix fitted = product(a, b.transposed());
      const Vector partner = column(b, k);
      for (Index i = 0; i < a.rows(); ++i) {
        double overlap = -penalty.l1;
        for (Index j = 0; j < b.rows(); ++j)
          overlap += (data(i, j) - fitted(i, j) + a(i, k) * partner[j]) * partner[j];
        a(i, k) = std::max(0.0, overlap / (dot(partner, partner) + penalty.l2));
      }
      const double norm = k >= first_unit ? std::sqrt(dot(column(a, k), column(a, k))) : 1;
      for (Index i = 0; i < a.rows(); ++i) a(i, k) /= norm;
    }
  };
  const auto first_unit = [&](Penalty own, Penalty other) {
    return options.unit_norm && !own.is_set() && other.is_set() ? options.fixed_w : options.rank;
  };
  Matrix codes = h.transposed();
  sweep(x.transposed(), codes, w, options.penalty_h, 0, first_unit(options.penalty_h, options.penalty_w));
  sweep(x, w, codes, options.penalty_w, options.fixed_w, first_unit(options.penalty_w, options.penalty_h));
  h = codes.transposed();
}

}  // namespace snmf::reference
