// The fused path's implementation of Matrices and FinishedRestarts (see backend.hpp), shared by all back
// ends.
//
// Besides the memory operations of solvers/wave.hpp, `Device` offers
//   for_each_item(count, cost, task)   runs task(index), each on one thread
//   solve_fused(jobs)                  runs every slot of these FusedJobs
//   another()                          the same device, for use by another thread
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "kernels/fused/distances.hpp"
#include "kernels/fused/plant.hpp"
#include "kernels/solvers/transfer.hpp"

namespace snmf::kernels {

/// Reads W's vectors, then H's.
template <class T>
Factors unpacked(const T* entries, Shape shape, Index rank) {
  return {Matrix(MatrixView::column_major(entries, {shape.rows, rank})),
          Matrix(MatrixView::column_major(entries + shape.rows * rank, {shape.columns, rank}))};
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

  /// The slots are still to be solved: run `job`, call `fetch_later`, and wait for the device.
  FinishedFusedRestarts(std::shared_ptr<const Device> device, const Problem& problem, const double* matrices,
                        Index slots, Index first_restart, Index restarts, std::span<const Factors> given)
      : device_(std::move(device)),
        layout_(layout_of(problem)),
        factors_(device_->template allocate<T>(slots * layout_.entries())),
        inverse_norms_(device_->template allocate<double>(slots * 2 * problem.rank)),
        unit_l1_(device_->template allocate<double>(2 * problem.rank)),
        device_records_(device_->template allocate<RestartRecord>(slots)),
        job_{layout_,
             LaneLayout(layout_, problem.solver, problem.momentum),
             problem.solver,
             problem.momentum ? problem.extrapolated_side() : kNoMomentum,
             problem.stop,
             upload_unit_l1(*device_, problem, kW, unit_l1_.get()),
             upload_unit_l1(*device_, problem, kH, unit_l1_.get()),
             problem.seed,
             problem.instance,
             first_restart,
             restarts,
             slots,
             std::ssize(given),
             matrices,
             factors_.get(),
             inverse_norms_.get(),
             device_records_.get()},
        records_(slots) {
    for (Index slot = 0; slot < job_.given; ++slot)
      device_->upload(job_.factors_of(slot), packed<T>(given[slot]).data(), layout_.entries());
  }

  [[nodiscard]] const FusedJob<T>& job() const { return job_; }

  void fetch_later(bool with_factors) {
    device_->download_later(records_.data(), device_records_.get(), job_.slots);
    if (!with_factors) return;
    fetched_factors_.resize(job_.slots * layout_.entries());
    device_->download_later(fetched_factors_.data(), factors_.get(), std::ssize(fetched_factors_));
  }

  [[nodiscard]] std::span<const RestartRecord> records() const override { return records_; }

  [[nodiscard]] Factors factors(Index slot) const override {
    const Shape shape{layout_.rows, layout_.columns};
    if (!fetched_factors_.empty())
      return unpacked(&fetched_factors_[slot * layout_.entries()], shape, layout_.rank);
    return unpacked(downloaded(device_->another(), job_.factors_of(slot), layout_.entries()).data(), shape,
                    layout_.rank);
  }

  [[nodiscard]] std::vector<double> distances(const Factors& anchor, Index first, Index count,
                                              double within) const override {
    // The device that solved these may by now be at work for another thread.
    const Device device = device_->another();
    const auto unit_anchor = device.template allocate<double>(layout_.entries());
    const auto distances = device.template allocate<double>(count);
    device.upload(unit_anchor.get(), packed<double>(with_unit_vectors(anchor)).data(), layout_.entries());
    device.for_each_item(
        count, Index{16} * layout_.rank * layout_.entries(),
        MeasureDistance<T>{layout_, job_.factors_of(first), inverse_norms_.get() + first * 2 * layout_.rank,
                           unit_anchor.get(), within, distances.get()});
    return downloaded(device, distances.get(), count);
  }

 private:
  std::shared_ptr<const Device> device_;
  FactorLayout layout_;
  Buffer<T> factors_;
  Buffer<double> inverse_norms_;
  Buffer<double> unit_l1_;
  Buffer<RestartRecord> device_records_;
  FusedJob<T> job_;
  std::vector<RestartRecord> records_;
  std::vector<T> fetched_factors_;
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
    for (Index i = 0; recipe.given != nullptr && i < count; ++i) {
      device_->upload(planted_.get() + i * planted_entries(),
                      packed<double>((*recipe.given)(first_instance + i)).data(), planted_entries());
    }
    device_->for_each_item(count, cells() * (16 * recipe.rank + 256),
                           PlantInstance{recipe, first_instance, matrices_.get(), planted_.get()});
  }

