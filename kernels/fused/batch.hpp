// Solves the restarts of many jobs together, in a few shared arrays, and hands out each job's
// FinishedRestarts.
#pragma once

#include <memory>
#include <vector>

#include "kernels/fused/sift.hpp"

namespace snmf::kernels {

/// The same restarts of some matrices that lie on the device.
struct FusedOrder {
  const Problem* problem;
  const double* matrices;
  std::array<Penalty, 2> penalties;
  Index slots;
  Index first_restart;
  Index restarts;
  /// The starts of the first slots.
  std::span<const Factors> given;
  /// How many of the first slots have their records, and their factors, brought to the host.
  Index fetched_records;
  Index fetched_factors;
};

/// Pieces of one array on a device, which come to the host in one copy wherever they are neighbours.
template <class U>
class FetchedPieces {
 public:
  /// Returns the piece's place among those on the host.
  Index add(const U* on_device, Index count) {
    if (pieces_.empty() || pieces_.back().first + pieces_.back().count != on_device)
      pieces_.push_back({on_device, 0});
    pieces_.back().count += count;
    total_ += count;
    return total_ - count;
  }

  template <class Device>
  void fetch_later(const Device& device) {
    values_.resize(total_);
    U* to = values_.data();
    for (const Piece& piece : pieces_) {
      device.download_later(to, piece.first, piece.count);
      to += piece.count;
    }
  }

  [[nodiscard]] const U* at(Index place) const { return values_.data() + place; }

 private:
  struct Piece {
    const U* first;
    Index count;
  };
  std::vector<Piece> pieces_;
  Index total_ = 0;
  std::vector<U> values_;
};

/// What the jobs of a batch share. It lives until the last of their FinishedRestarts is gone.
template <class Device, class T>
struct FusedBatch {
  template <class U>
  using Buffer = typename Device::template Buffer<U>;

  std::shared_ptr<const Device> device;
  Buffer<T> factors;
  Buffer<double> inverse_norms;
  Buffer<RestartRecord> records;
  FetchedPieces<T> fetched_factors;
  FetchedPieces<RestartRecord> fetched_records;

  /// One slot's results on the device, and its record on the host.
  static double slot_bytes(const Problem& problem) {
    return static_cast<double>(layout_of(problem).entries() * sizeof(T) + 2 * problem.rank * sizeof(double) +
                               2 * sizeof(RestartRecord));
  }
};

template <class Device, class T>
class FinishedFusedRestarts final : public FinishedRestarts, private Sifter {
 public:
  /// It may be read once the batch's pieces have arrived.
  FinishedFusedRestarts(const std::shared_ptr<FusedBatch<Device, T>>& batch, const FusedJob<T>& job,
                        const FusedOrder& order)
      : batch_(batch),
        job_(job),
        fetched_records_(order.fetched_records),
        fetched_factors_(order.fetched_factors),
        records_place_(batch->fetched_records.add(job.records, fetched_records_)),
        factors_place_(batch->fetched_factors.add(job.factors, fetched_factors_ * entries())) {}

  [[nodiscard]] std::span<const RestartRecord> records() const override {
    return {batch_->fetched_records.at(records_place_), static_cast<std::size_t>(fetched_records_)};
  }

  [[nodiscard]] Factors factors(Index slot) const override {
    if (slot < fetched_factors_)
      return unpacked(batch_->fetched_factors.at(factors_place_ + slot * entries()), job_.layout);
    return unpacked(downloaded(own_device(), job_.factors_of(slot), entries()).data(), job_.layout);
  }

  [[nodiscard]] const Sifter* sifter_from(Index slot) const override {
    return slot < fetched_factors_ ? nullptr : this;
  }

 private:
  [[nodiscard]] Sifted sift(const Sieve& sieve, Index first, Index most) const override {
    constexpr Index kMostUnmatched = 4096;
    constexpr Index kMostUnmatchedEntries = Index{1} << 20;
    const Index room = std::min({most, kMostUnmatched, kMostUnmatchedEntries / entries()});
    for (Index slots = most;;) {
      Sifted sifted = sift_on(own_device(), job_, sieve, first, slots, room);
      const auto unmatched = static_cast<Index>(sifted.counts[SieveBin::kUnmatched]);
      if (unmatched <= room) return sifted;
      slots = std::max(room, slots * room / (2 * unmatched));
    }
  }

  [[nodiscard]] SieveCounts count(const Sieve& sieve, Index first, Index slots) const override {
    return sift_on(own_device(), job_, sieve, first, slots, 0).counts;
  }

  /// Other threads may be using the device that solved the batch.
  [[nodiscard]] Device own_device() const { return batch_->device->another(); }
  [[nodiscard]] Index entries() const { return job_.layout.entries(); }

