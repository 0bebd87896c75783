// PCA from the leading eigenvectors of C'C, where C is the centred data, turned so that C'C is the smaller
// square. That squares the singular values, so where they differ too much, a slower QR factorization takes
// its place.
#include <fmt/format.h>
#include <lapacke.h>

#include <algorithm>

#include "host/core/blas.hpp"
#include "host/core/memory.hpp"
#include "host/core/sparseness.hpp"
#include "host/methods/baselines/baselines.hpp"
#include "host/methods/baselines/centred_data.hpp"
#include "host/methods/baselines/eigenvectors.hpp"
#include "host/solve/backends.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

constexpr Index kBandRows = 2048;

/// The leading eigenpairs of C'C, and the sum of its other eigenvalues.
struct Axes : Eigenpairs {
  double left;
};

/// Forming C'C takes one pass over X, which repays its cost only for a short side.
bool forms_the_square(const DataSize& size, Index rank) {
  const Index side = std::min(size.shape.rows, size.shape.columns);
  return side < (size.nonzeros > 0 ? 1 : 4) * lanczos_vectors(rank);
}

Eigenpairs of_the_square(const CentredData& x, Index rank) {
  const auto side = static_cast<blasint>(x.shape().columns);
  Matrix square(side, side);
  x.for_each_band(kBandRows / 4, [&](Index, const Matrix& band) {
    cblas_dsyrk(CblasColMajor, CblasUpper, CblasNoTrans, side, static_cast<blasint>(band.columns()), 1,
                band.data(), side, 1, square.data(), side);
  });
  return leading_eigenpairs(std::move(square), rank);
}

Eigenpairs by_products(const CentredData& x, Index rank, const std::function<void()>& tick) {
  // Narrow blocks need fewer products, and wide ones fewer passes over X.
  const Index width = x.is_sparse() ? 4 : 16;
  const auto times = [&](const Matrix& v) { return tick(), x.gram_times(v); };
  return leading_eigenpairs(times, x.shape().columns, rank, width);
}

void require_success(lapack_int status) {
  if (status != 0) throw std::runtime_error("LAPACK's singular value decomposition failed");
}

/// By the SVD of a QR factorization's triangle, which is built a band at a time.
Axes without_squaring(const CentredData& x, Index rank, const Resources& resources,
                      const std::function<void()>& tick) {
  // LAPACK's SVD works in five squares of this side, which its 32-bit indices must count.
  constexpr Index kMostSide = 20000;
  const auto side = static_cast<lapack_int>(x.shape().columns);
  if (side > kMostSide) {
    throw InputError(
        fmt::format("the components, or what they leave, differ too much in size for PCA of a matrix "
                    "with both sides over {}; lower the rank, or rescale the features",
                    kMostSide));
  }
  host_budget(resources).require(Shape{side, Index{7} * side + 2 * kBandRows}.cells() * sizeof(double),
                                 "PCA with components that differ so much in size");
  const lapack_int panel = std::min(side, 48);
  Matrix triangle(side, side);
  Matrix reflectors(panel, side);
  x.for_each_band(kBandRows, [&](Index, const Matrix& turned) {
    tick();
    Matrix band = turned.transposed();
    const auto rows = static_cast<lapack_int>(band.rows());
    require_success(LAPACKE_dtpqrt(LAPACK_COL_MAJOR, rows, side, 0, panel, triangle.data(), side, band.data(),
                                   rows, reflectors.data(), panel));
  });
  std::vector<double> values(side);
  Matrix vectors(side, side);
  require_success(LAPACKE_dgesdd(LAPACK_COL_MAJOR, 'O', side, side, triangle.data(), side, values.data(),
                                 nullptr, side, vectors.data(), side));
  for (double& value : values) value *= value;
  return {{{values.begin(), values.begin() + rank},
           Matrix(vectors.view().block(0, 0, {rank, side}).transposed())},
          std::accumulate(values.rbegin(), values.rend() - rank, 0.0)};
}

