#include <algorithm>
#include <cmath>

#include "tests/reference/reference.hpp"

namespace snmf::reference {

Vector column(const Matrix& matrix, Index k) { return {matrix.column(k), matrix.column(k + 1)}; }

Matrix product(const Matrix& a, const Matrix& b) {
  Matrix result(a.rows(), b.columns());
  for (Index j = 0; j < b.columns(); ++j) {
    for (Index k = 0; k < a.columns(); ++k) {
      for (Index i = 0; i < a.rows(); ++i) result(i, j) += a(i, k) * b(k, j);
    }
  }
  return result;
}

namespace {

Matrix residual(const Matrix& x, const Matrix& w, const Matrix& h) {
  Matrix result = product(w, h);
  std::ranges::transform(x.values(), result.values(), result.data(), std::minus{});
  return result;
}

/// The nearest vector that is non-negative and, if asked, of that sparseness.
void set_to_nearest(Matrix& w, Index k, const Vector& target, std::optional<double> sparseness) {
  const Vector direction = sparseness ? project(target, *sparseness) : target;
  const double norm = sparseness ? dot(target, direction) : 1;
  for (Index i = 0; i < w.rows(); ++i) w(i, k) = std::max(0.0, norm * direction[i]);
}

int plain_sweeps(const Matrix& x, const Matrix& w) { return x.columns() >= 4 * w.columns() ? 2 : 1; }

/// The best column k for the others as they are, before any constraint.
Vector target_of(const Matrix& x, const Matrix& w, const Matrix& h, Index k) {
  const Matrix row(h.view().transposed().block(0, k, {h.columns(), 1}));
  const Matrix overlaps = product(residual(x, w, h), row);
  const double curvature = dot(row.values(), row.values());
  Vector target = column(w, k);
  for (Index i = 0; i < w.rows(); ++i) target[i] += overlaps(i, 0) / curvature;
  return target;
}

/// The line through a projection's two largest entries.
Lag lag_between(Vector target, Vector projected) {
  std::ranges::sort(target, std::greater{});
  std::ranges::sort(projected, std::greater{});
  const double gain = (projected[0] - projected[1]) / (target[0] - target[1]);
  return {gain, projected[0] - gain * target[0]};
}

void sweep(const Matrix& x, Matrix& w, const Matrix& h, std::optional<double> sparseness, int sweeps,
           std::vector<Lag>* lags = nullptr) {
  for (int done = 0; done < sweeps; ++done) {
    for (Index k = 0; k < w.columns(); ++k) {
      const Vector target = target_of(x, w, h, k);
      set_to_nearest(w, k, target, sparseness);
      if (lags != nullptr) (*lags)[k] = lag_between(target, column(w, k));
    }
  }
}

void lagged_sweep(const Matrix& x, Matrix& w, const Matrix& h, double sparseness, std::vector<Lag>& lags) {
  std::vector<Vector> targets;
  for (Index k = 0; k < w.columns(); ++k) {
    targets.push_back(target_of(x, w, h, k));
    for (Index i = 0; i < w.rows(); ++i)
      w(i, k) = std::max(0.0, lags[k].gain * targets[k][i] + lags[k].level);
  }
  for (Index k = 0; k < w.columns(); ++k) {
    set_to_nearest(w, k, targets[k], sparseness);
    lags[k] = lag_between(targets[k], column(w, k));
  }
}

void coordinate_update(const Matrix& x, Matrix& w, Matrix& h, std::optional<double> sparseness,
                       double& /*step*/) {
  sweep(x, w, h, sparseness, plain_sweeps(x, w));
}

/// More where they are cheap.
int close_sweeps(const Matrix& x, const Matrix& w, std::optional<double> sparseness) {
  const Index cheap = sparseness ? std::min<Index>(3, x.columns() / (16 * w.columns()))
                                 : std::min<Index>(8, x.columns() / (4 * w.columns()));
  return std::max(plain_sweeps(x, w), static_cast<int>(cheap));
}

void fit_w(const Matrix& x, Model& model) {
  const int sweeps = close_sweeps(x, model.w, model.sparseness_w);
  model.lags_w.resize(model.w.columns());
  if (!model.lags || !model.sparseness_w)
    return sweep(x, model.w, model.h, model.sparseness_w, sweeps, &model.lags_w);
  for (int done = 0; done < sweeps; ++done)
    lagged_sweep(x, model.w, model.h, *model.sparseness_w, model.lags_w);
}

Model transposed(const Model& model) {
  return {model.h.transposed(), model.w.transposed(), model.sparseness_h, model.sparseness_w, model.step_h,
          model.step_w,         model.lags,           model.lags_h,       model.lags_w};
}

/// W is the one that is extrapolated.
Model extrapolate_w(const Matrix& x, Model model, const Model& previous, double weight) {
  std::ranges::transform(
      model.w.values(), previous.w.values(), model.w.data(),
      [&](double now, double before) { return std::max(0.0, now + weight * (now - before)); });
  model = transposed(model);
  fit_w(x.transposed(), model);
  model = transposed(model);
  fit_w(x, model);
  return model;
}

void move_scale_into_w(Matrix& w, Matrix& h) {
  const Matrix rows = h.transposed();
  for (Index k = 0; k < w.columns(); ++k) {
    const double norm = std::sqrt(dot(column(rows, k), column(rows, k)));
    for (Index i = 0; i < w.rows(); ++i) w(i, k) *= norm;
    for (Index j = 0; j < h.columns(); ++j) h(k, j) /= norm;
  }
}

void hoyer_update(const Matrix& x, Matrix& w, Matrix& h, std::optional<double> sparseness, double& step) {
  move_scale_into_w(w, h);
  if (!sparseness) {
    const Matrix above = product(x, h.transposed());
    const Matrix below = product(product(w, h), h.transposed());
    for (std::size_t i = 0; i < w.values().size(); ++i) w.data()[i] *= above.data()[i] / below.data()[i];
    return;
  }
  const double smallest_step = 1 / static_cast<double>(w.columns());
  const Matrix descent = product(residual(x, w, h), h.transposed());
  step = std::max(step, smallest_step);
  for (int attempt = 0; attempt < 4; ++attempt) {
    Matrix trial = w;
    for (Index k = 0; k < w.columns(); ++k) {
      Vector target = column(w, k);
      for (Index i = 0; i < w.rows(); ++i) target[i] += step * descent(i, k);
      set_to_nearest(trial, k, target, sparseness);
    }
    if (relative_error(x, trial, h) < relative_error(x, w, h)) {
      w = trial;
      step *= 1.2;
      return;
    }
    step = std::max(step / 2, smallest_step);
  }
}

/// H is updated as the W of the transposed problem.
template <class Update>
void iterate(const Matrix& x, Model& model, Update update) {
  Matrix left = model.h.transposed();
  Matrix right = model.w.transposed();
  update(x.transposed(), left, right, model.sparseness_h, model.step_h);
  model.h = left.transposed();
  model.w = right.transposed();
  update(x, model.w, model.h, model.sparseness_w, model.step_w);
}

}  // namespace

double relative_error(const Matrix& x, const Matrix& w, const Matrix& h) {
  const Vector difference = residual(x, w, h).values();
  return std::sqrt(dot(difference, difference) / dot(x.values(), x.values()));
}

void coordinate_iteration(const Matrix& x, Model& model) { iterate(x, model, coordinate_update); }

void fit_closely(const Matrix& x, Matrix& w, const Matrix& h, std::optional<double> sparseness) {
  sweep(x, w, h, sparseness, close_sweeps(x, w, sparseness));
}

void momentum_iteration(const Matrix& x, Model& model, Model& previous, int& streak) {
  const bool has_one_constraint = model.sparseness_w.has_value() != model.sparseness_h.has_value();
  const bool w_leads = has_one_constraint ? model.sparseness_w.has_value() : x.rows() >= x.columns();
  const double weight = std::clamp(streak / (streak + 15.0), 0.0, 0.9);
  const Model next =
      w_leads ? extrapolate_w(x, model, previous, weight)
              : transposed(extrapolate_w(x.transposed(), transposed(model), transposed(previous), weight));
  previous = model;
  const bool is_kept =
      streak <= 0 || relative_error(x, next.w, next.h) <= relative_error(x, model.w, model.h);
  model = next;
  if (!is_kept) model.w = previous.w, model.h = previous.h;
  streak = is_kept ? streak + 1 : streak / 2;
}

void hoyer_iteration(const Matrix& x, Model& model) { iterate(x, model, hoyer_update); }

}  // namespace snmf::reference
