#include "host/methods/baselines/eigenvectors.hpp"

#include <lapacke.h>

#include <random>
#include <stdexcept>

#include "host/core/blas.hpp"
#include "host/core/sparseness.hpp"
#include "host/solve/leading_svd.hpp"
#include "host/solve/solution.hpp"

namespace snmf {
namespace {

/// The block Lanczos method with thick restarts (Wu and Simon 2000). Each new block is made orthogonal to the
/// whole basis.
class Lanczos {
 public:
  Lanczos(Index side, Index count, Index width)
      : count_(count),
        width_(width),
        // The next block needs room outside a full basis.
        basis_(side, std::min(lanczos_vectors(count), side - width)),
        projected_(basis_.columns(), basis_.columns()) {}

  Eigenpairs run(const std::function<Matrix(const Matrix&)>& times) && {
    Matrix block = next_block(Matrix(basis_.rows(), width_), 1);
    for (Index next_check = count_;;) {
      std::ranges::copy(block.values(), basis_.column(size_));
      size_ += width_;
      Matrix left = times(block);
      const double size = norm_of(left.values());
      take_out_basis(left).view().copy_to(projected_.column(size_ - width_), projected_.rows());
      block = next_block(left, size);
      const bool is_full = size_ + width_ > basis_.columns();
      if (size_ < next_check && !is_full) continue;
      Eigenpairs pairs = leading_eigenpairs(Matrix(projected_.view().block(0, 0, {size_, size_})),
                                            is_full ? size_ / 2 : count_);
      if (have_converged(pairs, left)) {
        pairs.values.resize(count_);
        return {std::move(pairs.values), in_basis(pairs.vectors, count_)};
      }
      if (is_full) restart_from(pairs);
      next_check = size_ + size_ / 10;
    }
  }

 private:
  /// Returns what it took along each vector.
  Matrix take_out_basis(Matrix& block) const {
    Matrix overlaps(size_, width_);
    if (size_ == 0) return overlaps;
    gemm(CblasTrans, CblasNoTrans, size_, width_, block.rows(), 1, basis_.data(), basis_.rows(), block.data(),
         block.rows(), 0, overlaps.data(), size_);
    gemm(CblasNoTrans, CblasNoTrans, block.rows(), width_, size_, -1, basis_.data(), basis_.rows(),
         overlaps.data(), size_, 1, block.data(), block.rows());
    return overlaps;
  }

  /// Noise at the level of rounding gives new directions where the products have run out of them.
  Matrix next_block(Matrix block, double size) {
    const double noise = std::max(size, 1e-100) * DBL_EPSILON / std::sqrt(block.shape().cells());
    for (double& entry : entries_of(block)) entry += noise * (0x1p-63 * static_cast<double>(random_()) - 1);
    for (int round = 0; round < 2; ++round) {
      take_out_basis(block);
      block = orthonormalized(std::move(block));
    }
    return block;
  }

  /// A pair's residual is what the last product has left outside the basis, mixed as the pair has that block.
  [[nodiscard]] bool have_converged(const Eigenpairs& pairs, const Matrix& left) const {
    // An eigenvalue's own error is about the square of this.
    constexpr double kTolerance = 1e-8;
    const Matrix residuals =
        matrix_product(left, Matrix(pairs.vectors.view().block(size_ - width_, 0, {width_, count_})));
    for (Index k = 0; k < count_; ++k) {
      const double allowed =
          kTolerance * std::abs(pairs.values[k]) + 64 * DBL_EPSILON * std::abs(pairs.values[0]);
      if (norm_of(column_of(residuals, k)) > allowed) return false;
    }
    return true;
  }

  [[nodiscard]] Matrix in_basis(const Matrix& mixtures, Index columns) const {
    Matrix vectors(basis_.rows(), columns);
    gemm(CblasNoTrans, CblasNoTrans, basis_.rows(), columns, size_, 1, basis_.data(), basis_.rows(),
         mixtures.data(), size_, 0, vectors.data(), basis_.rows());
    return vectors;
  }

  void restart_from(const Eigenpairs& pairs) {
    std::ranges::copy(in_basis(pairs.vectors, pairs.vectors.columns()).values(), basis_.data());
    size_ = pairs.vectors.columns();
    std::ranges::fill(entries_of(projected_), 0);
    for (Index k = 0; k < size_; ++k) projected_(k, k) = pairs.values[k];
  }

  Index count_;
  Index width_;
  /// Only its first `size_` columns are in use.
  Matrix basis_;
  Index size_ = 0;
  /// The upper triangle of the matrix in that basis.
  Matrix projected_;
  std::mt19937_64 random_{0};
};

/// A block finds at most its width of equal eigenvalues, so that many may hide more.
bool may_have_missed_some(const std::vector<double>& values, Index width) {
  constexpr double kEqual = 1 - 1e-6;
  for (Index k = 0; k + width < std::ssize(values); ++k) {
    if (values[k + width - 1] >= kEqual * values[k] && values.back() < values[k] * (1 - 1e-12)) return true;
  }
  return false;
}

}  // namespace

Eigenpairs leading_eigenpairs(Matrix symmetric, Index count) {
  const auto side = static_cast<lapack_int>(symmetric.rows());
  Eigenpairs pairs{std::vector<double>(side), Matrix(side, count)};
  std::vector<lapack_int> support(2 * count);
  lapack_int found = 0;
  if (LAPACKE_dsyevr(LAPACK_COL_MAJOR, 'V', 'I', 'U', side, symmetric.data(), side, 0, 0,
                     side - static_cast<lapack_int>(count) + 1, side, 0, &found, pairs.values.data(),
                     pairs.vectors.data(), side, support.data()) != 0 ||
      found != count)
    throw std::runtime_error("LAPACK failed to find eigenvalues");
  pairs.values.resize(count);
  std::ranges::reverse(pairs.values);
  for (Index k = 0; k < count / 2; ++k)
    std::ranges::swap_ranges(column_of(pairs.vectors, k), column_of(pairs.vectors, count - 1 - k));
  return pairs;
}

Eigenpairs leading_eigenpairs(const std::function<Matrix(const Matrix&)>& times, Index side, Index count,
                              Index width) {
  Eigenpairs pairs = Lanczos(side, count, width).run(times);
  return may_have_missed_some(pairs.values, width) ? Lanczos(side, count, count).run(times) : pairs;
}

Index lanczos_vectors(Index count) { return 6 * count + 128; }

}  // namespace snmf
