// Passes finished restarts through a sieve (see sieve.hpp), with a thread for each.
#pragma once

#include <algorithm>

#include "kernels/fused/distances.hpp"
#include "kernels/fused/packing.hpp"
#include "kernels/sieve.hpp"
#include "snmf/verdict.hpp"

namespace snmf::kernels {

/// Returns the count as it was. Whole numbers add up to the same in any order.
SNMF_MATH SieveCount add_atomically(SieveCount* count, SieveCount more) {
#ifdef __CUDACC__
  return atomicAdd(count, more);
#else
  return __atomic_fetch_add(count, more, __ATOMIC_RELAXED);
#endif
}

struct SlotRecord {
  Index slot;
  RestartRecord record;
};

template <class T>
struct SiftRestart {
  FactorLayout layout;
  const T* factors;
  const RestartRecord* records;
  Index first_slot;
  SieveRules rules;
  const Anchor* anchors;
  int anchor_count;
  /// Sieve::solutions, with unit vectors.
  const double* solutions;
  SieveCount* counts;
  /// The unmatched restarts, in any order, as far as there is room.
  Index room;
  SlotRecord* unmatched;
  T* unmatched_factors;

  SNMF_MATH void operator()(Index index) const {
    // Larger errors could overflow their sum.
    constexpr double kMostError = 2;
    const Index slot = first_slot + index;
    const RestartRecord& record = records[slot];
    if (record.status == Status::kFailed) return count(SieveBin::kFailed, record);
    if (record.misfit < rules.best_misfit || record.relative_error > kMostError) return gather(slot);
    const MeasuredRestart<T> restart(layout, factors + slot * layout.entries());
    const int bin = rules.compares ? bin_of(restart, record) : SieveBin::kUncompared;
    if (bin == SieveBin::kUnmatched) return gather(slot);
    if (rules.recovery_tolerance >= 0) {
      const Distance distance = restart.distance_from(solution(anchor_count), rules.recovery_tolerance);
      if (!distance.is_clear_of(rules.recovery_tolerance)) return gather(slot);
      if (distance.is_within(rules.recovery_tolerance)) add_atomically(counts + SieveBin::kRecovered, 1);
    }
    count(bin, record);
    add_atomically(counts + SieveBin::kErrorUnits,
                   static_cast<SieveCount>(in_error_units(record.relative_error)));
  }

 private:
  struct Nearest {
    int anchor = -1;
    Distance distance;
  };

  [[nodiscard]] SNMF_MATH const double* solution(int place) const {
    return solutions + Index{place} * layout.entries();
  }

  SNMF_MATH void count(int bin, const RestartRecord& record) const {
    add_atomically(counts + bin, 1);
    add_atomically(counts + SieveBin::kIterations, static_cast<SieveCount>(record.iterations));
  }

  SNMF_MATH void gather(Index slot) const {
    const auto place = static_cast<Index>(add_atomically(counts + SieveBin::kUnmatched, 1));
    if (place >= room) return;
    unmatched[place] = {slot, records[slot]};
    const int entries = layout.entries();
    for (int i = 0; i < entries; ++i) unmatched_factors[place * entries + i] = factors[slot * entries + i];
  }

  /// Takes the steps of RestartClassifier::place.
  [[nodiscard]] SNMF_MATH int bin_of(const MeasuredRestart<T>& restart, const RestartRecord& record) const {
    const double misfit = record.misfit;
    const Nearest nearest = nearest_settled(restart);
    if (!nearest.distance.is_sure) return SieveBin::kUnmatched;
    if (nearest.distance.is_within(kSameSolution)) return bin_of_settled(nearest.anchor, misfit);

    const bool has_converged = record.status == Status::kConverged;
    const double radius = nearest.anchor < 0 ? 0 : anchors[nearest.anchor].radius;
    if (!nearest.distance.is_clear_of(radius)) return SieveBin::kUnmatched;
    const bool is_in_basin = has_converged && nearest.distance.is_within(radius);
    const bool matters_if_worse = has_converged ? !is_in_basin : rules.may_polish[kNovel];
    if (matters_if_worse && rules.worse.leaves_open(misfit)) return SieveBin::kUnmatched;
    const bool is_worse = misfit > rules.worse.most;
    if ((has_converged || !is_worse) && rules.may_polish[budget_for(is_in_basin, is_worse)])
      return SieveBin::kUnmatched;
    if (is_in_basin) return bin_of_settled(nearest.anchor, misfit);
    if (!has_converged) return SieveBin::kUnconverged;

    if (rules.rival.leaves_open(misfit)) return SieveBin::kUnmatched;
    if (misfit <= rules.rival.least) {
      const Nearest contender = first_contender(restart, misfit);
      if (!contender.distance.is_sure) return SieveBin::kUnmatched;
      if (contender.anchor >= 0) return SieveBin::kFirstAnchor + contender.anchor;
      if (misfit < rules.contends_below) return SieveBin::kUnmatched;
    }
    if (is_worse) return SieveBin::kWorse;
    return misfit < rules.lowest_unexamined ? SieveBin::kUnmatched : SieveBin::kUnexamined;
  }

