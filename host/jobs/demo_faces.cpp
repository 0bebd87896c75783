#include "host/jobs/demo_faces.hpp"

#include <algorithm>
#include <array>
#include <numbers>
#include <random>

#include "host/core/sparseness.hpp"
#include "snmf/project.hpp"

namespace snmf {
namespace {

/// An arc of an ellipse. Lengths are in pixels and angles in turns, with 0.25 at the bottom.
struct Arc {
  double x;
  double y;
  double half_width;
  double half_height;
  double from;
  double to;
};

/// Two variants each of the left and right brow, the left and right eye, the nose and the mouth.
constexpr Index kVariants = 2;
constexpr std::array<Arc, 12> kArcs{{{8.5, 5, 5, 3, 0.55, 0.95},
                                     {4, 9, 10, 4, 0.75, 0.95},
                                     {22.5, 5, 5, 3, 0.55, 0.95},
                                     {27, 9, 10, 4, 0.55, 0.75},
                                     {8.5, 12, 2.3, 2.3, 0, 1},
                                     {8.5, 11, 4.5, 2, 0, 0.5},
                                     {22.5, 12, 2.3, 2.3, 0, 1},
                                     {22.5, 11, 4.5, 2, 0, 0.5},
                                     {15.5, 17, 3, 3, 0, 0.5},
                                     {16, 20, 2, 9, 0.5, 0.72},
                                     {15.5, 23, 8, 5, 0.08, 0.42},
                                     {15.5, 30, 7, 5, 0.57, 0.93}}};

void draw(const Arc& arc, double* image) {
  constexpr int kSteps = 64;
  const auto [height, width] = DemoFaces::kImageShape;
  for (int step = 0; step <= kSteps; ++step) {
    const double angle =
        2 * std::numbers::pi * std::lerp(arc.from, arc.to, static_cast<double>(step) / kSteps);
    for (Index pixel = 0; pixel < height * width; ++pixel) {
      const auto [x, y] = std::div(pixel, height);
      const double distance = std::hypot(static_cast<double>(x) - arc.x - arc.half_width * std::cos(angle),
                                         static_cast<double>(y) - arc.y - arc.half_height * std::sin(angle));
      image[pixel] = std::max(image[pixel], std::exp(-distance * distance / 2));
    }
  }
}

}  // namespace

DemoFaces draw_demo_faces() {
  constexpr Index kFaces = 400;
  constexpr double kNoise = 0.002;
  const Index pixels = DemoFaces::kImageShape.rows * DemoFaces::kImageShape.columns;
  Matrix strokes(pixels, std::ssize(kArcs));
  for (Index k = 0; k < strokes.columns(); ++k) draw(kArcs.at(k), strokes.column(k));
  ProjectOptions options;
  options.l1 = unit_l1(pixels, DemoFaces::kSparseness);
  options.l2 = 1;
  DemoFaces faces{project(strokes.view(), options).vectors, Matrix(pixels, kFaces)};

  std::mt19937_64 random(1);
  const auto uniform = [&] { return 0x1p-64 * static_cast<double>(random()); };
  for (Index j = 0; j < kFaces; ++j) {
    for (Index i = 0; i < pixels; ++i) faces.images(i, j) = kNoise * uniform();
    for (Index kind = 0; kind < strokes.columns(); kind += kVariants) {
      const Index part = kind + static_cast<Index>(random() % kVariants);
      const double strength = 0.4 + 0.6 * uniform();
      for (Index i = 0; i < pixels; ++i) faces.images(i, j) += strength * faces.parts(i, part);
    }
  }
  return faces;
}

}  // namespace snmf
