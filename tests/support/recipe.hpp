#pragma once

#include "host/core/sparseness.hpp"
#include "kernels/backend.hpp"

namespace snmf::test {

/// W's columns have a sparseness of 0.6, and H's rows of 0.4.
inline kernels::Recipe recipe_for(Shape shape, Index rank,
                                  kernels::Generator generator = kernels::Generator::kUniform,
                                  double noise = 0) {
  return {shape, rank, generator, {unit_l1(shape.rows, 0.6), unit_l1(shape.columns, 0.4)}, noise, 7};
}

}  // namespace snmf::test
