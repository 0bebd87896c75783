#include "host/solve/blocks/sampling.hpp"

#include <random>

#include "host/core/blas.hpp"
#include "host/core/method.hpp"
#include "host/core/sparseness.hpp"
#include "host/core/wide_loops.hpp"
#include "host/solve/leading_svd.hpp"
#include "host/solve/plan.hpp"

namespace snmf {
namespace {

/// Releases a mapped matrix's pages whenever a reader that moves through it in order has passed many.
class PageReleaser {
 public:
  explicit PageReleaser(const MatrixView& x) : x_(x) {}
  // NOLINTNEXTLINE(bugprone-exception-escape): a variant of pointers always has a value to visit
  ~PageReleaser() { kernels::release(x_); }
  PageReleaser(const PageReleaser&) = delete;
  PageReleaser& operator=(const PageReleaser&) = delete;

  void reach(Index offset) {
    constexpr Index kMostBytes = Index{16} << 20;
    if ((offset - released_) * static_cast<Index>(x_.entry_bytes()) < kMostBytes) return;
    kernels::release(x_);
    released_ = offset;
  }

 private:
  MatrixView x_;
  Index released_ = 0;
};

/// In the layout of `x`, which is read in the order of its memory.
template <class T, class S>
MatrixView gather_into(T* out, const S* entries, const MatrixView& x, std::span<const Index> columns,
                       std::span<const double> scales, int exponent) {
  const PowerOfTwo unit(exponent);
  const Shape shape{x.rows(), std::ssize(columns)};
  const Index row_stride = x.row_stride();
  PageReleaser pages(x);
  if (row_stride <= x.column_stride()) {
    for (Index j = 0; j < shape.columns; ++j) {
      pages.reach(columns[j] * x.column_stride());
      const auto copy = [=, from = entries + columns[j] * x.column_stride(), to = out + j * shape.rows,
                         factor = static_cast<T>(scales[j])](auto step) {
#pragma omp simd
        for (Index i = 0; i < shape.rows; ++i) to[i] = static_cast<T>(unit.times(from[i * step])) * factor;
      };
      row_stride == 1 ? in_wide_loops([=] { copy(std::integral_constant<Index, 1>{}); }) : copy(row_stride);
    }
    return MatrixView::column_major(out, shape);
  }
  for (Index i = 0; i < shape.rows; ++i) {
    pages.reach(i * row_stride);
    for (Index j = 0; j < shape.columns; ++j) {
      out[i * shape.columns + j] =
          static_cast<T>(unit.times(entries[i * row_stride + columns[j] * x.column_stride()])) *
          static_cast<T>(scales[j]);
    }
  }
  return MatrixView::row_major(out, shape);
}

}  // namespace

Subsample draw_subsample(const kernels::Problem& problem, const std::vector<double>& importance, Index count,
                         Index restart) {
  // Every sample keeps a chance, which bounds its weight.
  constexpr double kEvenShare = 0.1;
  const auto samples = static_cast<double>(problem.shape.columns);
  const double total = std::accumulate(importance.begin(), importance.end(), 0.0);
  std::seed_seq key{problem.seed, problem.seed >> 32, static_cast<std::uint64_t>(problem.instance),
                    static_cast<std::uint64_t>(restart), static_cast<std::uint64_t>(count)};
  std::mt19937 random(key);
  const auto point_in = [&](Index slice) {
    return (static_cast<double>(slice) + 0x1p-32 * static_cast<double>(random())) /
           static_cast<double>(count);
  };
  Subsample subsample;
  Index slice = 0;
  double point = point_in(slice);
  double passed = 0;
  for (Index column = 0; column < problem.shape.columns; ++column) {
    const double chance =
        total > 0 ? kEvenShare / samples + (1 - kEvenShare) * importance[column] / total : 1 / samples;
    passed += chance;
    double weight = 0;
    for (; slice < count && point < passed; point = point_in(++slice)) weight += 1 / (samples * chance);
    if (weight == 0) continue;
    subsample.columns.push_back(column);
    subsample.scales.push_back(std::pow(weight, 1 / kernels::FitScale{problem.loss, 0, 0}.degree()));
  }
  return subsample;
}

GatheredSamples::GatheredSamples(const kernels::ScaledData& data, const Subsample& subsample, Index first,
                                 Index count, Precision precision) {
  const MatrixView& x = data.x.dense();
  kernels::with_number(precision, [&]<class T>(T) {
    const std::shared_ptr<T[]> entries = std::make_unique_for_overwrite<T[]>(x.rows() * count);
    entries_ = entries;
    const auto from = [&](const auto* source) {
      return gather_into(entries.get(), source, x, std::span(subsample.columns).subspan(first, count),
                         std::span(subsample.scales).subspan(first, count), data.exponent);
    };
    view_ = std::visit(from, x.data());
  });
}

std::vector<double> squared_norms(const MatrixView& x, int exponent) {
  // Sums run down each column in this many lanes, whatever the layout, so that both give the same bits.
  constexpr Index kLanes = 8;
  constexpr Index kColumns = 256;
  const Index height = x.row_stride() <= x.column_stride() ? 32 * kLanes : kLanes;
  const Index width = x.row_stride() <= x.column_stride() ? 1 : kColumns;
  std::vector<double> norms(x.columns());
  std::vector<double> entries(height * width);
  for (Index first = 0; first < x.columns(); first += width) {
    const Index columns = std::min(width, x.columns() - first);
    std::vector<std::array<double, kLanes>> lanes(columns);
    for (Index row = 0; row < x.rows(); row += height) {
      if (row + height > x.rows()) std::ranges::fill(entries, 0);
      x.block(row, first, {std::min(height, x.rows() - row), columns})
          .copy_to(entries.data(), height, exponent);
      for (Index j = 0; j < columns; ++j) {
        std::array<double, kLanes> sums = lanes[j];
        for (Index i = j * height; i < (j + 1) * height; i += kLanes) {
          for (Index lane = 0; lane < kLanes; ++lane) sums[lane] += entries[i + lane] * entries[i + lane];
        }
        lanes[j] = sums;
      }
    }
    for (Index j = 0; j < columns; ++j)
      norms[first + j] = std::accumulate(lanes[j].begin(), lanes[j].end(), 0.0);
  }
  return norms;
}

Pilot pilot_of(const kernels::ScaledData& data, const kernels::Problem& problem, Index samples) {
  constexpr int kPowerIterations = 2;
  const SerialBlas serial;
  const Subsample even = draw_subsample(problem, {}, samples, 0);
  const GatheredSamples gathered(data, even, 0, std::ssize(even.columns), problem.precision);
  const kernels::ScaledData part = scale_data_by(gathered.view(), 0, problem.threads);
  const Svd svd = leading_svd(part, problem.rank, kPowerIterations, problem.threads);
  const Index rank = std::min(problem.rank, std::ssize(svd.values));
  const double left =
      std::max(0.0, part.squares - std::inner_product(svd.values.begin(), svd.values.begin() + rank,
                                                      svd.values.begin(), 0.0));
  // The floor keeps what the directions leave above float32's rounding.
  const double ridge = std::max(left, 1e-4 * part.squares) / static_cast<double>(problem.rank);
  Pilot pilot{Matrix(problem.shape.rows, problem.rank),
              part.squares > 0 ? std::sqrt(left / part.squares) : 0};
  for (Index k = 0; k < rank && svd.values[k] > 0; ++k) {
    std::ranges::copy(column_of(svd.vectors[kernels::kW], k), pilot.directions.column(k));
    scale(column_of(pilot.directions, k), svd.values[k] / std::sqrt(svd.values[k] * svd.values[k] + ridge));
  }
  return pilot;
}

}  // namespace snmf
