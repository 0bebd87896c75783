// The fused path's implementation of Matrices and Backend::solve_together, shared by all back ends.
//
// Besides the memory operations of solvers/wave.hpp, `Device` offers
//   for_each_item(count, cost, task)      runs task(index), each on one thread
//   for_each_matrix(count, cells, task)   runs task(team, index); on a CPU the team is one plain thread
//   solve_fused(jobs)                     runs every slot of these FusedJobs
//   another()                             the same device, for use by another thread
#pragma once

#include <memory>
#include <vector>

#include "kernels/fused/batch.hpp"
#include "kernels/fused/plant.hpp"
#include "kernels/fused/team_layout.hpp"

namespace snmf::kernels {

/// Consecutive instances of a recipe. If that is null, it is the one matrix `data`.
struct MatrixSource {
  const Recipe* recipe;
  const ScaledData* data;
  Index first_instance;
  Index count;
};

/// The matrices of several sources in one array on a device, planted in one launch. Each source's matrices
/// are followed by their planted factors.
template <class Device>
class MatrixSets {
 public:
  MatrixSets(const Device& device, std::span<const MatrixSource> sources) {
    for (const MatrixSource& source : sources) {
      const Shape shape = source.recipe != nullptr ? source.recipe->shape : source.data->x.shape();
      sets_.push_back({shape, source.recipe != nullptr ? source.recipe->rank : 0, source.count, size_});
      size_ = sets_.back().factors(source.count);
    }
    entries_ = device.template allocate<double>(size_);
    std::vector<PlantInstance> plantings;
    Index most_cells = 0;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const MatrixSource& source = sources[i];
      const Set& set = sets_[i];
      upload_given(device, source, set);
      if (source.recipe == nullptr) continue;
      most_cells = std::max(most_cells, set.cells());
      for (Index j = 0; j < set.count; ++j) {
        plantings.push_back({*source.recipe, static_cast<std::uint64_t>(source.first_instance + j),
                             entries_.get() + set.matrix(j), entries_.get() + set.factors(j)});
      }
    }
    if (plantings.empty()) return;
    device.for_each_matrix(std::ssize(plantings), most_cells,
                           PlantInstances{uploaded(device, plantings).get()});
  }

  [[nodiscard]] const double* matrices_of(std::size_t source) const {
    return entries_.get() + sets_[source].matrix(0);
  }

  /// The whole array, in one copy.
  [[nodiscard]] std::vector<double> fetch(const Device& device) const {
    return downloaded(device, entries_.get(), size_);
  }

  /// `entries` is what `fetch` gave.
  [[nodiscard]] Instance instance(const std::vector<double>& entries, std::size_t source, Index index) const {
    const Set& set = sets_[source];
    const auto matrix_at = [&](Index place, Shape shape) {
      return Matrix(MatrixView::column_major(entries.data() + place, shape));
    };
    const Index w = set.factors(index);
    return {matrix_at(set.matrix(index), set.shape),
            {matrix_at(w, {set.shape.rows, set.rank}),
             matrix_at(w + set.shape.rows * set.rank, {set.shape.columns, set.rank})}};
  }

 private:
  /// Where one source lies in the array.
  struct Set {
    Shape shape;
    /// Of the planted factors.
    Index rank;
    Index count;
    Index first;

    [[nodiscard]] Index cells() const { return shape.rows * shape.columns; }
    [[nodiscard]] Index matrix(Index index) const { return first + index * cells(); }
    [[nodiscard]] Index factors(Index index) const {
      return matrix(count) + index * rank * (shape.rows + shape.columns);
    }
  };

  /// The user's own matrix or planted factors, if the source has any.
  void upload_given(const Device& device, const MatrixSource& source, const Set& set) const {
    if (source.recipe == nullptr) {
      const Matrix x(source.data->x.dense(), source.data->exponent);
      device.upload(entries_.get() + set.matrix(0), x.data(), set.cells());
    } else if (source.recipe->given != nullptr) {
      std::vector<double> given;
      for (Index i = 0; i < set.count; ++i)
        append_packed((*source.recipe->given)(source.first_instance + i), given);
      device.upload(entries_.get() + set.factors(0), given.data(), std::ssize(given));
    }
  }

  std::vector<Set> sets_;
  Index size_ = 0;
  typename Device::template Buffer<double> entries_;
};

template <class Device>
class MatricesOn final : public Matrices {
 public:
  MatricesOn(std::shared_ptr<const Device> device, const ScaledData& data)
      : MatricesOn(std::move(device), MatrixSource{nullptr, &data, 0, 1}) {
    penalties_ = data.terms.penalties;
  }

