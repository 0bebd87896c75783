// A HeldMatrix on a back end's own device.
#pragma once

#include "kernels/solvers/transfer.hpp"

namespace snmf::kernels {

/// A thread for each entry.
template <class T>
struct AddEntries {
  T* sums;
  const T* more;

  SNMF_MATH void operator()(Index index) const { sums[index] += more[index]; }
};

/// It has a device object of its own, so it may outlive the block that made it. Every call waits for its
/// work.
template <class Device, class T>
class HeldOn final : public HeldMatrix {
 public:
  /// Zeros, laid out as this stack is.
  HeldOn(const Device& maker, Stack<T> layout)
      : device_(maker.another()),
        entries_(device_.template allocate<T>(layout.stride * layout.width)),
        stack_(layout) {
    stack_.data = entries_.get();
    device_.wait();
  }

  static Held copy_of(const Device& maker, const Stack<T>& source) {
    const auto held = std::make_shared<HeldOn>(maker, source);
    maker.copy(held->stack_.data, source.data, source.stride * source.width);
    maker.wait();
    return held;
  }

  /// Null if it lies elsewhere.
  static const Stack<T>* stack_on(const Device& device, const HeldMatrix& matrix) {
    const auto* const own = dynamic_cast<const HeldOn*>(&matrix);
    return own != nullptr && own->device_.shares_memory_with(device) ? &own->stack_ : nullptr;
  }

  /// The device must wait before the source is freed.
  static void copy_into(const Device& device, const HeldMatrix& source, const Stack<T>& target) {
    const Stack<T>* const near = stack_on(device, source);
    near != nullptr ? device.copy(target.data, near->data, near->stride * near->width)
                    : upload_columns(device, source.fetched().view(), target);
  }

  [[nodiscard]] const Stack<T>& stack() const { return stack_; }

  [[nodiscard]] Matrix fetched() const override { return fetched_columns(device_, stack_); }

  void add(const HeldMatrix& more) override {
    std::optional<HeldOn> brought;
    const Stack<T>* near = stack_on(device_, more);
    if (near == nullptr) copy_into(device_, more, *(near = &brought.emplace(device_, stack_).stack_));
    device_.for_each_item(stack_.stride * stack_.width, 1, AddEntries<T>{stack_.data, near->data});
    device_.wait();
  }

 private:
  Device device_;
  typename Device::template Buffer<T> entries_;
  Stack<T> stack_;
};

}  // namespace snmf::kernels
