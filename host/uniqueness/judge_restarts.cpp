// Counts each restart as agreeing with the solution, as its rival, or as worse.
#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <utility>

#include "host/core/parallel.hpp"
#include "host/core/trace.hpp"
#include "host/solve/line_scales.hpp"
#include "host/uniqueness/analysis.hpp"

namespace snmf {

void UniquenessAnalysis::count_restarts() {
  const Phase phase("rivals");
  // A nearly exact fit's residual is not noise, so the t test is used only if a polish cannot run.
  if (!is_nearly_exact_ || !has_room_) {
    const double tie = verdict_.is_polished ? kSameFit : std::max(kSameFit, FLT_EPSILON * result_.error);
    rival_test_.emplace(result_.solution, data_, problem_, rival_,
                        RivalTest::Rounding{tie, is_nearly_exact_ ? line_scales(data_).exact_misfit() : 0});
  }
  comparisons_.resize(tally_.groups.size());
  // Each takes a pass over X, so the threads share those that are sure to be asked for.
  const Index groups = rival_test_ ? std::ssize(tally_.groups) : 0;
  in_parallel(groups, outer_threads(groups, threads_), [&](Index place) {
    if (tally_.groups[place].is_contender()) comparison_with(tally_.groups[place]);
  });
  RestartCounts& counts = verdict_.restarts;
  counts = tally_.ungrouped;
  if (is_clearly_worse(tally_.lowest_unexamined, result_.error) ||
      (!is_nearly_exact_ && rival_test_->rules_out(tally_.lowest_unexamined))) {
    counts.worse += std::exchange(counts.unexamined, 0);
  }
  for (const Group& group : tally_.groups) {
    if (group.state == Group::kSettled && solution_ != nullptr) {
      count_class(group);
    } else {
      counts.*count_for(group) += group.restarts;
    }
  }
  std::ranges::stable_sort(verdict_.classes, {}, [](const SolutionClass& each) {
    return std::pair(each.kind, each.relative_error);
  });
  if (counts.unexamined > 0) {
    verdict_.skipped.push_back(
        fmt::format("{} of the restarts, which ended elsewhere with a similar error", counts.unexamined));
  }
}

const Comparison& UniquenessAnalysis::comparison_with(const Group& group) {
  std::optional<Comparison>& known = comparisons_[&group - tally_.groups.data()];
  if (!known) known = rival_test_.value().compare(group.factors, group.error);
  return *known;
}

UniquenessAnalysis::Count UniquenessAnalysis::count_for(const Group& group) {
  if (group.state == Group::kUnconverged && !(group.is_contender() && rival_test_))
    return &RestartCounts::unconverged;
  if (!rival_test_) {
    if (solution_ == nullptr && group.best_restart.restart == result_.best_restart.restart)
      return &RestartCounts::agreeing;
    return is_clearly_worse(group.error, result_.error) ? &RestartCounts::worse : &RestartCounts::unexamined;
  }
  const Comparison& comparison = comparison_with(group);
  if (comparison.outcome == Comparison::kAgreeing) return &RestartCounts::agreeing;
  if (comparison.outcome == Comparison::kWorse) {
    const bool may_yet_tie = is_nearly_exact_ && !is_clearly_worse(group.error, result_.error);
    return may_yet_tie ? &RestartCounts::unexamined : &RestartCounts::worse;
  }
  evidence_.is_undecided = evidence_.is_undecided || comparison.outcome == Comparison::kUndecided;
  if (comparison.outcome == Comparison::kUndecided || !is_worth_a_witness())
    return &RestartCounts::unexamined;
  add_rival(group.factors, comparison, "restart", group.restarts);
  return &RestartCounts::rival;
}

void UniquenessAnalysis::count_class(const Group& group) {
  using Kind = SolutionClass::Kind;
  const bool ties = group.error <= result_.error + kSameFit;
  const auto is_exact_rival = [&] {
    return ties && has_room_ && is_worth_a_witness() &&
           offer(search().from_rival(group.factors), "restart", group.restarts);
  };
  Count count = &RestartCounts::worse;
  if (&group == solution_) {
    count = &RestartCounts::agreeing;
  } else if (is_exact_rival() || (rival_test_ && !evidence_.has_unfitted_small_lines &&
                                  count_for(group) == &RestartCounts::rival)) {
    count = &RestartCounts::rival;
  } else if (ties) {
    verdict_.restarts.unconverged += group.restarts;
    return;
  }
  verdict_.restarts.*count += group.restarts;
  const Kind kind =
      &group == solution_ ? Kind::kBest : (count == &RestartCounts::rival ? Kind::kRival : Kind::kWorse);
  const double distance = kind == Kind::kBest ? 0 : match(result_.solution, group.factors).distance;
  verdict_.classes.push_back({kind, group.error, distance, group.restarts});
}

void UniquenessAnalysis::measure_stability() {
  std::vector<double> sums(problem_.rank);
  Index others = 0;
  for (const Group& group : tally_.groups) {
    // A restart's likeness to itself is no evidence.
    const bool is_own = group.best_restart.restart == result_.best_restart.restart &&
                        (solution_ == nullptr || !solution_->is_known);
    const Index weight = group.sampled - (is_own ? 1 : 0);
    if (weight <= 0) continue;
    const Match pairing = match(result_.solution, group.factors);
    for (Index k = 0; k < problem_.rank; ++k) sums[k] += static_cast<double>(weight) * pairing.cosines[k];
    others += weight;
    if (probe_ != nullptr) probe_->add_sampled(result_.solution, group.factors, weight);
  }
  for (Index k = 0; others > 0 && k < problem_.rank; ++k) {
    verdict_.stability.push_back(sums[k] / static_cast<double>(others));
  }
}

}  // namespace snmf