  MatricesOn(std::shared_ptr<const Device> device, const Recipe& recipe, Index first_instance, Index count)
      : MatricesOn(std::move(device), MatrixSource{&recipe, nullptr, first_instance, count}) {}

  [[nodiscard]] Instance instance(Index index) const override {
    if (fetched_.empty()) fetched_ = set_.fetch(*device_);
    return set_.instance(fetched_, 0, index);
  }

  [[nodiscard]] std::unique_ptr<FinishedRestarts> solve(const Problem& problem, Index first_restart,
                                                        Index restarts,
                                                        std::span<const Factors> given) const override {
    const Index slots = count_ * restarts;
    const FusedOrder order{.problem = &problem,
                           .matrices = set_.matrices_of(0),
                           .penalties = penalties_,
                           .slots = slots,
                           .first_restart = first_restart,
                           .restarts = restarts,
                           .given = given,
                           .fetched_records = slots,
                           .fetched_factors = std::clamp<Index>(kFirstRestarts - first_restart, 0, slots)};
    return std::move(solve_orders(device_, {&order, 1}).front());
  }

 private:
  MatricesOn(std::shared_ptr<const Device> device, const MatrixSource& source)
      : device_(std::move(device)), count_(source.count), set_(*device_, {&source, 1}) {}

  std::shared_ptr<const Device> device_;
  Index count_;
  MatrixSets<Device> set_;
  std::array<Penalty, 2> penalties_{};
  mutable std::vector<double> fetched_;
};

/// See Backend::solve_together.
template <class Device>
std::vector<SolvedPart> solve_together_on(const std::shared_ptr<const Device>& device,
                                          std::span<const FusedPart> parts) {
  std::vector<MatrixSource> sources;
  for (const FusedPart& part : parts)
    sources.push_back({part.recipe, part.data, part.problem.instance, part.instances});
  const MatrixSets<Device> sets(*device, sources);
  std::vector<FusedOrder> orders;
  for (const FusedPart& part : parts) {
    const Index slots = part.instances * part.restarts;
    const Index fetched = std::min(slots, part.most_fetched);
    orders.push_back({.problem = &part.problem,
                      .matrices = sets.matrices_of(orders.size()),
                      .penalties = part.penalties,
                      .slots = slots,
                      .first_restart = part.first_restart,
                      .restarts = part.restarts,
                      .given = part.starts,
                      .fetched_records = fetched,
                      .fetched_factors = fetched});
  }
  std::vector<std::unique_ptr<FinishedRestarts>> finished = solve_orders(device, orders);
  const std::vector<double> entries = sets.fetch(*device);
  std::vector<SolvedPart> solved(parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    solved[i].finished = std::move(finished[i]);
    for (Index j = 0; parts[i].recipe != nullptr && j < parts[i].instances; ++j)
      solved[i].instances.push_back(sets.instance(entries, i, j));
  }
  return solved;
}

/// What a device holds of a batch at once, and how long the batch should be.
struct BatchRoom {
  FusedForm form;
  /// Restarts under way at once.
  Index seats;
  Index most_slots_per_seat;
  /// For one iteration of every slot. A batch cannot be interrupted, so this keeps it to a few seconds.
  double most_operations;
};

/// See Backend::fused_footprint.
template <class Device>
Footprint fused_footprint_on(const Problem& problem, BatchRoom room) {
  constexpr Index kLeastSlotsPerSeat = 4;
  const FactorLayout sizes = layout_of(problem);
  const auto affordable = static_cast<Index>(room.most_operations / (4.0 * sizes.cells() * sizes.rank));
  const Index slots =
      room.seats * std::clamp(affordable / room.seats, kLeastSlotsPerSeat, room.most_slots_per_seat);
  return with_number(problem.precision, [&]<class T>(T) {
    const TeamLayout team(sizes, problem.solver, problem.momentum, Device::template team_shape<T>(sizes));
    // Registers need memory only to pause, which a card's reserve covers.
    Index seat_entries = room.form == FusedForm::kRegisters ? 0 : team.end;
    if (room.form == FusedForm::kLane) seat_entries = LaneLayout(sizes, problem.solver, problem.momentum).end;
    return Footprint{problem.shape.cells() * sizeof(double) +
                         static_cast<double>((team.matrix_entries() + room.seats * seat_entries) * sizeof(T)),
                     FusedBatch<Device, T>::slot_bytes(problem), slots};
  });
}

}  // namespace snmf::kernels
