#include "host/uniqueness/anderson.hpp"

#include <cblas.h>
#include <lapacke.h>

#include <algorithm>
#include <array>

#include "host/core/sparseness.hpp"

namespace snmf {

Anderson::Anderson(Index size) : image_changes_(size, kDepth), step_changes_(size, kDepth) {}

void Anderson::forget() {
  changes_ = 0;
  last_image_.clear();
}

Anderson::Vector Anderson::next(const Vector& image, const Vector& step) {
  // Keeps nearly parallel changes from giving huge weights.
  constexpr double kRidge = 1e-12;
  const auto size = static_cast<blasint>(image.size());
  const bool has_last = !last_image_.empty();
  const Index newest = changes_ % kDepth;
  if (has_last) {
    std::ranges::transform(step, last_step_, step_changes_.column(newest), std::minus{});
    std::ranges::transform(image, last_image_, image_changes_.column(newest), std::minus{});
  }
  last_image_ = image;
  last_step_ = step;
  const double norm = has_last ? norm_of(column_of(step_changes_, newest)) : 0;
  if (!(norm > 0)) {
    changes_ = 0;
    return image;
  }
  scale(column_of(step_changes_, newest), 1 / norm);
  scale(column_of(image_changes_, newest), 1 / norm);
  const auto held = static_cast<blasint>(std::min(++changes_, kDepth));
  const auto project = [&](const double* vector, double* out) {
    cblas_dgemv(CblasColMajor, CblasTrans, size, held, 1, step_changes_.data(), size, vector, 1, 0, out, 1);
  };
  project(step_changes_.column(newest), gram_.column(newest));
  for (Index j = 0; j < held; ++j) gram_(newest, j) = gram_(j, newest);
  gram_(newest, newest) += kRidge;

  std::array<double, kDepth> weights{};
  project(step.data(), weights.data());
  Matrix factored = gram_;
  Vector mixture = image;
  if (LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'U', held, 1, factored.data(), kDepth, weights.data(), kDepth) ==
      0) {
    cblas_dgemv(CblasColMajor, CblasNoTrans, size, held, -1, image_changes_.data(), size, weights.data(), 1,
                1, mixture.data(), 1);
  }
  return mixture;
}

}  // namespace snmf