Axes axes_of(const CentredData& x, const DataSize& size, Index rank, const Resources& resources,
             const std::function<void()>& tick) {
  // At this share of the variance, the square still leaves a component nine digits.
  constexpr double kLeastShare = 1e-6;
  // A sparse matrix's mean is taken out only after each product, so it adds to the rounding.
  const double least = kLeastShare * std::sqrt(x.variance() * (x.is_sparse() ? x.squares() : x.variance()));
  if (least >= x.variance()) return without_squaring(x, rank, resources, tick);
  Eigenpairs pairs = forms_the_square(size, rank) ? of_the_square(x, rank) : by_products(x, rank, tick);
  const double left = x.variance() - std::reduce(pairs.values.begin(), pairs.values.end());
  if (std::min(pairs.values.back(), left) > least) return {std::move(pairs), left};
  return without_squaring(x, rank, resources, tick);
}

/// Takes out of column k what lies along the earlier ones, which are orthonormal. Returns the share of its
/// norm that is left.
double orthogonalize(Matrix& vectors, Index k) {
  const auto rows = static_cast<blasint>(vectors.rows());
  const auto earlier = static_cast<blasint>(k);
  const double before = norm_of(column_of(vectors, k));
  std::vector<double> overlaps(k);
  // The second round removes the first one's rounding.
  for (int round = 0; k > 0 && round < 2; ++round) {
    cblas_dgemv(CblasColMajor, CblasTrans, rows, earlier, 1, vectors.data(), rows, vectors.column(k), 1, 0,
                overlaps.data(), 1);
    cblas_dgemv(CblasColMajor, CblasNoTrans, rows, earlier, -1, vectors.data(), rows, overlaps.data(), 1, 1,
                vectors.column(k), 1);
  }
  return before > 0 ? norm_of(column_of(vectors, k)) / before : 0;
}

/// Past the data's own rank a column is only rounding, and any direction that is left will do.
void orthonormalize(Matrix& vectors) {
  constexpr double kLeastLeft = 1e-6;
  Index axis = 0;
  for (Index k = 0; k < vectors.columns(); ++k) {
    while (orthogonalize(vectors, k) < kLeastLeft) {
      std::ranges::fill(column_of(vectors, k), 0);
      vectors(axis++, k) = 1;
    }
    scale(column_of(vectors, k), 1 / norm_of(column_of(vectors, k)));
  }
}

}  // namespace

double pca_bytes(const DataSize& size, Index rank) {
  const Index side = std::min(size.shape.rows, size.shape.columns);
  const Index held = forms_the_square(size, rank) ? side : 2 * lanczos_vectors(rank);
  return (Shape{side, held + kBandRows / 4}.cells() +
          4 * Shape{size.shape.rows + size.shape.columns, rank + 2}.cells()) *
         sizeof(double);
}

Baseline principal_components(const DataView& data, Index rank, const Resources& resources,
                              const std::function<void()>& tick, const std::optional<EntryScan>& known) {
  const int threads = thread_count(resources);
  const BlasThreads blas(threads);
  const CentredData x(data,
                      known ? *known : check_entries(data, {.negative = true, .no_positive = true}, threads));
  Axes axes = axes_of(x, data.size(), rank, resources, tick);
  Matrix& along_short = axes.vectors;
  Matrix along_long = x.times(along_short);
  if (!x.is_turned()) {
    orthonormalize(along_long);
    for (Index k = 0; k < rank; ++k) scale(column_of(along_short, k), std::sqrt(axes.values[k]));
  }

  Baseline result;
  result.w = std::move(x.is_turned() ? along_short : along_long);
  Matrix& weights = x.is_turned() ? along_long : along_short;
  const double variance = std::reduce(axes.values.begin(), axes.values.end(), axes.left);
  for (Index k = 0; k < rank; ++k) {
    const double largest =
        std::ranges::max(column_of(result.w, k), {}, [](double entry) { return std::abs(entry); });
    scale(column_of(result.w, k), largest < 0 ? -1 : 1);
    scale(column_of(weights, k), largest < 0 ? -1 : 1);
    result.variance_shares.push_back(variance > 0 ? axes.values[k] / variance : 0);
  }
  result.h = Matrix(weights.view().transposed(), -x.exponent());
  result.mean = Matrix(x.mean().view(), -x.exponent());
  result.best.status = Status::kConverged;
  result.set_error(axes.left, x.squares(), x.exponent());
  result.restarts = {result.best};
  return result;
}

}  // namespace snmf
