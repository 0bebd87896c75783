// What a study keeps of one instance.
#pragma once

#include <map>

#include "host/methods/study/study.hpp"
#include "host/uniqueness/judge.hpp"

namespace snmf {

/// One instance while a unit works on it.
struct StudyInstance {
  Index cell = 0;
  Index number = 0;
  /// Empty for a user's matrix.
  kernels::Instance planted;
  /// Whether restarts can be compared with the planted factors.
  bool has_truth = false;
  /// Whether its cell polishes restarts.
  bool is_polished = false;
};

StudyInstance instance_of(const Study& study, Index cell, Index number, kernels::Instance planted);
/// On the CPU.
std::vector<StudyInstance> plant_instances(const Study& study, Index cell, Index first, Index count);

/// For a study without restarts.
RestartTally tally_of_planted(const StudyInstance& instance);
Judgement judge_instance(const StudyInstance& instance, const kernels::ScaledData& data,
                         const Placement& placement, RestartTally tally);
/// W inv(Q) and Q H, without the negative entries that rounding leaves.
std::optional<Factors> witness_by_mixing(const Factors& planted, const Matrix& mixing);

/// An instance's verdict in figures. See Verdict for most of them.
struct Finding {
  Index cell = 0;
  Index instance = 0;
  Uniqueness uniqueness = Uniqueness::kInconclusive;
  Scope scope = Scope::kData;
  /// The error of the solution that was judged.
  double relative_error = 0;
  std::optional<Index> numerical_rank;
  LocalTest local_test = LocalTest::kNotRun;
  std::optional<double> witness_distance;
  Index classes = 0;
  std::optional<double> lowest_stability;
  /// Absent if every restart failed.
  std::optional<double> best_restart_error;
  /// From the best restart, polished if it stopped short of a solution. If the ranks differ, the furthest
  /// that a planted component is from the nearest fitted one.
  std::optional<double> distance_to_planted;
  Index restarts = 0;
  RestartCounts counts;
  /// How many restarts ended at the planted factors. Absent if there are none of the same rank.
  std::optional<Index> recovered;
  double mean_iterations = 0;
  std::string reason;
  /// Over the restarts that did not fail.
  std::optional<double> mean_restart_error;
  /// For each restart of a timed study.
  std::optional<double> restart_seconds;
  /// The share of each planted factor's entries that are zero.
  std::optional<double> zeros_w;
  std::optional<double> zeros_h;
  /// In the cell's loss. Under least squares it is the error.
  std::optional<double> best_restart_misfit;
  /// See SparsenessTest. Absent where that was not run.
  std::optional<double> sparseness_cost;
  std::optional<bool> sparseness_fits_data;
  /// Of the settled solution that the best restart reached, by itself or by a polish. Only for a planted
  /// matrix.
  std::optional<double> polished_restart_error;
  /// For `not_unique`, by name: the two solutions, and X if it was planted. Without restarts, only the
  /// `mixing` of the planted factors, if that gives the witness.
  std::map<std::string, Matrix> evidence;
};

/// Calls f(name, count), with the names that results use.
template <class Counts, class F>
void for_each_count(Counts& counts, F f) {
  f("agreeing", counts.agreeing);
  f("rival", counts.rival);
  f("worse", counts.worse);
  f("unconverged", counts.unconverged);
  f("unexamined", counts.unexamined);
  f("failed", counts.failed);
}

/// Calls f(name, field) for each column of instances.csv. Stores have the same columns, in this order.
template <class AnyFinding, class F>
void for_each_column(AnyFinding& finding, F f) {
  f("cell", finding.cell);
  f("instance", finding.instance);
  f("verdict", finding.uniqueness);
  f("verdict_scope", finding.scope);
  f("relative_error", finding.relative_error);
  f("numerical_rank", finding.numerical_rank);
  f("local_test", finding.local_test);
  f("witness_distance", finding.witness_distance);
  f("classes", finding.classes);
  f("lowest_stability", finding.lowest_stability);
  f("best_restart_error", finding.best_restart_error);
  f("distance_to_planted", finding.distance_to_planted);
  f("restarts", finding.restarts);
  for_each_count(finding.counts, f);
  f("recovered", finding.recovered);
  f("mean_iterations", finding.mean_iterations);
  f("reason", finding.reason);
  f("mean_restart_error", finding.mean_restart_error);
  f("seconds_per_restart", finding.restart_seconds);
  f("zeros_w", finding.zeros_w);
  f("zeros_h", finding.zeros_h);
  f("best_restart_misfit", finding.best_restart_misfit);
  f("sparseness_cost", finding.sparseness_cost);
  f("sparseness_fits_data", finding.sparseness_fits_data);
  f("polished_restart_error", finding.polished_restart_error);
}

/// Judges the instance.
Finding finding_of(const StudyInstance& instance, const kernels::ScaledData& data, const Placement& placement,
                   RestartTally tally);

}  // namespace snmf