  [[nodiscard]] SNMF_MATH int bin_of_settled(int anchor, double misfit) const {
    return misfit < anchors[anchor].least_misfit ? SieveBin::kUnmatched : SieveBin::kFirstAnchor + anchor;
  }

  /// The first that is the same solution, or else the nearest.
  [[nodiscard]] SNMF_MATH Nearest nearest_settled(const MeasuredRestart<T>& restart) const {
    Nearest nearest;
    for (int i = 0; i < anchor_count && !nearest.distance.is_within(kSameSolution); ++i) {
      if (!anchors[i].is_settled) continue;
      const Distance distance = restart.distance_from(solution(i), kLargestBasin);
      const bool is_tied = fabs(distance.squared - nearest.distance.squared) <= kSquaredDistanceRounding;
      if (is_tied || !distance.is_clear_of(kSameSolution)) return {i, {0, false}};
      if (distance.squared < nearest.distance.squared) nearest = {i, distance};
    }
    return nearest;
  }

  /// The first that the restart belongs to.
  [[nodiscard]] SNMF_MATH Nearest first_contender(const MeasuredRestart<T>& restart, double misfit) const {
    for (int i = 0; i < anchor_count; ++i) {
      const Anchor& anchor = anchors[i];
      if (anchor.is_settled || misfit < anchor.least_misfit) continue;
      const Distance distance = restart.distance_from(solution(i), anchor.radius);
      if (!distance.is_clear_of(anchor.radius)) return {i, {0, false}};
      if (distance.is_within(anchor.radius)) return {i, distance};
    }
    return {};
  }
};

/// Sifts some slots of a job that has been solved, in one launch. If they hold more unmatched restarts than
/// `room`, only the counts come back.
template <class Device, class T>
Sifted sift_on(const Device& device, const FusedJob<T>& job, const Sieve& sieve, Index first, Index slots,
               Index room) {
  const FactorLayout layout = job.layout;
  std::vector<double> unit_solutions;
  for (const Factors& solution : sieve.solutions) append_packed(with_unit_vectors(solution), unit_solutions);
  const auto solutions = uploaded(device, unit_solutions);
  const auto anchors = uploaded(device, sieve.anchors);
  const Index bins = SieveBin::kFirstAnchor + std::ssize(sieve.anchors);
  const auto counts = device.template allocate<SieveCount>(bins);
  const auto unmatched = device.template allocate<SlotRecord>(room);
  const auto unmatched_factors = device.template allocate<T>(room * layout.entries());
  device.for_each_item(slots, Index{16} * layout.rank * layout.entries(),
                       SiftRestart<T>{layout, job.factors, job.records, first, sieve.rules, anchors.get(),
                                      static_cast<int>(sieve.anchors.size()), solutions.get(), counts.get(),
                                      room, unmatched.get(), unmatched_factors.get()});
  Sifted sifted{slots, downloaded(device, counts.get(), bins), {}};
  const auto gathered = static_cast<Index>(sifted.counts[SieveBin::kUnmatched]);
  if (gathered == 0 || gathered > room) return sifted;

  std::vector<SlotRecord> records(gathered);
  device.download_later(records.data(), unmatched.get(), gathered);
  const std::vector<T> entries = downloaded(device, unmatched_factors.get(), gathered * layout.entries());
  for (Index i = 0; i < gathered; ++i)
    sifted.unmatched.push_back(
        {records[i].slot, records[i].record, unpacked(&entries[i * layout.entries()], layout)});
  std::ranges::sort(sifted.unmatched, {}, &UnmatchedRestart::slot);
  return sifted;
}

}  // namespace snmf::kernels
