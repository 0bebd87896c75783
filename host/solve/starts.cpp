#include "host/solve/starts.hpp"

#include <lapacke.h>

#include <algorithm>
#include <climits>
#include <numeric>
#include <random>
#include <stdexcept>

#include "host/core/blas.hpp"
#include "host/core/sparseness.hpp"
#include "host/solve/solution.hpp"

namespace snmf {
namespace {

// The singular vectors come from randomised subspace iteration (Halko, Martinsson and Tropp 2011), whose cost
// is that of a few iterations of the solver.
constexpr Index kOversampling = 10;
constexpr int kPowerIterations = 6;

Index subspace_size(Shape shape, Index rank) {
  return std::min({rank + kOversampling, shape.rows, shape.columns});
}

void check_lapack(lapack_int status) {
  if (status != 0) throw std::runtime_error("LAPACK failed in the NNDSVD start: " + std::to_string(status));
}

Matrix orthonormalized(Matrix basis) {
  const auto rows = static_cast<lapack_int>(basis.rows());
  const auto columns = static_cast<lapack_int>(basis.columns());
  std::vector<double> reflectors(columns);
  check_lapack(LAPACKE_dgeqrf(LAPACK_COL_MAJOR, rows, columns, basis.data(), rows, reflectors.data()));
  check_lapack(
      LAPACKE_dorgqr(LAPACK_COL_MAJOR, rows, columns, columns, basis.data(), rows, reflectors.data()));
  return basis;
}

struct Svd {
  /// By Side.
  kernels::Factors vectors;
  std::vector<double> values;
};

Svd leading_svd(const kernels::ScaledData& data, Index size, int threads) {
  Matrix right(data.x.shape().columns, size);
  std::mt19937_64 random(0);
  std::generate_n(right.data(), right.values().size(),
                  [&] { return 0x1p-63 * static_cast<double>(random()) - 1; });
  Matrix basis;
  for (int i = 0; i < kPowerIterations; ++i) {
    if (i > 0) right = orthonormalized(std::move(right));
    basis = orthonormalized(data_product(data, kernels::kW, right, threads));
    right = data_product(data, kernels::kH, basis, threads);
  }
  // X is about basis * right'. With right = V S R', that is (basis R) S V'.
  const auto rows = static_cast<lapack_int>(right.rows());
  const auto columns = static_cast<lapack_int>(size);
  Matrix rotation(size, size);
  std::vector<double> values(size);
  check_lapack(LAPACKE_dgesdd(LAPACK_COL_MAJOR, 'O', rows, columns, right.data(), rows, values.data(),
                              nullptr, rows, rotation.data(), columns));
  Matrix left(basis.rows(), size);
  gemm(CblasNoTrans, CblasTrans, left.rows(), size, size, 1, basis.data(), basis.rows(), rotation.data(),
       size, 0, left.data(), left.rows());
  return {{std::move(left), std::move(right)}, std::move(values)};
}

double norm_of_part(std::span<const double> vector, double sign) {
  double squares = 0;
  for (const double value : vector) squares += sign * value > 0 ? value * value : 0;
  return std::sqrt(squares);
}

double sum_of(std::span<const double> vector) { return std::accumulate(vector.begin(), vector.end(), 0.0); }

/// The user's start in solver units. If its scale is far from the data's, WH is rescaled to the sum of X.
kernels::Factors given_start(const kernels::ScaledData& data, const Options& options) {
  kernels::Factors start{options.init_w, options.init_h.transposed()};
  const int heaviest = take_out_scale(start);
  double total = 0;
  for (Index k = 0; k < options.rank; ++k)
    total += sum_of(column_of(start[kW], k)) * sum_of(column_of(start[kH], k));
  if (total == 0) return start;
  constexpr double kFarOff = 1e6;
  const double as_given = std::ldexp(1.0, heaviest + data.exponent);
  const double to_match = data.full_sum() / total;
  const bool same_units = as_given < to_match * kFarOff && as_given > to_match / kFarOff;
  for (Index k = 0; k < options.rank; ++k) scale(column_of(start[kH], k), same_units ? as_given : to_match);
  return start;
}

/// Raises each entry to at least `share` times its row's mean, or times the factor's mean in a row of zeros.
void lift_small_entries(Matrix& factor, double share) {
  const double overall = sum_of(factor.values()) / factor.shape().cells();
  for (Index row = 0; row < factor.rows(); ++row) {
    double mean = 0;
    for (Index k = 0; k < factor.columns(); ++k)
      mean += factor(row, k) / static_cast<double>(factor.columns());
    for (Index k = 0; k < factor.columns(); ++k)
      factor(row, k) = std::max(factor(row, k), (mean > 0 ? mean : overall) * share);
  }
}

}  // namespace

kernels::Factors nndsvd(const kernels::ScaledData& data, Index rank, int threads) {
  const SerialBlas serial;
  const Index size = subspace_size(data.x.shape(), rank);
  const Svd svd = leading_svd(data, size, threads);
  kernels::Factors start{Matrix(data.x.shape().rows, rank), Matrix(data.x.shape().columns, rank)};
  for (Index k = 0; k < std::min(rank, size); ++k) {
    const auto norm = [&](kernels::Side side, double sign) {
      return norm_of_part(column_of(svd.vectors[side], k), sign);
    };
    const auto weight = [&](double sign) { return norm(kernels::kW, sign) * norm(kernels::kH, sign); };
    const double sign = weight(1) >= weight(-1) ? 1 : -1;
    if (weight(sign) == 0) continue;
    for (const kernels::Side side : {kernels::kW, kernels::kH}) {
      const double factor = sign * std::sqrt(svd.values[k] * weight(sign)) / norm(side, sign);
      std::ranges::transform(column_of(svd.vectors[side], k), start[side].column(k),
                             [&](double value) { return std::max(0.0, factor * value); });
    }
  }
  return start;
}

double nndsvd_bytes(Shape shape, Index rank) {
  constexpr double kCopies = 4;
  return kCopies * Shape{shape.rows + shape.columns, subspace_size(shape, rank)}.cells() * sizeof(double);
}

kernels::Factors suited_to(Solver solver, kernels::Factors start, double misfit) {
  if (solver == Solver::kCoordinate) return start;
  start = balanced(std::move(start));
  for (Matrix& factor : start) lift_small_entries(factor, std::min(0.01, misfit));
  return start;
}

int take_out_scale(kernels::Factors& factors) {
  const Index rank = factors[kW].columns();
  std::vector<ScaledNorm> weights(rank, ScaledNorm{1, 0});
  int heaviest = INT_MIN / 2;
  for (Index k = 0; k < rank; ++k) {
    for (Matrix& factor : factors) {
      const ScaledNorm norm = scaled_norm(column_of(factor, k));
      if (norm.mantissa > 0) scale(column_of(factor, k), 1 / norm.mantissa, -norm.exponent);
      weights[k] = {weights[k].mantissa * norm.mantissa, weights[k].exponent + norm.exponent};
    }
    if (weights[k].mantissa > 0) heaviest = std::max(heaviest, weights[k].exponent);
  }
  for (Index k = 0; k < rank; ++k) {
    if (weights[k].mantissa == 0) continue;
    scale(column_of(factors[kH], k), std::ldexp(weights[k].mantissa, weights[k].exponent - heaviest));
  }
  return heaviest;
}

std::optional<kernels::Factors> chosen_start(const kernels::ScaledData& data, const Options& options,
                                             const kernels::Problem& problem) {
  if (options.init == Init::kRandom || options.init == Init::kNndsvdar) return std::nullopt;
  if (options.init == Init::kGiven) return given_start(data, options);
  return NndsvdStarts(data, problem, options.init).of(0);
}

NndsvdStarts::NndsvdStarts(const kernels::ScaledData& data, const kernels::Problem& problem, Init init)
    : shared_(nndsvd(data, problem.rank, problem.threads)),
      fills_zeros_(init == Init::kNndsvdar),
      seed_(problem.seed),
      instance_(problem.instance) {
  if (!fills_zeros_) shared_ = suited_to(problem.solver, std::move(shared_));
}

kernels::Factors NndsvdStarts::of(Index restart) const {
  kernels::Factors start = shared_;
  std::seed_seq key{seed_, seed_ >> 32, static_cast<std::uint64_t>(instance_),
                    static_cast<std::uint64_t>(restart)};
  std::mt19937 random(key);
  for (Matrix& factor : start) {
    // As Boutsidis and Gallopoulos do, up to a hundredth of the mean.
    const double most =
        std::reduce(factor.values().begin(), factor.values().end()) / factor.shape().cells() / 100;
    for (double& entry : entries_of(factor))
      entry = fills_zeros_ && entry == 0 ? most * 0x1p-32 * (static_cast<double>(random()) + 1) : entry;
  }
  return start;
}

void NndsvdStarts::append(Index first, Index count, std::vector<kernels::Factors>& starts) const {
  for (Index restart = first; restart < first + count; ++restart) starts.push_back(of(restart));
}

}  // namespace snmf
