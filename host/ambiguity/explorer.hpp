// Walks through the labelled solutions that have one product, to find how far each vector and entry can go.
#pragma once

#include <functional>
#include <random>

#include "host/ambiguity/feasible_set.hpp"

namespace snmf {

/// Each walk is local, so what it finds is a witness and no bound.
class Explorer {
 public:
  /// Subtracts its cost from `operations`, and stops when that runs out. Both arguments must outlive it.
  Explorer(const FeasibleSet& set, double& operations);

  /// Adds a solution that was found in another way, unless it is not labelled or has another product.
  void add_start(const Factors& other);
  /// For each vector of the first `leaders` components, the solution in which it has turned furthest.
  std::vector<Mixing> turn_vectors(Index leaders);
  /// Seeks the least and the greatest value of each of their entries. Returns whether it tried them all.
  bool stretch_entries(Index leaders);

  /// The given one comes first.
  [[nodiscard]] const std::vector<Mixing>& solutions() const { return solutions_; }

 private:
  /// A function of one vector's coefficients, to be made large. It also writes its gradient, if asked.
  struct Goal {
    kernels::Side side;
    Index k;
    std::function<double(std::span<const double>, Point*)> f;

    [[nodiscard]] double at(const Mixing& mixing) const;
  };
  [[nodiscard]] static Goal along(kernels::Side side, Index k, Point direction);
  [[nodiscard]] Goal away(kernels::Side side, Index k) const;

  /// Fills `steps_` with the conditions on D, to first order, for (I + D) Q to be a solution, but for those
  /// that no D within `reach` breaks. Returns the largest violation at D = 0.
  double linearise(const Mixing& mixing, double reach);
  std::optional<Mixing> stepped(const Mixing& mixing, const Point& change);
  /// By Newton's method.
  std::optional<Mixing> restored(Mixing mixing);
  Mixing climb(const Goal& goal, Mixing mixing);
  [[nodiscard]] const Mixing& best_for(const Goal& goal) const;
  /// Climbs from the best solution so far, and then from others at random.
  void pursue(const Goal& goal, int other_starts);

  const FeasibleSet& set_;
  Index rank_;
  double& operations_;
  std::array<Point, 2> sums_;
  Polyhedron steps_;
  std::vector<Mixing> solutions_;
  std::minstd_rand random_{1};
};

}  // namespace snmf
