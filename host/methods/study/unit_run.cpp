#include <algorithm>

#include "host/core/stopwatch.hpp"
#include "host/engine/codec.hpp"
#include "host/methods/study/block_merge.hpp"
#include "host/methods/study/unit.hpp"
#include "host/solve/model_terms.hpp"
#include "host/solve/restarts.hpp"
#include "host/solve/starts.hpp"
#include "snmf/errors.hpp"

namespace snmf {

UnitRun::UnitRun(const Study& study, const StudyPlan& plan, Unit unit)
    : study_(study),
      cell_(study.cells.at(unit.cell)),
      placement_(plan.placements.at(unit.cell)),
      result_{std::move(unit), {}},
      asked_(unit_.done) {
  if (placement_.plan.path == Path::kFused) ask_for_restarts();
}

Index UnitRun::waiting_slots() const {
  return wanted_part_ ? wanted_part_->instances * wanted_part_->restarts : 0;
}

std::vector<Factors> UnitRun::starts_for(Index first_restart, Index count) const {
  std::vector<Factors> starts;
  if (placement_.init_of_all == Init::kRandom) return starts;
  kernels::Problem problem = placement_.problem;
  for (const StudyInstance& instance :
       plant_instances(study_, unit_.cell, unit_.first_instance, unit_.instances)) {
    problem.instance = instance.number;
    NndsvdStarts(study_.data_of(unit_.cell, instance.planted.x), problem, placement_.init_of_all)
        .append(first_restart, count, starts);
  }
  return starts;
}

void UnitRun::ask_for_restarts() {
  const Index count =
      std::min(unit_.until - asked_, std::max<Index>(1, placement_.plan.wave_size / unit_.instances));
  if (count == 0) return;
  kernels::Problem problem = placement_.problem;
  problem.instance = unit_.first_instance;
  wanted_part_ =
      kernels::FusedPart{problem,
                         cell_.recipe ? &*cell_.recipe : nullptr,
                         study_.data ? &*study_.data : nullptr,
                         unit_.instances,
                         unit_.block + asked_,
                         count,
                         starts_for(unit_.block + asked_, count),
                         fetched_slots(unit_.instances, count, asked_),
                         least_squares_penalties(cell_.options, study_.data ? study_.data->exponent : 0)};
  asked_ += count;
}

void UnitRun::serve(const kernels::Backend& backend, std::span<UnitRun* const> runs) {
  std::vector<kernels::FusedPart> parts;
  Index slots = 0;
  for (UnitRun* run : runs) {
    slots += run->waiting_slots();
    parts.push_back(std::exchange(run->wanted_part_, std::nullopt).value());
  }
  const Stopwatch watch;
  std::vector<kernels::SolvedPart> solved = backend.solve_together(parts);
  const double slot_seconds = watch.seconds() / static_cast<double>(slots);
  for (std::size_t i = 0; i < runs.size(); ++i) {
    UnitRun& run = *runs[i];
    run.result_.solve_seconds += slot_seconds * Shape{parts[i].instances, parts[i].restarts}.cells();
    run.solved_ = std::move(solved[i]);
    run.solved_restarts_ = parts[i].restarts;
  }
}

void UnitRun::finish(const kernels::Backend& backend, const IsCancelled& is_cancelled) {
  while (!is_done_) {
    if (waiting_slots() > 0) serve(backend, std::array{this});
    advance(backend, is_cancelled);
  }
}

void UnitRun::advance(const kernels::Backend& backend, const IsCancelled& is_cancelled) {
  if (is_cancelled()) throw Interrupted();
  const Stopwatch watch;
  const double solved_before = result_.solve_seconds;
  placement_.backend = &backend;
  if (unit_.merges()) merge_blocks();
  if (solved_.finished) {
    sort_solved();
  } else if (unit_.restarts() > 0 || unit_.judges) {
    // Its restarts are on the general path, or are over.
    for (StudyInstance& instance : plant_instances(study_, unit_.cell, unit_.first_instance, unit_.instances))
      run_waves(add_member(std::move(instance)), is_cancelled);
  }
  if (waiting_slots() == 0) conclude(is_cancelled);
  result_.analysis_seconds += watch.seconds() - (result_.solve_seconds - solved_before);
}

UnitRun::Member& UnitRun::add_member(StudyInstance added) {
  const Index place = std::ssize(members_);
  // Moving a matrix leaves its entries where they are, so the view stays valid.
  const kernels::ScaledData data = study_.data_of(unit_.cell, added.planted.x);
  members_.push_back({std::move(added), data});
  Member& member = members_.back();
  const StudyInstance& instance = member.instance;
  if (study_.restarts == 0) return member.tally = tally_of_planted(instance), member;
  if (unit_.done > 0) member.tally = from_bytes<RestartTally>(unit_.tallies[place]);
  member.earlier_iterations = member.tally.iterations;
  placement_.problem.instance = instance.number;
  member.classifier = std::make_unique<RestartClassifier>(
      member.data, placement_.problem,
      SortingRules{true, cell_.options.polish, cell_.options.rival.loss, placement_.plan.path == Path::kFused,
                   instance.has_truth ? &instance.planted.planted : nullptr, study_.recovery_tolerance,
                   unit_.block});
  if (unit_.done == 0 && instance.has_truth) member.classifier->add_planted(member.tally);
  return member;
}

void UnitRun::sort_solved() {
  for (Index i = 0; i < unit_.instances; ++i) {
    Member& member =
        i < std::ssize(members_)
            ? members_[i]
            : add_member(instance_of(study_, unit_.cell, unit_.first_instance + i,
                                     cell_.recipe ? std::move(solved_.instances[i]) : kernels::Instance{}));
    member.classifier->add(member.tally, *solved_.finished, i * solved_restarts_, solved_restarts_);
  }
  solved_ = {};
  ask_for_restarts();
}

void UnitRun::merge_blocks() {
  if (unit_.tallies.size() == 1) return;
  MergedTally merged;
  for (const std::string& tally : unit_.tallies) merged.add(tally);
  unit_.tallies = {merged.bytes()};
}

void UnitRun::run_waves(Member& member, const IsCancelled& is_cancelled) {
  if (unit_.restarts() == 0) return;
  const auto restarts = restarts_on(placement_, member.data);
  const auto tick = [&](const BatchProgress&) {
    if (is_cancelled()) throw Interrupted();
  };
  while (member.tally.restarts < unit_.until) {
    tick({});
    const Stopwatch watch;
    const auto finished = restarts->next(unit_.block + member.tally.restarts,
                                         unit_.until - member.tally.restarts, nullptr, tick);
    result_.solve_seconds += watch.seconds();
    member.classifier->add(member.tally, *finished, 0, std::ssize(finished->records()));
  }
}

void UnitRun::conclude(const IsCancelled& is_cancelled) {
  if (!members_.empty()) unit_.tallies.clear();
  // Its instances shared their launches, so each is charged by its iterations.
  const auto work_of = [](const Member& member) {
    return 1 + member.tally.iterations - member.earlier_iterations;
  };
  double work = 0;
  for (const Member& member : members_) work += work_of(member);
  for (Member& member : members_)
    member.tally.seconds += study_.is_timed ? result_.solve_seconds * work_of(member) / work : 0;
  for (; !members_.empty(); members_.pop_front()) {
    if (is_cancelled()) throw Interrupted();
    Member& member = members_.front();
    member.classifier.reset();
    placement_.problem.instance = member.instance.number;
    if (unit_.restarts() > 0) unit_.tallies.push_back(to_bytes(member.tally));
    if (unit_.judges)
      result_.findings.push_back(
          finding_of(member.instance, member.data, placement_, std::move(member.tally)));
  }
  is_done_ = true;
}

}  // namespace snmf
