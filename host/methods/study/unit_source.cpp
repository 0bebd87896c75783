#include "host/methods/study/unit_source.hpp"

#include <algorithm>

namespace snmf {

Index UnitSource::wanted(const BlockCursor& cursor) const {
  return std::min(store_.block_size(cursor.cell), study_.restarts - cursor.block);
}

/// Restarts cannot be removed from a tally, so a block that holds more than are wanted is run again.
Index UnitSource::done(const BlockCursor& cursor) {
  const Index held = store_.restarts_in_block(cursor.cell, cursor.instance, cursor.block);
  return held > wanted(cursor) ? 0 : held;
}

void UnitSource::step(BlockCursor& cursor) const {
  if (++cursor.instance < study_.instances) return;
  cursor = {cursor.cell, cursor.block + store_.block_size(cursor.cell), 0};
  if (cursor.block >= study_.restarts) cursor = {cursor.cell + 1, 0, 0};
}

std::vector<Index> UnitSource::work_done() {
  std::vector<Index> counts(study_.cells.size());
  for (Index cell = 0; study_.restarts == 0 && cell < std::ssize(counts); ++cell)
    counts[cell] = store_.judged_directly(cell, study_.instances);
  store_.for_each_block([&](Index cell, Index instance, Index block, Index restarts) {
    if (instance < study_.instances && restarts <= wanted({cell, block, instance}))
      counts.at(cell) += restarts;
  });
  return counts;
}

Index UnitSource::most_instances(Index cell, Index restarts) const {
  // A small study is still spread over all workers, and so is each cell of a timed one.
  const Index together = study_.instances * (study_.is_timed ? 1 : std::ssize(study_.cells));
  const Index share = std::max<Index>(1, together / ((study_.is_timed ? 1 : kUnitsPerWorker) * workers_));
  return std::min(share, instances_per_unit(plan_.placements[cell], restarts));
}

std::optional<Unit> UnitSource::next_restarts() {
  if (study_.restarts == 0) return std::nullopt;
  const Index cells = std::ssize(study_.cells);
  while (solving_.cell < cells && done(solving_) == wanted(solving_)) step(solving_);
  if (solving_.cell == cells) return std::nullopt;
  Unit unit{solving_.cell,
            solving_.instance,
            0,
            solving_.block,
            done(solving_),
            wanted(solving_),
            study_.restarts <= store_.block_size(solving_.cell),
            {}};
  const Index most = most_instances(unit.cell, unit.until - unit.done);
  do {
    if (unit.done > 0) unit.tallies.push_back(store_.tally(unit.cell, solving_.instance, unit.block));
    ++unit.instances;
    step(solving_);
  } while (unit.instances < most && solving_.instance > 0 && done(solving_) == unit.done);
  return unit;
}

Index UnitSource::span_of(Index cell) const { return restarts_per_span(store_.block_size(cell)); }

Unit UnitSource::next_span(Index cell, Index instance) {
  const Index end = std::min(next_span_ + span_of(cell), study_.restarts);
  const Index count = end - next_span_;
  Unit unit{cell, instance, 1, next_span_, count, count, count == study_.restarts, {}};
  for (Index block = next_span_; block < end; block += store_.block_size(cell))
    unit.tallies.push_back(store_.tally(cell, instance, block));
  next_span_ = end % study_.restarts;
  if (next_span_ == 0) ++judging_;
  return unit;
}

void UnitSource::take_merged(Unit unit) {
  const std::pair key(unit.cell, unit.first_instance);
  Merging& merging = merging_[key];
  merging.early[unit.block] = std::move(unit.tallies.front());
  while (const auto next = merging.early.extract(merging.restarts)) {
    merging.tally.add(next.mapped());
    merging.restarts += span_of(unit.cell);
  }
  if (merging.restarts < study_.restarts) return;
  merged_.push_back({unit.cell,
                     unit.first_instance,
                     1,
                     0,
                     study_.restarts,
                     study_.restarts,
                     true,
                     {merging.tally.bytes()}});
  merging_.erase(key);
}

std::optional<Unit> UnitSource::next_verdict() {
  if (!merged_.empty()) {
    Unit unit = std::move(merged_.front());
    merged_.pop_front();
    return unit;
  }
  for (; judging_ < std::ssize(study_.cells) * study_.instances; ++judging_) {
    const Index cell = judging_ / study_.instances;
    const Index instance = judging_ % study_.instances;
    if (store_.restarts_judged(cell, instance) == study_.restarts) continue;
    if (study_.restarts > 0) return next_span(cell, instance);
    ++judging_;
    Unit unit{cell, instance, 1, 0, 0, 0, true, {}};
    for (; unit.instances < most_instances(cell, 0) && judging_ % study_.instances != 0 &&
           store_.restarts_judged(cell, judging_ % study_.instances) != 0;
         ++judging_)
      ++unit.instances;
    return unit;
  }
  return std::nullopt;
}

}  // namespace snmf
