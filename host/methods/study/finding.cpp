#include "host/methods/study/finding.hpp"

#include <algorithm>

#include "host/solve/recheck.hpp"
#include "host/uniqueness/judge.hpp"

namespace snmf {

Finding finding_of(const StudyInstance& instance, const kernels::ScaledData& data, const Placement& placement,
                   RestartTally tally) {
  const Factors* const truth = instance.has_truth ? &instance.planted.planted : nullptr;
  Finding finding;
  finding.cell = instance.cell;
  finding.instance = instance.number;
  finding.restarts = tally.restarts;
  finding.mean_iterations = tally.iterations / static_cast<double>(tally.restarts);
  if (truth != nullptr) finding.recovered = tally.recovered;
  if (tally.best.status != Status::kFailed) {
    finding.best_restart_error = tally.best.relative_error;
    if (truth != nullptr) finding.distance_to_planted = match(*truth, tally.best_factors).distance;
  }

  const Judgement judgement = judge(data, placement.problem, std::move(tally), placement.spare_bytes,
                                    Unfinished::kFinish, placement.rival, truth);
  const Verdict& verdict = judgement.verdict;
  finding.uniqueness = verdict.uniqueness;
  finding.scope = verdict.scope;
  finding.relative_error = judgement.error;
  finding.numerical_rank = verdict.numerical_rank;
  finding.local_test = verdict.local_test;
  finding.classes = std::ssize(verdict.classes);
  if (!verdict.stability.empty()) finding.lowest_stability = std::ranges::min(verdict.stability);
  finding.counts = verdict.restarts;
  finding.reason = verdict.reason;
  for (const std::string& what : verdict.skipped) finding.reason += "; skipped " + what;
  if (!verdict.witness) return finding;

  finding.witness_distance = verdict.witness->distance;
  const Factors solution = in_data_units(judgement.solution, data);
  finding.evidence = {{"W", solution[kW]},
                      {"H", solution[kH].transposed()},
                      {"witness_W", verdict.witness->w},
                      {"witness_H", verdict.witness->h}};
  if (instance.planted.x.rows() > 0) finding.evidence["X"] = instance.planted.x;
  return finding;
}

}  // namespace snmf
