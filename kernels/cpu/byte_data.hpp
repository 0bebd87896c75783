// X and its transpose in bytes, and their products with steps (see solvers/steps.hpp). The bytes are kept if
// memory allows, or else rounded block by block on demand. The sums are whole numbers, so both ways, and any
// division among threads, give the same bits.
#pragma once

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "kernels/cpu/banded_data.hpp"
#include "kernels/solvers/held_grid.hpp"

namespace snmf::kernels::cpu {

/// Whether the processor has the one instruction that multiplies four bytes and adds them to a word.
template <class Level>
bool has_vnni() {
#ifdef __x86_64__
  static const bool has = [] {
    std::array<unsigned, 4> bits{};
    __get_cpuid_count(7, Level::kBytes == 64 ? 0 : 1, bits.data(), &bits[1], &bits[2], &bits[3]);
    return (Level::kBytes == 64 ? bits[2] & bit_AVX512VNNI : bits[0] & bit_AVXVNNI) != 0;
  }();
  return has;
#else
  return false;
#endif
}

template <class Level>
class ByteData {
  static constexpr Index kLines = kByteStripLines<Level>;
  using Device = CpuDevice<Level>;
  using Floats = BandedData<Level, float>;

 public:
  static Index most_step_levels() {
    return has_vnni<Level>() ? INT8_MAX : INT16_MAX / (255 * 2 * kGroupsIn16Bits);
  }

  static double bytes(const Problem& problem) {
    const Shape shape = problem.shape;
    return HeldGrid<Device>::bytes(shape.rows) + HeldGrid<Device>::bytes(shape.columns) +
           (problem.holds_bytes ? padded(shape).cells() + padded(shape.transposed()).cells() : 0);
  }

  ByteData(const Device& device, const Floats& floats, const Problem& problem, const ScaledData& data)
      : device_(device), floats_(floats), shape_(problem.shape) {
    for (const Side side : {kW, kH}) {
      grids_[side] = {device, (*data.byte_grids)[side]};
      if (!problem.holds_bytes) continue;
      held_[side] =
          device.template allocate<std::uint8_t>(static_cast<Index>(padded(shape_of(side)).cells()));
      floats.for_each_panel(side, [&](const Panel& panel) {
        device.parallel_for(divide_up(panel.shape.rows, kLines), kLines * panel.shape.columns * 8,
                            [&](Index index) {
                              const Panel strip = panel.strip(index, kLines);
                              round(side, strip, held_at(side, strip.row, strip.column));
                            });
      });
    }
  }

  [[nodiscard]] const HeldGrid<Device>& grid(Side side) const { return grids_[side]; }

  void multiply(const HalfStep<float>& step) const {
    const Side side = step.a.side;
    const Index columns = step.vectors();
    const auto over = [&](const Panel& panel) {
      const Index strips = divide_up(panel.shape.rows, kLines);
      const Index chunk =
          divide_up(columns, device_.column_chunks(columns, strips, kNarrowestChunk, kItemsPerThread));
      const Index chunks = divide_up(columns, chunk);
      device_.parallel_for(strips * chunks, kLines * panel.shape.columns * chunk / 4, [&](Index item) {
        const Index first = item % chunks * chunk;
        multiply_strip(step, panel.strip(item / chunks, kLines), first, std::min(chunk, columns - first));
      });
    };
    held_[side] ? over(Panel{0, 0, shape_of(side)}) : floats_.for_each_panel(side, over);
  }

 private:
  /// Each chunk of columns reads X again, and so few would mostly wait for it.
  static constexpr Index kNarrowestChunk = 12;
  static constexpr Index kItemsPerThread = 3;

  static Shape padded(Shape shape) {
    constexpr Index kTurn = Index{kGroupBytes} * kGroupsIn16Bits;
    return {divide_up(shape.rows, kLines) * kLines, divide_up(shape.columns, kTurn) * kTurn};
  }

  [[nodiscard]] Shape shape_of(Side side) const { return side == kW ? shape_ : shape_.transposed(); }

  [[nodiscard]] std::uint8_t* held_at(Side side, Index row, Index column) const {
    return held_[side].get() + row * padded(shape_of(side)).columns + column * kLines;
  }

  void round(Side side, const Panel& strip, std::uint8_t* out) const {
    floats_.for_each_block(side, strip, [&](Index row, Index column, const Band<float>& band) {
      LevelBytes<Level>::round(band, grids_[side].lowest() + row, grids_[side].units() + row,
                               out + (column - strip.column) * kLines + (row - strip.row) * kGroupBytes);
    });
  }

  void multiply_strip(const HalfStep<float>& step, const Panel& strip, Index first, Index count) const {
    const Side side = step.a.side;
    const auto columns_of = [&]<class U>(const Stack<U>& stack, Index row) {
      return Stack<U>{stack.column(0, first) + row, stack.length, stack.stride, count, 0};
    };
    alignas(Level::kBytes) std::uint8_t scratch[kLines * kByteTileDepth<Level>];
    for (Index column = strip.column; column < strip.end_column(); column += kByteTileDepth<Level>) {
      const Index depth = std::min(kByteTileDepth<Level>, strip.end_column() - column);
      ByteTile tile{scratch, strip.shape.rows, scratch};
      if (held_[side]) {
        tile.bytes = held_at(side, strip.row, column);
        tile.coming = tile.bytes + depth * kLines;
      } else {
        round(side, {strip.row, column, {strip.shape.rows, depth}}, scratch);
      }
      LevelBytes<Level>::multiply(tile, columns_of(step.following.numbers, column),
                                  columns_of(step.following.byte_products, strip.row), column > 0,
                                  has_vnni<Level>());
    }
  }

  const Device& device_;
  const Floats& floats_;
  Shape shape_;
  /// By Side: for X, and for its transpose.
  std::array<HeldGrid<Device>, 2> grids_;
  std::array<typename Device::template Buffer<std::uint8_t>, 2> held_;
};

}  // namespace snmf::kernels::cpu
