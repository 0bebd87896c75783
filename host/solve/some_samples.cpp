#include "host/solve/some_samples.hpp"

#include "host/core/sparseness.hpp"
#include "host/core/wide_loops.hpp"
#include "host/solve/model_terms.hpp"
#include "host/solve/plan.hpp"

namespace snmf {
namespace {

using kernels::kH;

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
  const bool is_contiguous = x.column_stride() == 1 && columns.back() == shape.columns - 1 &&
                             std::ranges::adjacent_find(columns) == columns.end();
  for (Index i = 0; i < shape.rows; ++i) {
    pages.reach(i * row_stride);
    const auto copy = [=, from = entries + i * row_stride, to = out + i * shape.columns](auto place) {
#pragma omp simd
      for (Index j = 0; j < shape.columns; ++j)
        to[j] = static_cast<T>(unit.times(from[place(j)])) * static_cast<T>(scales[j]);
    };
    is_contiguous ? in_wide_loops([=] { copy(std::identity{}); })
                  : copy([&, step = x.column_stride()](Index j) { return columns[j] * step; });
  }
  return MatrixView::row_major(out, shape);
}

}  // namespace

kernels::Problem for_samples(kernels::Problem problem, Index samples) {
  const double share = static_cast<double>(samples) / static_cast<double>(problem.shape.columns);
  problem.shape.columns = samples;
  for (Index* const count : {&problem.nonzeros, &problem.missing})
    *count = static_cast<Index>(std::ceil(share * static_cast<double>(*count)));
  // Of vectors whose entries are spread alike, the ratio of the norms goes with the root of the length.
  for (double& unit_l1 : problem.unit_l1[kH]) unit_l1 = std::max(1.0, unit_l1 * std::sqrt(share));
  return problem;
}

Penalty penalty_for_share(Penalty on_w, kernels::Scale scale, double share) {
  // Where H's rows have unit norm, W itself shrinks with the root of the share.
  if (scale == kernels::Scale::kUnitH) return {on_w.l1 * std::sqrt(share), on_w.l2};
  return {on_w.l1 * share, on_w.l2 * share};
}

SparseMatrix columns_of(const SparseMatrix& matrix, std::span<const Index> columns, int exponent,
                        std::span<const double> scales) {
  const PowerOfTwo unit(exponent);
  std::vector<Index> starts{0};
  for (const Index column : columns)
    starts.push_back(starts.back() + matrix.starts()[column + 1] - matrix.starts()[column]);
  std::vector<std::int32_t> rows(starts.back());
  std::vector<double> values(starts.back());
  for (Index j = 0; j < std::ssize(columns); ++j) {
    const Index first = matrix.starts()[columns[j]];
    const double scale = scales.empty() ? 1 : scales[j];
    for (Index i = 0; i < starts[j + 1] - starts[j]; ++i) {
      rows[starts[j] + i] = matrix.rows()[first + i];
      values[starts[j] + i] = unit.times(matrix.values()[first + i]) * scale;
    }
  }
  return {{matrix.shape().rows, std::ssize(columns)}, std::move(starts), std::move(rows), std::move(values)};
}

std::shared_ptr<const Matrix> columns_of(const std::shared_ptr<const Matrix>& matrix,
                                         std::span<const Index> columns) {
  if (!matrix || matrix->columns() == std::ssize(columns)) return matrix;
  const auto part = std::make_shared<Matrix>(matrix->rows(), std::ssize(columns));
  for (Index j = 0; j < part->columns(); ++j)
    std::ranges::copy(column_of(*matrix, columns[j]), part->column(j));
  return part;
}

SomeSamples::SomeSamples(const kernels::ScaledData& whole, std::span<const Index> columns,
                         std::span<const double> scales, Precision precision,
                         std::vector<kernels::Held> on_card)
    : part_(whole) {
  const Shape shape{whole.x.shape().rows, std::ssize(columns)};
  if (scales.empty() && shape == whole.x.shape()) return;
  const MatrixView& x = whole.x.dense();
  if (whole.x.sparse() != nullptr) {
    part_.x = sparse_ = columns_of(*whole.x.sparse(), columns, std::exchange(part_.exponent, 0), scales);
  } else if (scales.empty() || !on_card.empty()) {
    part_.held_x = std::move(on_card);
    // Not marked as paged, so that its pages stay for both products.
    part_.x = MatrixView(x.block(0, columns.front(), shape).data(), shape, x.row_stride(), x.column_stride());
  } else {
    kernels::with_number(precision, [&]<class T>(T) {
      const std::shared_ptr<T[]> entries = std::make_unique_for_overwrite<T[]>(shape.rows * shape.columns);
      dense_ = entries;
      const auto from = [&](const auto* source) {
        return gather_into(entries.get(), source, x, columns, scales, whole.exponent);
      };
      part_.x = std::visit(from, x.data());
    });
    part_.exponent = 0;
  }
  part_.terms.weights = columns_of(whole.terms.weights, columns);
  if (!scales.empty() && whole.terms.penalties[kH].l1 > 0)
    part_.terms.sample_scales =
        std::make_shared<Matrix>(MatrixView::column_major(scales.data(), {shape.columns, 1}));
  // Even an empty list makes a block weigh its entries as the others do.
  if (whole.missing_entries)
    part_.missing_entries = std::make_shared<SparseMatrix>(columns_of(*whole.missing_entries, columns));
  if (!whole.typical_effects) return;
  auto effects = std::make_shared<std::array<std::vector<double>, 2>>();
  (*effects)[kernels::kW] = (*whole.typical_effects)[kernels::kW];
  for (const Index column : columns) (*effects)[kH].push_back((*whole.typical_effects)[kH][column]);
  part_.typical_effects = std::move(effects);
}

kernels::ScaledData SomeSamples::alone(Loss loss, int threads) const {
  kernels::ScaledData data = part_;
  const kernels::ScaledData own = scale_data_by(data.x, data.exponent, threads);
  data.sum = own.sum;
  data.squares = own.squares;
  if (!own.missing_entries) data.missing_entries = nullptr, data.shrinkage = 0;
  add_up_terms(data, loss, data.terms.steady > 0);
  return data;
}

}  // namespace snmf
