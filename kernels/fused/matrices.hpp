// The fused path's implementation of Matrices and FinishedRestarts (see backend.hpp), shared by all back
// ends.
//
// Besides the memory operations of solvers/wave.hpp, `Device` offers
//   for_each_item(count, cost, task)   runs task(index), each on one thread
//   solve_in_lanes(job)                runs fused/solve.hpp over the job's slots
#pragma once

#include <memory>
#include <vector>

#include "kernels/fused/distances.hpp"
#include "kernels/fused/plant.hpp"
#include "kernels/solvers/transfer.hpp"

namespace snmf::kernels {

/// Reads W's vectors, then H's.
template <class T>
Factors unpacked(const std::vector<T>& entries, Shape shape, Index rank) {
  return {Matrix(MatrixView::column_major(entries.data(), {shape.rows, rank})),
          Matrix(MatrixView::column_major(entries.data() + shape.rows * rank, {shape.columns, rank}))};
}

template <class T>
std::vector<T> packed(const Factors& factors) {
  std::vector<T> entries;
  for (const Matrix& factor : factors)
    entries.insert(entries.end(), factor.values().begin(), factor.values().end());
  return entries;
}

template <class U, class Device>
std::vector<U> downloaded(const Device& device, const U* values, Index count) {
  std::vector<U> result(count);
  device.download(result.data(), values, count);
  return result;
}

template <class Device, class T>
class FinishedFusedRestarts final : public FinishedRestarts {
  template <class U>
  using Buffer = typename Device::template Buffer<U>;

 public:
  /// One slot's results on the device, plus its record and a distance on both the device and the host.
  static double slot_bytes(const Problem& problem) {
    return static_cast<double>(layout_of(problem).entries() * sizeof(T) +
                               2 * (problem.rank + 1) * sizeof(double) + 2 * sizeof(RestartRecord));
  }

  FinishedFusedRestarts(std::shared_ptr<const Device> device, const Problem& problem, const double* matrices,
                        Index slots, Index first_restart, Index restarts, const Factors* given)
      : device_(std::move(device)),
        layout_(layout_of(problem)),
        factors_(device_->template allocate<T>(slots * layout_.entries())),
        inverse_norms_(device_->template allocate<double>(slots * 2 * problem.rank)),
        anchor_(device_->template allocate<double>(layout_.entries())),
        distances_(device_->template allocate<double>(slots)) {
    const auto unit_l1 = device_->template allocate<double>(2 * problem.rank);
    const auto records = device_->template allocate<RestartRecord>(slots);
    if (given != nullptr) device_->upload(factors_.get(), packed<T>(*given).data(), layout_.entries());
    device_->solve_in_lanes(FusedJob<T>{layout_, LaneLayout(layout_, problem.solver), problem.solver,
                                        problem.stop, upload_unit_l1(*device_, problem, kW, unit_l1.get()),
                                        upload_unit_l1(*device_, problem, kH, unit_l1.get()), problem.seed,
                                        problem.instance, first_restart, restarts, slots, given != nullptr,
                                        matrices, factors_.get(), inverse_norms_.get(), records.get()});
    records_ = downloaded(*device_, records.get(), slots);
  }

  [[nodiscard]] std::span<const RestartRecord> records() const override { return records_; }

  [[nodiscard]] Factors factors(Index slot) const override {
    return unpacked(downloaded(*device_, factors_.get() + slot * layout_.entries(), layout_.entries()),
                    {layout_.rows, layout_.columns}, layout_.rank);
  }

  [[nodiscard]] std::vector<double> distances(const Factors& anchor, Index first, Index count,
                                              double within) const override {
    device_->upload(anchor_.get(), packed<double>(with_unit_vectors(anchor)).data(), layout_.entries());
    device_->for_each_item(count, Index{16} * layout_.rank * layout_.entries(),
                           MeasureDistance<T>{layout_, factors_.get() + first * layout_.entries(),
                                              inverse_norms_.get() + first * 2 * layout_.rank, anchor_.get(),
                                              within, distances_.get()});
    return downloaded(*device_, distances_.get(), count);
  }

 private:
  std::shared_ptr<const Device> device_;
  FactorLayout layout_;
  Buffer<T> factors_;
  Buffer<double> inverse_norms_;
  Buffer<double> anchor_;
  Buffer<double> distances_;
  std::vector<RestartRecord> records_;
};

template <class Device>
class MatricesOn final : public Matrices {
 public:
  MatricesOn(std::shared_ptr<const Device> device, const ScaledData& data)
      : MatricesOn(std::move(device), data.x.shape(), 0, 1) {
    device_->upload(matrices_.get(), Matrix(data.x.dense(), data.exponent).data(), cells());
  }

  MatricesOn(std::shared_ptr<const Device> device, const Recipe& recipe, Index first_instance, Index count)
      : MatricesOn(std::move(device), recipe.shape, recipe.rank, count) {
    device_->for_each_item(
        count, cells() * (16 * recipe.rank + 256),
        PlantInstance{shape_, recipe.rank, recipe.generator, recipe.unit_l1[kW], recipe.unit_l1[kH],
                      recipe.noise, recipe.seed, first_instance, matrices_.get(), planted_.get()});
  }

  [[nodiscard]] Instance instance(Index index) const override {
    Matrix x(shape_.rows, shape_.columns);
    device_->download(x.data(), matrices_.get() + index * cells(), cells());
    return {std::move(x),
            unpacked(downloaded(*device_, planted_.get() + index * planted_entries(), planted_entries()),
                     shape_, planted_rank_)};
  }

  [[nodiscard]] std::unique_ptr<FinishedRestarts> solve(const Problem& problem, Index first_restart,
                                                        Index restarts, const Factors* given) const override {
    return with_number(problem.precision, [&]<class T>(T) -> std::unique_ptr<FinishedRestarts> {
      return std::make_unique<FinishedFusedRestarts<Device, T>>(
          device_, problem, matrices_.get(), count_ * restarts, first_restart, restarts, given);
    });
  }

 private:
  MatricesOn(std::shared_ptr<const Device> device, Shape shape, Index planted_rank, Index count)
      : device_(std::move(device)),
        shape_(shape),
        planted_rank_(planted_rank),
        count_(count),
        matrices_(device_->template allocate<double>(count * cells())),
        planted_(device_->template allocate<double>(count * planted_entries())) {}

  [[nodiscard]] Index cells() const { return shape_.rows * shape_.columns; }
  [[nodiscard]] Index planted_entries() const { return planted_rank_ * (shape_.rows + shape_.columns); }

  std::shared_ptr<const Device> device_;
  Shape shape_;
  Index planted_rank_;
  Index count_;
  typename Device::template Buffer<double> matrices_;
  typename Device::template Buffer<double> planted_;
};

/// See Backend::fused_footprint. `lanes` run at once, and each solves up to about `slots_per_lane` restarts.
template <class Device>
Footprint fused_footprint_on(const Problem& problem, Index lanes, Index slots_per_lane) {
  return with_number(problem.precision, [&]<class T>(T) {
    const Index lane_entries = LaneLayout(layout_of(problem), problem.solver).end;
    return Footprint{
        problem.shape.cells() * sizeof(double) + static_cast<double>(lanes * lane_entries * sizeof(T)),
        FinishedFusedRestarts<Device, T>::slot_bytes(problem), lanes * slots_per_lane};
  });
}

}  // namespace snmf::kernels