  std::shared_ptr<const FusedBatch<Device, T>> batch_;
  FusedJob<T> job_;
  Index fetched_records_;
  Index fetched_factors_;
  Index records_place_;
  Index factors_place_;
};

/// Points each job at its targets, which are uploaded together. They last as long as the result.
template <class Device, class T>
auto upload_targets(const Device& device, std::span<const FusedOrder> orders, std::span<FusedJob<T>> jobs) {
  std::vector<double> all;
  for (const FusedOrder& order : orders) {
    for (const std::vector<double>& targets : order.problem->unit_l1)
      all.insert(all.end(), targets.begin(), targets.end());
  }
  auto buffer = uploaded(device, all);
  const double* next = buffer.get();
  const auto take = [&](const std::vector<double>& targets) {
    next += targets.size();
    return targets.empty() ? nullptr : next - targets.size();
  };
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    jobs[i].w_l1 = take(orders[i].problem->unit_l1[kW]);
    jobs[i].h_l1 = take(orders[i].problem->unit_l1[kH]);
  }
  return buffer;
}

/// Allocates the batch's arrays, and gives each order its share of them.
template <class Device, class T>
std::vector<FusedJob<T>> lay_out(FusedBatch<Device, T>& batch, std::span<const FusedOrder> orders) {
  Index all_entries = 0;
  Index all_norms = 0;
  Index all_slots = 0;
  for (const FusedOrder& order : orders) {
    all_entries += order.slots * layout_of(*order.problem).entries();
    all_norms += order.slots * 2 * order.problem->rank;
    all_slots += order.slots;
  }
  const Device& device = *batch.device;
  batch.factors = device.template allocate<T>(all_entries);
  batch.inverse_norms = device.template allocate<double>(all_norms);
  batch.records = device.template allocate<RestartRecord>(all_slots);

  T* factors = batch.factors.get();
  double* inverse_norms = batch.inverse_norms.get();
  RestartRecord* records = batch.records.get();
  std::vector<FusedJob<T>> jobs;
  for (const FusedOrder& order : orders) {
    const Problem& problem = *order.problem;
    const FactorLayout layout = layout_of(problem);
    jobs.push_back({layout,
                    LaneLayout(layout, problem.solver, problem.momentum),
                    problem.solver,
                    problem.momentum ? problem.extrapolated_side() : kNoMomentum,
                    problem.stop,
                    nullptr,
                    nullptr,
                    problem.seed,
                    problem.instance,
                    order.first_restart,
                    order.restarts,
                    order.slots,
                    std::ssize(order.given),
                    order.matrices,
                    factors,
                    inverse_norms,
                    records,
                    problem.scale,
                    {order.penalties[kW], order.penalties[kH]}});
    factors += order.slots * layout.entries();
    inverse_norms += order.slots * 2 * problem.rank;
    records += order.slots;
  }
  return jobs;
}

/// See kPlainIterations. Afterwards every slot of a penalised job holds a start.
template <class Device, class T>
void begin_without_penalties(const Device& device, std::span<FusedJob<T>> jobs) {
  std::vector<FusedJob<T>> plain;
  for (FusedJob<T>& job : jobs) {
    if (!job.is_penalised() || job.given == job.slots) continue;
    FusedJob<T>& own = plain.emplace_back(job);
    own.scale = Scale::kFree;
    own.extrapolated = kNoMomentum;
    own.stop = {.max_iter = kPlainIterations};
    own.given = 0;
    job.given = job.slots;
  }
  if (!plain.empty()) device.solve_fused(std::span<const FusedJob<T>>(plain));
}

/// The orders have one precision. It ends by waiting for the device.
template <class Device>
std::vector<std::unique_ptr<FinishedRestarts>> solve_orders(const std::shared_ptr<const Device>& device,
                                                            std::span<const FusedOrder> orders) {
  return with_number(orders.front().problem->precision, [&]<class T>(T) {
    const auto batch = std::make_shared<FusedBatch<Device, T>>();
    batch->device = device;
    std::vector<FusedJob<T>> jobs = lay_out(*batch, orders);
    const auto targets = upload_targets(*device, orders, std::span(jobs));
    begin_without_penalties(*device, std::span(jobs));
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      std::vector<T> starts;
      for (const Factors& start : orders[i].given) append_packed(start, starts);
      device->upload(jobs[i].factors, starts.data(), std::ssize(starts));
    }
    device->solve_fused(std::span<const FusedJob<T>>(jobs));
    std::vector<std::unique_ptr<FinishedRestarts>> finished;
    finished.reserve(jobs.size());
    for (std::size_t i = 0; i < jobs.size(); ++i)
      finished.push_back(std::make_unique<FinishedFusedRestarts<Device, T>>(batch, jobs[i], orders[i]));
    batch->fetched_records.fetch_later(*device);
    batch->fetched_factors.fetch_later(*device);
    device->wait();
    return finished;
  });
}

}  // namespace snmf::kernels