  [[nodiscard]] Instance instance(Index index) const override {
    Instance instance;
    fetch_later(index, instance);
    device_->wait();
    return instance;
  }

  void fetch_later(Index index, Instance& instance) const {
    instance = {Matrix(shape_.rows, shape_.columns),
                {Matrix(shape_.rows, planted_rank_), Matrix(shape_.columns, planted_rank_)}};
    const double* const w = planted_.get() + index * planted_entries();
    device_->download_later(instance.x.data(), matrices_.get() + index * cells(), cells());
    device_->download_later(instance.planted[kW].data(), w, shape_.rows * planted_rank_);
    device_->download_later(instance.planted[kH].data(), w + shape_.rows * planted_rank_,
                            shape_.columns * planted_rank_);
  }

  template <class T>
  [[nodiscard]] auto prepare(const Problem& problem, Index first_restart, Index restarts,
                             std::span<const Factors> given) const {
    return std::make_unique<FinishedFusedRestarts<Device, T>>(
        device_, problem, matrices_.get(), count_ * restarts, first_restart, restarts, given);
  }

  [[nodiscard]] std::unique_ptr<FinishedRestarts> solve(const Problem& problem, Index first_restart,
                                                        Index restarts,
                                                        std::span<const Factors> given) const override {
    return with_number(problem.precision, [&]<class T>(T) -> std::unique_ptr<FinishedRestarts> {
      auto finished = prepare<T>(problem, first_restart, restarts, given);
      device_->solve_fused(std::span(&finished->job(), 1));
      finished->fetch_later(false);
      device_->wait();
      return finished;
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

/// See Backend::solve_together.
template <class Device>
std::vector<SolvedPart> solve_together_on(const std::shared_ptr<const Device>& device,
                                          std::span<const FusedPart> parts) {
  return with_number(parts.front().problem.precision, [&]<class T>(T) {
    std::deque<MatricesOn<Device>> matrices;
    std::vector<std::unique_ptr<FinishedFusedRestarts<Device, T>>> finished;
    std::vector<FusedJob<T>> jobs;
    for (const FusedPart& part : parts) {
      const auto& held = part.recipe != nullptr ? matrices.emplace_back(device, *part.recipe,
                                                                        part.problem.instance, part.instances)
                                                : matrices.emplace_back(device, *part.data);
      finished.push_back(
          held.template prepare<T>(part.problem, part.first_restart, part.restarts, part.starts));
      jobs.push_back(finished.back()->job());
    }
    device->solve_fused(std::span<const FusedJob<T>>(jobs));
    std::vector<SolvedPart> solved(parts.size());
    for (std::size_t i = 0; i < parts.size(); ++i) {
      solved[i].instances.resize(parts[i].recipe != nullptr ? parts[i].instances : 0);
      for (Index j = 0; j < std::ssize(solved[i].instances); ++j)
        matrices[i].fetch_later(j, solved[i].instances[j]);
      finished[i]->fetch_later(parts[i].fetches_factors);
      solved[i].finished = std::move(finished[i]);
    }
    device->wait();
    return solved;
  });
}

/// See Backend::fused_footprint. `lanes` run at once, and each solves up to about `slots_per_lane` restarts.
template <class Device>
Footprint fused_footprint_on(const Problem& problem, Index lanes, Index slots_per_lane) {
  return with_number(problem.precision, [&]<class T>(T) {
    const Index lane_entries = LaneLayout(layout_of(problem), problem.solver, problem.momentum).end;
    return Footprint{
        problem.shape.cells() * sizeof(double) + static_cast<double>(lanes * lane_entries * sizeof(T)),
        FinishedFusedRestarts<Device, T>::slot_bytes(problem), lanes * slots_per_lane};
  });
}

}  // namespace snmf::kernels
