// Anderson's acceleration of a fixed-point iteration z <- g(z) (type II; Walker and Ni 2011).
#pragma once

#include <vector>

#include "host/solve/verdict_budget.hpp"

namespace snmf {

class Anderson {
 public:
  using Vector = std::vector<double>;
  static constexpr Index kDepth = kPolishHistory;

  explicit Anderson(Index size);

  /// Takes g(z) and g(z) - z. Returns the mixture of the recent images whose step would be least.
  Vector next(const Vector& image, const Vector& step);
  void forget();

 private:
  /// Differences between consecutive images and between their steps, scaled so that the latter are unit.
  Matrix image_changes_;
  Matrix step_changes_;
  Matrix gram_{kDepth, kDepth};
  Vector last_image_;
  Vector last_step_;
  Index changes_ = 0;
};

}  // namespace snmf
