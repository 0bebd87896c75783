// A sparse matrix on a device, both ways round. Only its compressed columns are sent, and the device sorts
// them into rows.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>

#include "kernels/solvers/rows.hpp"
#include "kernels/transfers.hpp"

namespace snmf::kernels {

/// A counting sort, with a team for each group of neighbouring columns. The first run counts each row's
/// entries in the group, and the second puts them in their places.
template <class T>
struct SortIntoRows {
  static constexpr bool kStages = false;
  SparseRows<T> columns;
  Shape shape;
  Index groups;
  /// By group and row.
  std::int32_t* counts;
  /// The rows' arrays. Null in the first run.
  const Index* starts = nullptr;
  std::int32_t* places = nullptr;
  T* values = nullptr;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index group) const {
    for (Index j = group * shape.columns / groups; j < (group + 1) * shape.columns / groups; ++j) {
      const Index first = columns.starts[j];
      team.each_index(columns.starts[j + 1] - first, [&](Index i) {
        const Index row = columns.columns[first + i];
        const Index earlier = counts[group * shape.rows + row]++;
        if (starts == nullptr) return;
        places[starts[row] + earlier] = static_cast<std::int32_t>(j);
        values[starts[row] + earlier] = columns.values[first + i];
      });
      team.sync();
    }
  }
};

/// Between those runs, turns each group's count into that of the groups before it. A thread for each row.
struct CountEarlierGroups {
  std::int32_t* counts;
  Index rows;
  Index groups;
  Index* totals;

  SNMF_MATH void operator()(Index row) const {
    std::int32_t total = 0;
    for (Index group = 0; group < groups; ++group) {
      const std::int32_t own = counts[group * rows + row];
      counts[group * rows + row] = total;
      total += own;
    }
    totals[row] = total;
  }
};

template <class Device, class T>
class HeldRows {
 public:
  static double bytes(Shape shape, Index entries) {
    return 2 * static_cast<double>(entries) * (sizeof(T) + sizeof(std::int32_t)) +
           static_cast<double>(shape.rows + shape.columns) * sizeof(Index) +
           Shape{shape.rows, groups_for(shape, entries)}.cells() * sizeof(std::int32_t);
  }

  HeldRows() = default;

  HeldRows(const Device& device, const SparseMatrix& matrix, int exponent) : nonzeros_(matrix.nonzeros()) {
    sides_[kH] = {uploaded(device, matrix.starts()), uploaded(device, matrix.rows()),
                  device.template allocate<T>(nonzeros_)};
    device.upload_from(sides_[kH].values.get(), nonzeros_, [&](Index first, Index count, T* room) {
      const double* const values = matrix.values().data() + first;
      std::transform(values, values + count, room, ToWorking<T, double>(exponent));
    });
    sort_into_rows(device, matrix.shape());
  }

  /// X's rows for kW, and for kH those of its transpose.
  [[nodiscard]] SparseRows<T> rows(Side side) const {
    return {sides_[side].starts.get(), sides_[side].columns.get(), sides_[side].values.get(), nonzeros_};
  }

 private:
  template <class U>
  using Buffer = typename Device::template Buffer<U>;

  /// As many as fill a card, if their counts take little room beside the entries.
  static Index groups_for(Shape shape, Index entries) {
    return std::min(shape.columns, std::clamp<Index>(entries / (16 * shape.rows), 8, 512));
  }

  void sort_into_rows(const Device& device, Shape shape) {
    sides_[kW] = {device.template allocate<Index>(shape.rows + 1),
                  device.template allocate<std::int32_t>(nonzeros_), device.template allocate<T>(nonzeros_)};
    const Arrays& sorted = sides_[kW];
    const Index groups = groups_for(shape, nonzeros_);
    const auto counts = device.template allocate<std::int32_t>(groups * shape.rows);
    SortIntoRows<T> sort{rows(kH), shape, groups, counts.get()};
    device.for_each_matrix(groups, divide_up(nonzeros_ + 1, groups), sort);
    device.for_each_item(shape.rows, groups,
                         CountEarlierGroups{counts.get(), shape.rows, groups, sorted.starts.get() + 1});
    std::vector<Index> starts = downloaded(device, sorted.starts.get(), shape.rows + 1);
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    device.upload(sorted.starts.get(), starts.data(), std::ssize(starts));
    sort.starts = sorted.starts.get(), sort.places = sorted.columns.get(), sort.values = sorted.values.get();
    device.for_each_matrix(groups, divide_up(nonzeros_ + 1, groups), sort);
  }

  struct Arrays {
    Buffer<Index> starts;
    Buffer<std::int32_t> columns;
    Buffer<T> values;
  };
  std::array<Arrays, 2> sides_;
  Index nonzeros_ = 0;
};

}  // namespace snmf::kernels
