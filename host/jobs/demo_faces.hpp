// Cartoon faces with known parts.
#pragma once

#include "snmf/matrix.hpp"

namespace snmf {

struct DemoFaces {
  static constexpr Shape kImageShape{32, 32};
  static constexpr double kSparseness = 0.85;
  /// A brow, an eye, a nose or a mouth in each column, at 2-norm 1 and kSparseness.
  Matrix parts;
  /// A face in each column: one part of each kind, at random strengths, and a little noise.
  Matrix images;
};

DemoFaces draw_demo_faces();

}  // namespace snmf
