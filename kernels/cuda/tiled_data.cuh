// A dense X on a GPU: whole if there is room, and else a panel at a time.
#pragma once

#include <algorithm>
#include <vector>

#include "kernels/cuda/cuda_device.cuh"
#include "kernels/math/working_entry.hpp"
#include "kernels/solvers/held_matrix.hpp"
#include "kernels/transfers.hpp"

namespace snmf::kernels::gpu {

/// Converts an uploaded panel from its stored type and layout, with a thread for each entry.
template <class T, class S>
struct ConvertPanel {
  const S* stored;
  bool by_columns;
  ToWorking<T, S> to_working;
  Stack<T> out;

  SNMF_MATH void operator()(Index index) const {
    const Index row = index % out.length;
    const Index column = index / out.length;
    out.column(0, column)[row] = to_working(stored[by_columns ? index : row * out.width + column]);
  }
};

/// A thread for each entry of the result.
template <class T>
struct GatherSamples {
  Stack<T> x;
  const Index* columns;
  const double* scales;
  Stack<T> out;

  SNMF_MATH void operator()(Index index) const {
    const Index row = index % out.length;
    const Index column = index / out.length;
    out.vector(column)[row] = x.vector(columns[column])[row] * static_cast<T>(scales[column]);
  }
};

template <class T>
struct SquareSamples {
  static constexpr bool kStages = false;
  Stack<T> x;
  double* squares;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index column) const {
    const double sum = dot_of(team, x.vector(column), x.vector(column), x.length);
    if (team.leader()) squares[column] = sum;
  }
};

template <class T>
class TiledData {
  using OwnHeld = HeldOn<CudaDevice, T>;

 public:
  static double bytes(const Problem& problem) {
    return working_cells(problem) * sizeof(T) + static_cast<double>(staged_cells(problem) * sizeof(double));
  }

  TiledData(const CudaDevice& device, const Problem& problem, const ScaledData& data)
      : device_(device),
        x_(data.x.dense()),
        exponent_(data.exponent),
        panel_cells_(problem.panel_cells),
        is_resident_(problem.copies > 0),
        values_(device.allocate<T>(static_cast<Index>(working_cells(problem)))),
        staged_(device.allocate<double>(staged_cells(problem))),
        whole_{values_.get(), x_.rows(), padded_stride<T>(x_.rows()), x_.columns(), 0} {
    if (!is_resident_) return;
    if (!data.held_x.empty()) {
      Stack<T> rest = whole_;
      for (const Held& piece : data.held_x) {
        OwnHeld::copy_into(device, *piece, rest);
        rest.data = rest.vector(OwnHeld::stack_on(device, *piece)->width);
      }
      device.wait();
      return;
    }
    const auto cells = static_cast<Index>(panel_cells_ * sizeof(double) / x_.entry_bytes());
    kernels::for_each_panel(x_, cells, [&](const Panel& panel) { upload(panel, tile_at(panel)); });
  }

  [[nodiscard]] bool is_resident() const { return is_resident_; }

  /// Only if it is resident.
  [[nodiscard]] Stack<T> tile_at(const Panel& panel) const {
    return {whole_.column(0, panel.column) + panel.row, panel.shape.rows, whole_.stride, panel.shape.columns,
            0};
  }

  /// These two are those of SampleBlock.
  [[nodiscard]] std::optional<std::vector<double>> squared_norms() const {
    if (!is_resident_ || whole_.width == 0) return std::nullopt;
    const auto squares = device_.allocate<double>(whole_.width);
    device_.for_each_vector(whole_.width, whole_.length, SquareSamples<T>{whole_, squares.get()});
    return downloaded(device_, squares.get(), whole_.width);
  }

  [[nodiscard]] Held gathered(const std::vector<Index>& columns, const std::vector<double>& scales) const {
    const auto held = std::make_shared<OwnHeld>(
        device_, Stack<T>{nullptr, whole_.length, whole_.stride, std::ssize(columns), 0});
    const auto own_columns = uploaded(device_, columns);
    const auto own_scales = uploaded(device_, scales);
    device_.for_each_item(whole_.length * std::ssize(columns), 1,
                          GatherSamples<T>{whole_, own_columns.get(), own_scales.get(), held->stack()});
    device_.wait();
    return held;
  }

  /// Calls f(position in X, tile) for each tile, starting at row 0 and column 0.
  template <class F>
  void for_each_tile(F f) const {
    is_resident_ ? f(Panel{0, 0, x_.shape()}, whole_) : for_each_panel(f);
  }

  /// The same in tiles no larger than a panel.
  template <class F>
  void for_each_panel(F f) const {
    kernels::for_each_panel(x_, panel_cells_, [&](const Panel& panel) {
      if (is_resident_) return f(panel, tile_at(panel));
      const Stack<T> tile{values_.get(), panel.shape.rows, panel.shape.rows, panel.shape.columns, 0};
      upload(panel, tile);
      f(panel, tile);
    });
  }

 private:
  static Index staged_cells(const Problem& problem) {
    return static_cast<Index>(
        std::min(problem.dense_shape().cells(), static_cast<double>(problem.panel_cells)));
  }

  static double working_cells(const Problem& problem) {
    const Shape shape = problem.dense_shape();
    return problem.copies > 0 ? Shape{padded_stride<T>(shape.rows), shape.columns}.cells()
                              : static_cast<double>(staged_cells(problem));
  }

  /// The host only packs the panel, while the GPU works on the previous one. The GPU converts the entries.
  void upload(const Panel& panel, const Stack<T>& out) const {
    const bool by_columns = x_.row_stride() <= x_.column_stride();
    const MatrixView lines = by_columns ? panel.of(x_) : panel.of(x_).transposed();
    const Index count = lines.rows() * lines.columns();
    const auto from = [&]<class S>(const S* data) {
      S* const staged = reinterpret_cast<S*>(staged_.get());
      device_.upload_from(staged, count, [&](Index first, Index part, S* to) {
        for (const Index end = first + part; first < end;) {
          const Index row = first % lines.rows();
          const Index length = std::min(lines.rows() - row, end - first);
          const S* const line =
              data + first / lines.rows() * lines.column_stride() + row * lines.row_stride();
          if (lines.row_stride() == 1) std::copy_n(line, length, to);
          for (Index i = 0; lines.row_stride() != 1 && i < length; ++i) to[i] = line[i * lines.row_stride()];
          first += length, to += length;
        }
      });
      device_.for_each_item(count, 1,
                            ConvertPanel<T, S>{staged, by_columns, ToWorking<T, S>(exponent_), out});
    };
    std::visit(from, lines.data());
  }

  const CudaDevice& device_;
  MatrixView x_;
  int exponent_;
  Index panel_cells_;
  bool is_resident_;
  CudaDevice::Buffer<T> values_;
  CudaDevice::Buffer<double> staged_;
  Stack<T> whole_;
};

}  // namespace snmf::kernels::gpu
