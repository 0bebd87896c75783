// Adds up blocks' sums along a fixed binary tree, so that the total is the same bits in whatever order they
// come, and however threads or processes share them.
#pragma once

#include <map>

#include "kernels/backend.hpp"

namespace snmf {

class PairwiseSum {
 public:
  /// The first block that it covers and their number, a power of two.
  using Span = std::pair<Index, Index>;

  void add(Span span, kernels::BlockSums sums) {
    while (auto sibling = parts_.extract({span.first ^ span.second, span.second})) {
      add_to(sums, sibling.mapped());
      span = {span.first & ~span.second, 2 * span.second};
    }
    parts_.emplace(span, std::move(sums));
  }

  [[nodiscard]] const std::map<Span, kernels::BlockSums>& parts() const { return parts_; }

  /// There must be at least one block.
  kernels::BlockSums total() && {
    kernels::BlockSums sums = std::move(parts_.extract(parts_.begin()).mapped());
    for (const auto& [span, part] : parts_) add_to(sums, part);
    return sums;
  }

 private:
  static void add_to(kernels::BlockSums& sums, const kernels::BlockSums& more) {
    for (const auto part : kernels::kHeldSums) {
      if (sums.*part) (sums.*part)->add(*(more.*part));
    }
    std::ranges::transform(sums.code_penalties.values(), more.code_penalties.values(),
                           sums.code_penalties.data(), std::plus{});
    sums.squared_error += more.squared_error;
    sums.squared_misfit += more.squared_misfit;
    sums.data_squares += more.data_squares;
  }

  std::map<Span, kernels::BlockSums> parts_;
};

}  // namespace snmf
