#include "host/io/dataset.hpp"

#include <algorithm>
#include <numeric>

#include "host/core/sparseness.hpp"
#include "kernels/panels.hpp"

namespace snmf {
namespace {

template <class T>
void normalize_sample(std::span<T> sample) {
  constexpr double kTarget = 0.25;
  std::vector<double> values;
  std::ranges::copy_if(sample, std::back_inserter(values), [](T value) { return !std::isnan(value); });
  if (values.empty()) return;
  const auto length = static_cast<double>(values.size());
  scale(values, 1, -scaled_norm(values).exponent);
  const auto [least, most] = std::ranges::minmax(values);
  const double mean = std::reduce(values.begin(), values.end()) / length;
  for (double& value : values) value -= mean;
  const double gain = least < most ? kTarget * std::sqrt(length) / norm_of(values) : 0;
  auto next = values.begin();
  for (T& entry : sample) {
    if (!std::isnan(entry)) entry = static_cast<T>(std::clamp(kTarget + gain * *next++, 0.0, 1.0));
  }
}

template <class T>
LoadedMatrix normalized(const MatrixView& samples, Storage keep) {
  EntryPointer entries = static_cast<T*>(nullptr);
  LoadedMatrix result = LoadedMatrix::allocate(samples.shape(), false, keep, entries);
  T* const data = std::get<T*>(entries);
  const Index length = samples.rows();
  kernels::for_each_panel(samples, kernels::kSmallPanel, [&](const kernels::Panel& panel) {
    panel.of(samples).copy_to(data + panel.row + panel.column * length, length);
    // A sample is complete, and can be normalized, once the panel with its last rows is copied.
    for (Index j = panel.column; panel.end_row() == length && j < panel.end_column(); ++j)
      normalize_sample(std::span(data + j * length, length));
    kernels::release(result.view());
  });
  return result;
}

}  // namespace

void normalize_as_lee_and_seung(Dataset& dataset, Storage keep) {
  const MatrixView samples =
      dataset.images_are_rows ? dataset.matrix.view().transposed() : dataset.matrix.view();
  dataset.matrix =
      (samples.entry_bytes() == sizeof(double) ? normalized<double> : normalized<float>)(samples, keep);
  if (dataset.images_are_rows) dataset.matrix.transpose();
}

}  // namespace snmf
