// A penalty on one sample's code. Each component has its own, since the encoder scales each.
#pragma once

#include <vector>

#include "snmf/matrix.hpp"
#include "snmf/model.hpp"

namespace snmf {

struct CodePenalty {
  /// Empty if there is no penalty.
  std::vector<Penalty> by_component;

  [[nodiscard]] double slope(Index k, double h) const {
    return by_component.empty() ? 0 : by_component[k].l1 + by_component[k].l2 * h;
  }

  /// What a move adds to the penalty, beyond its slope.
  [[nodiscard]] double bend(const std::vector<double>& move) const {
    double sum = 0;
    for (std::size_t k = 0; k < by_component.size(); ++k) sum += by_component[k].l2 * move[k] * move[k] / 2;
    return sum;
  }

  [[nodiscard]] Matrix added_to(Matrix hessian) const {
    for (Index k = 0; k < std::ssize(by_component); ++k) hessian(k, k) += by_component[k].l2;
    return hessian;
  }
};

}  // namespace snmf
