#include "snmf/project.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>

#include "host/core/checks.hpp"
#include "host/core/memory.hpp"
#include "host/core/scan.hpp"
#include "host/core/sparseness.hpp"
#include "host/engine/engine.hpp"
#include "host/solve/device_choice.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

/// The shape when each vector is a column.
Shape vector_shape(Shape shape, Along along) { return along == Along::kColumns ? shape : shape.transposed(); }

/// The target's 1-norm at 2-norm 1.
double checked_unit_l1(Index length, const ProjectOptions& options) {
  if (options.sparseness && !options.l1 && !options.l2) {
    check_sparseness("sparseness", *options.sparseness, length,
                     options.along == Along::kRows ? "the rows" : "the columns");
    return unit_l1(length, *options.sparseness);
  }
  if (options.sparseness || !options.l1 || !options.l2)
    throw InputError("give either sparseness, or both l1 and l2");
  const double l1 = *options.l1;
  const double l2 = *options.l2;
  if (!(l2 > 0 && std::isfinite(l2))) throw InputError(fmt::format("l2 is {}; use a positive value", l2));
  // A bound typed to the digits that the message shows must pass.
  constexpr double kSlack = 1 + 1e-12;
  const double most = unit_l1(length, 0);
  if (!(l1 / l2 * kSlack >= 1 && l1 / l2 <= most * kSlack)) {
    throw InputError(fmt::format("l1 is {}; with l2 = {} and {} entries, use a value from {} to {:.15g}", l1,
                                 l2, length, l2, l2 * most));
  }
  return std::clamp(l1 / l2, 1.0, most);
}

/// The projection ignores shift and scale, so mapping a vector onto [-2, 0] loses nothing and lets float32
/// hold what matters of it: the differences between its largest entries.
void fit_to_float32(std::span<double> vector, int exponent) {
  scale(vector, 1, -exponent);
  const double highest = std::ranges::max(vector);
  for (double& value : vector) value -= highest;
}

}  // namespace

void check_projection(Shape shape, std::size_t entry_bytes, const ProjectOptions& options) {
  check_shape(shape);
  check_resources(options.resources);
  checked_unit_l1(vector_shape(shape, options.along).rows, options);
  // The input, the vectors, and their transpose; the device only ever holds one batch.
  host_budget(options.resources)
      .require(shape.cells() * static_cast<double>(entry_bytes + 2 * sizeof(double)),
               fmt::format("projecting {} x {}", shape.rows, shape.columns));
}

Projected project_on(const kernels::Backend& backend, const MatrixView& x, const ProjectOptions& options) {
  constexpr Index kBatchEntries = Index{1} << 23;
  constexpr Index kPaddingEntries = 32;
  const int threads = thread_count(options.resources);
  const MatrixView source = options.along == Along::kColumns ? x : x.transposed();
  const double l1 = checked_unit_l1(source.rows(), options);
  check_entries(x, {.negative = true, .no_positive = true}, threads);

  Projected result{Matrix(source.rows(), source.columns()), 0, backend.description()};
  const Index batch_size = std::max<Index>(1, kBatchEntries / (source.rows() + kPaddingEntries));
  for (Index first = 0; first < source.columns(); first += batch_size) {
    Matrix batch(source.block(0, first, {source.rows(), std::min(batch_size, source.columns() - first)}));
    std::vector<ScaledNorm> norms(batch.columns());
    for (Index j = 0; j < batch.columns(); ++j) {
      norms[j] = scaled_norm(column_of(batch, j));
      if (options.precision == Precision::kFloat32) fit_to_float32(column_of(batch, j), norms[j].exponent);
      if (options.l2 || norms[j].mantissa == 0) norms[j] = {options.l2.value_or(1), 0};
    }
    result.ties += backend.project_columns(batch, l1, options.precision, threads);
    for (Index j = 0; j < batch.columns(); ++j) {
      scale(column_of(batch, j), norms[j].mantissa, norms[j].exponent);
      if (std::ranges::max(column_of(batch, j)) > DBL_MAX) {
        throw InputError(
            fmt::format("vector {} would overflow float64 at its own 2-norm; give l1 and l2", first + j + 1));
      }
    }
    std::ranges::copy(batch.values(), result.vectors.column(first));
  }
  if (options.along == Along::kRows) result.vectors = result.vectors.transposed();
  return result;
}

Projected project(const MatrixView& x, const ProjectOptions& options) {
  check_projection(x.shape(), x.entry_bytes(), options);
  // One projection reads its data a few times, which takes less than sending it to a GPU.
  const Choice choice = choose_backend(options.resources, Workload());
  return project_on(*choice.backend, x, options);
}

}  // namespace snmf
