// X in signed bytes on a GPU, and its products with steps (see solvers/steps.hpp) on the tensor cores.
// They take only A'B, so X is held both ways round. Where there is no room, each tile is rounded as it
// passes.
#pragma once

#include "kernels/cuda/blas.cuh"
#include "kernels/cuda/tiled_data.cuh"
#include "kernels/math/tile.hpp"
#include "kernels/solvers/held_grid.hpp"

namespace snmf::kernels::gpu {

/// cuBLAS has no unsigned bytes.
constexpr std::int32_t kSignedByteOffset = 128;

/// Writes each line of a tile as a column of bytes, with a thread for each.
template <class T>
struct RoundTile {
  /// The lines are its rows.
  Strided<T> x;
  Index depth;
  const T* lowest;
  const T* units;
  std::int8_t* out;
  Index out_stride;

  SNMF_MATH void operator()(Index index) const {
    const Index line = index / depth;
    const Index place = index % depth;
    const T byte = byte_of(x.data[line * x.row_step + place * x.column_step], lowest[line], units[line]);
    out[line * out_stride + place] = static_cast<std::int8_t>(byte - kSignedByteOffset);
  }
};

template <class T>
class ByteData {
 public:
  static double bytes(const Problem& problem) {
    return HeldGrid<CudaDevice>::bytes(problem.shape.rows) +
           HeldGrid<CudaDevice>::bytes(problem.shape.columns) +
           (problem.holds_bytes ? 2 * padded(problem.shape).cells() : scratch_bytes(problem));
  }

  ByteData(const CudaDevice& device, const TiledData<T>& floats, const Problem& problem,
           const ScaledData& data)
      : device_(device), floats_(floats), shape_(problem.shape) {
    for (const Side side : {kW, kH}) grids_[side] = {device, (*data.byte_grids)[side]};
    if (!problem.holds_bytes) {
      scratch_ = device.allocate<std::int8_t>(static_cast<Index>(scratch_bytes(problem)));
      return;
    }
    for (auto& held : held_) held = device.allocate<std::int8_t>(static_cast<Index>(padded(shape_).cells()));
    floats.for_each_tile([&](const Panel& panel, const Stack<T>& tile) {
      for (const Side side : {kW, kH})
        round(side, panel, tile, held_at(side, side == kW ? panel : panel.transposed()));
    });
  }

  [[nodiscard]] const HeldGrid<CudaDevice>& grid(Side side) const { return grids_[side]; }

  void multiply(const Blas& blas, const HalfStep<T>& step) const {
    const Side side = step.a.side;
    const Stack<std::int8_t>& numbers = step.following.numbers;
    const Stack<std::int32_t>& out = step.following.byte_products;
    // The padding of the numbers is zero, and that of the products is never read.
    const auto multiply_part = [&](const Panel& place, Operand<std::int8_t> x) {
      const Shape shape = padded(place.shape);
      blas.multiply_bytes({shape.rows, step.vectors(), shape.columns, 1, CUBLAS_OP_N, place.column > 0}, x,
                          {numbers.data + place.column, numbers.stride, 0},
                          {out.data + place.row, out.stride, 0});
    };
    if (!scratch_) {
      const Panel whole{0, 0, side == kW ? shape_ : shape_.transposed()};
      return multiply_part(whole, held_at(side, whole));
    }
    floats_.for_each_panel([&](const Panel& panel, const Stack<T>& tile) {
      const Panel place = side == kW ? panel : panel.transposed();
      const Operand<std::int8_t> x{scratch_.get(), padded(place.shape).columns, 0};
      round(side, panel, tile, x);
      multiply_part(place, x);
    });
  }

 private:
  /// The tensor cores need multiples of 4, and are quickest with multiples of this.
  static constexpr Index kAlignment = 16;

  static Shape padded(Shape shape) {
    return {divide_up(shape.rows, kAlignment) * kAlignment,
            divide_up(shape.columns, kAlignment) * kAlignment};
  }

  /// A panel's shorter side has at least 64 entries, or is a remnant of a wider one, so padding adds under a
  /// half.
  static double scratch_bytes(const Problem& problem) {
    return std::min(padded(problem.shape).cells(), 1.5 * static_cast<double>(problem.panel_cells));
  }

  /// `place` has A's rows as its rows.
  [[nodiscard]] Operand<std::int8_t> held_at(Side side, const Panel& place) const {
    const Index stride = side == kW ? padded(shape_).columns : padded(shape_).rows;
    return {held_[side].get() + place.row * stride + place.column, stride, 0};
  }

  void round(Side side, const Panel& panel, const Stack<T>& tile, Operand<std::int8_t> out) const {
    const Panel place = side == kW ? panel : panel.transposed();
    const Strided<T> x =
        side == kW ? Strided<T>{tile.data, 1, tile.stride} : Strided<T>{tile.data, tile.stride, 1};
    device_.for_each_item(place.shape.rows * place.shape.columns, 1,
                          RoundTile<T>{x, place.shape.columns, grids_[side].lowest() + place.row,
                                       grids_[side].units() + place.row, out.data, out.stride});
  }

  const CudaDevice& device_;
  const TiledData<T>& floats_;
  Shape shape_;
  /// By Side: for X's rows, and for its columns.
  std::array<HeldGrid<CudaDevice>, 2> grids_;
  std::array<CudaDevice::Buffer<std::int8_t>, 2> held_;
  CudaDevice::Buffer<std::int8_t> scratch_;
};

}  // namespace snmf::kernels::gpu
