// The projection on its own, over a batch of vectors.
#pragma once

#include "kernels/solvers/components.hpp"
#include "kernels/solvers/transfer.hpp"

namespace snmf::kernels {

template <class T>
struct ProjectVectors {
  static constexpr bool kStages = true;
  Stack<T> vectors;
  double unit_l1;
  /// Set to 1 for a tie, else 0.
  int* ties;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index index) const {
    T* const x = vectors.column(index, 0);
    T* const staged = team.staging(x);
    if (staged != x) copy_vector(team, x, staged, vectors.length);
    const Projection p = find_projection(team, staged, vectors.length, unit_l1, -kInfinity);
    write_projection(team, p, 1, staged, x, vectors.length);
    if (team.leader()) ties[index] = p.is_tie() ? 1 : 0;
  }
};

/// See Backend::project_columns.
template <class T, class Device>
Index project_columns_on(Device& device, Matrix& vectors, double unit_l1) {
  const Index stride = padded_stride<T>(vectors.rows());
  const auto values = device.template allocate<T>(stride * vectors.columns());
  const auto ties = device.template allocate<int>(vectors.columns());
  const Stack<T> stack{values.get(), vectors.rows(), stride, 1, stride};
  upload_columns(device, vectors.view(), stack);
  device.for_each_vector(vectors.columns(), vectors.rows(), ProjectVectors<T>{stack, unit_l1, ties.get()});
  download_columns(device, stack, vectors);
  return device.total(ties.get(), vectors.columns());
}

}  // namespace snmf::kernels
