#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/reference/reference.hpp"

namespace snmf::reference {
namespace {

double squared_distance(const Vector& a, const Vector& b) {
  const double a_norm = std::sqrt(dot(a, a));
  const double b_norm = std::sqrt(dot(b, b));
  // A dead component's vector is at a right angle to any live one.
  if (a_norm == 0 || b_norm == 0) return a_norm == b_norm ? 0 : 2;
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += std::pow(a[i] / a_norm - b[i] / b_norm, 2);
  return sum;
}

}  // namespace

double distance(const Matrix& w, const Matrix& h, const Matrix& other_w, const Matrix& other_h) {
  const Index rank = w.columns();
  Matrix w_squares(rank, rank);
  Matrix h_squares(rank, rank);
  for (Index k = 0; k < rank; ++k) {
    for (Index j = 0; j < rank; ++j) {
      w_squares(k, j) = squared_distance(column(w, k), column(other_w, j));
      h_squares(k, j) = squared_distance(column(h.transposed(), k), column(other_h.transposed(), j));
    }
  }
  std::vector<Index> order(rank);
  std::iota(order.begin(), order.end(), 0);
  double least_total = HUGE_VAL;
  double result = std::nan("");
  do {
    double total = 0;
    double largest = 0;
    for (Index k = 0; k < rank; ++k) {
      total += w_squares(k, order[k]) + h_squares(k, order[k]);
      largest = std::max({largest, w_squares(k, order[k]), h_squares(k, order[k])});
    }
    if (total < least_total) least_total = total, result = std::sqrt(largest);
  } while (std::next_permutation(order.begin(), order.end()));
  return result;
}

}  // namespace snmf::reference
