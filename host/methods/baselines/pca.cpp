// PCA by the SVD of a QR factorization's triangle, which is built from a few lines of X at a time. So X is
// never copied whole, and no call of LAPACK sees more entries than its 32-bit indices can count.
#include <fmt/format.h>
#include <lapacke.h>

#include <algorithm>

#include "host/core/blas.hpp"
#include "host/core/blocks.hpp"
#include "host/core/checks.hpp"
#include "host/core/sparseness.hpp"
#include "host/methods/baselines/baselines.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

/// X less its mean, with its largest magnitude about 1, and turned if need be so that it is tall.
class CentredData {
 public:
  explicit CentredData(const MatrixView& x, int threads)
      : is_turned_(x.rows() < x.columns()), tall_(is_turned_ ? x.transposed() : x), mean_(x.rows(), 1) {
    const double magnitude = check_entries(x, {.negative = true}, threads).magnitude();
    if (magnitude == 0) throw InputError("every entry is zero, so there is nothing to factorize");
    exponent_ = -std::ilogb(magnitude);
    for_each_stored(x, exponent_, [&](Index row, Index, double value) {
      mean_(row, 0) += value;
      squares_ += value * value;
    });
    scale(entries_of(mean_), 1 / static_cast<double>(x.columns()));
  }

  [[nodiscard]] bool is_turned() const { return is_turned_; }
  [[nodiscard]] Shape shape() const { return tall_.shape(); }
  [[nodiscard]] int exponent() const { return exponent_; }
  /// Before the mean is taken out.
  [[nodiscard]] double squares() const { return squares_; }
  [[nodiscard]] const Matrix& mean() const { return mean_; }

  /// Calls f(first row, some rows).
  template <class F>
  void for_each_band(F f) const {
    constexpr Index kRows = 2048;
    for (Index first = 0; first < tall_.rows(); first += kRows) {
      Matrix band(tall_.block(first, 0, {std::min(kRows, tall_.rows() - first), tall_.columns()}), exponent_);
      kernels::release(tall_);
      for (Index j = 0; j < band.columns(); ++j) {
        for (Index i = 0; i < band.rows(); ++i) band(i, j) -= mean_(is_turned_ ? j : first + i, 0);
      }
      f(first, band);
    }
  }

 private:
  bool is_turned_;
  MatrixView tall_;
  Matrix mean_;
  int exponent_ = 0;
  double squares_ = 0;
};

void require_success(lapack_int status) {
  if (status != 0) throw std::runtime_error("LAPACK's singular value decomposition failed");
}

/// Returns the singular values, and the right singular vectors as rows.
std::pair<std::vector<double>, Matrix> right_singular_vectors(const CentredData& x) {
  const auto side = static_cast<lapack_int>(x.shape().columns);
  const lapack_int panel = std::min(side, 48);
  Matrix triangle(side, side);
  Matrix reflectors(panel, side);
  x.for_each_band([&](Index, Matrix& band) {
    const auto rows = static_cast<lapack_int>(band.rows());
    require_success(LAPACKE_dtpqrt(LAPACK_COL_MAJOR, rows, side, 0, panel, triangle.data(), side, band.data(),
                                   rows, reflectors.data(), panel));
  });
  std::vector<double> values(side);
  Matrix vectors(side, side);
  require_success(LAPACKE_dgesdd(LAPACK_COL_MAJOR, 'O', side, side, triangle.data(), side, values.data(),
                                 nullptr, side, vectors.data(), side));
  return {std::move(values), std::move(vectors)};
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

Baseline principal_components(const MatrixView& data, Index rank, int threads) {
  // LAPACK's SVD works in five squares of this side.
  constexpr Index kMostSide = 20000;
  if (std::min(data.rows(), data.columns()) > kMostSide) {
    throw InputError(fmt::format("the matrix is {} x {}, and PCA needs one side of at most {}", data.rows(),
                                 data.columns(), kMostSide));
  }
  const BlasThreads blas(threads);
  const CentredData x(data, threads);
  const auto [values, right] = right_singular_vectors(x);
  Matrix along_short(right.view().block(0, 0, {rank, right.columns()}).transposed());
  Matrix along_long(x.shape().rows, rank);
  x.for_each_band([&](Index first, const Matrix& band) {
    gemm(CblasNoTrans, CblasNoTrans, band.rows(), rank, band.columns(), 1, band.data(), band.rows(),
         along_short.data(), along_short.rows(), 0, along_long.data() + first, along_long.rows());
  });
  if (!x.is_turned()) {
    orthonormalize(along_long);
    for (Index k = 0; k < rank; ++k) scale(column_of(along_short, k), values[k]);
  }

  Baseline result;
  result.w = std::move(x.is_turned() ? along_short : along_long);
  Matrix& weights = x.is_turned() ? along_long : along_short;
  const double variance = std::pow(norm_of(values), 2);
  for (Index k = 0; k < rank; ++k) {
    const double largest =
        std::ranges::max(column_of(result.w, k), {}, [](double entry) { return std::abs(entry); });
    scale(column_of(result.w, k), largest < 0 ? -1 : 1);
    scale(column_of(weights, k), largest < 0 ? -1 : 1);
    result.variance_shares.push_back(variance > 0 ? values[k] * values[k] / variance : 0);
  }
  result.h = Matrix(weights.view().transposed(), -x.exponent());
  result.mean = Matrix(x.mean().view(), -x.exponent());
  result.best.status = Status::kConverged;
  result.set_error(std::pow(norm_of(std::span(values).subspan(rank)), 2), x.squares(), x.exponent());
  result.restarts = {result.best};
  return result;
}

}  // namespace snmf
