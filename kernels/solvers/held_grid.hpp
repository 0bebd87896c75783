// A ByteGrid on a device.
#pragma once

#include "kernels/solvers/batch.hpp"

namespace snmf::kernels {

template <class Device>
class HeldGrid {
 public:
  static double bytes(Index lines) {
    return 2.0 * static_cast<double>(padded_stride<float>(lines)) * sizeof(float);
  }

  HeldGrid() = default;

  /// The padding's entries of X are 0, and so are their bytes.
  HeldGrid(const Device& device, ByteGrid grid)
      : stride_(padded_stride<float>(std::ssize(grid.units))),
        values_(device.template allocate<float>(2 * stride_)) {
    grid.units.resize(stride_, 1);
    device.upload(values_.get(), grid.lowest.data(), std::ssize(grid.lowest));
    device.upload(values_.get() + stride_, grid.units.data(), stride_);
  }

  [[nodiscard]] const float* lowest() const { return values_.get(); }
  [[nodiscard]] const float* units() const { return values_.get() + stride_; }

 private:
  Index stride_ = 0;
  typename Device::template Buffer<float> values_;
};

}  // namespace snmf::kernels
