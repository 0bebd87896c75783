// The mathematics in plain float64 loops, slow and direct. It shares no code with kernels/.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "snmf/matrix.hpp"

namespace snmf::reference {

using Vector = std::vector<double>;

double dot(const Vector& a, const Vector& b);
double sparseness(const Vector& x);
/// At 2-norm 1.
double l1_for(Index length, double sparseness);
Vector column(const Matrix& matrix, Index k);
Matrix product(const Matrix& a, const Matrix& b);
double relative_error(const Matrix& x, const Matrix& w, const Matrix& h);

/// Hoyer's algorithm as published: project onto the plane, then the sphere, fix negative entries, repeat.
/// It gives NaN for a tie.
Vector project(const Vector& x, double sparseness);

/// The largest <x, p> over feasible p, by trying every support. For up to a dozen entries.
double best_overlap(const Vector& x, double sparseness);

/// The largest distance between unit vectors under the pairing of least squared distances, by trying every
/// permutation. Components are the columns of W and the rows of H.
double distance(const Matrix& w, const Matrix& h, const Matrix& other_w, const Matrix& other_h);

/// A projection as the map  t -> max(0, gain t + level).
struct Lag {
  double gain = 1;
  double level = 0;
};

/// X is about W H.
struct Model {
  Matrix w;
  Matrix h;
  std::optional<double> sparseness_w;
  std::optional<double> sparseness_h;
  /// Hoyer's step sizes, for unit vectors in the other factor; 0 until first used.
  double step_w = 0;
  double step_h = 0;
  /// Whether momentum_iteration sweeps a constrained factor with each vector's last Lag, and projects
  /// afterward.
  bool lags = false;
  std::vector<Lag> lags_w = {};
  std::vector<Lag> lags_h = {};
};

/// One iteration, H and then W, from the residual itself. No component may die.
void coordinate_iteration(const Matrix& x, Model& model);
void hoyer_iteration(const Matrix& x, Model& model);

/// The exact sweeps of W that an iteration with momentum makes.
void fit_closely(const Matrix& x, Matrix& w, const Matrix& h, std::optional<double> sparseness);

/// The same as coordinate_iteration, with one factor extrapolated first. `streak` counts the iterations that
/// have lowered the error, and is halved when one is taken back.
void momentum_iteration(const Matrix& x, Model& model, Model& previous, int& streak);

/// The sum of x log(x / p) - x + p.
double divergence(const Matrix& x, const Matrix& w, const Matrix& h);

/// Lee and Seung's updates, H and then W. Under KL, W's columns are then brought to sum 1, as in their paper.
void multiplicative_iteration(const Matrix& x, Model& model, bool is_kl);

/// The same under KL, from factors that carry on their last change. `step` counts from 0.
void extrapolated_iteration(const Matrix& x, Model& model, Model& previous, std::array<int, 2>& steps);

}  // namespace snmf::reference
