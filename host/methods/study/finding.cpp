#include "host/methods/study/finding.hpp"

#include <algorithm>

#include "host/core/names.hpp"
#include "host/io/arrays/npy.hpp"
#include "host/solve/recheck.hpp"
#include "host/uniqueness/judge.hpp"

namespace snmf {

Json counts_json(const RestartCounts& counts) {
  return {{"agreeing", counts.agreeing},       {"rival", counts.rival},           {"worse", counts.worse},
          {"unconverged", counts.unconverged}, {"unexamined", counts.unexamined}, {"failed", counts.failed}};
}

Finding finding_of(const StudyInstance& subject, const kernels::ScaledData& data, const Placement& placement,
                   RestartTally tally) {
  const Index restarts = tally.restarts;
  const Index recovered = tally.recovered;
  const double iterations = tally.iterations;
  const bool has_best = tally.best.status != Status::kFailed;
  const Json best_error = has_best ? Json(tally.best.relative_error) : Json();
  const Json to_planted = subject.has_truth && has_best
                              ? Json(match(subject.planted.planted, tally.best_factors).distance)
                              : Json();
  const Judgement judgement =
      judge(data, placement.problem, std::move(tally), placement.spare_bytes, Unfinished::kFinish,
            placement.rival, subject.has_truth ? &subject.planted.planted : nullptr);
  const Verdict& verdict = judgement.verdict;

  Finding finding;
  Json& row = finding.row;
  row = {{"cell", subject.cell},
         {"instance", subject.number},
         {"verdict", name_of(verdict.uniqueness)},
         {"verdict_scope", name_of(verdict.scope)},
         {"relative_error", judgement.error},
         {"numerical_rank", verdict.numerical_rank ? Json(*verdict.numerical_rank) : Json()},
         {"local_test", name_of(verdict.local_test)},
         {"witness_distance", verdict.witness ? Json(verdict.witness->distance) : Json()},
         {"classes", verdict.classes.size()},
         {"lowest_stability", verdict.stability.empty() ? Json() : Json(std::ranges::min(verdict.stability))},
         {"best_restart_error", best_error},
         {"distance_to_planted", to_planted},
         {"restarts", restarts}};
  row.update(counts_json(verdict.restarts));
  row["recovered"] = subject.has_truth ? Json(recovered) : Json();
  row["mean_iterations"] = iterations / static_cast<double>(restarts);
  row["reason"] = verdict.reason;
  for (const std::string& what : verdict.skipped)
    row["reason"] = row["reason"].get<std::string>() + "; skipped " + what;
  if (!verdict.witness) return finding;
  const Factors shown = in_data_units(judgement.solution, data);
  finding.evidence = {{"W", npy_bytes(shown[kW])},
                      {"H", npy_bytes(shown[kH].transposed())},
                      {"witness_W", npy_bytes(verdict.witness->w)},
                      {"witness_H", npy_bytes(verdict.witness->h)}};
  if (subject.planted.x.rows() > 0) finding.evidence["X"] = npy_bytes(subject.planted.x);
  return finding;
}

}  // namespace snmf
