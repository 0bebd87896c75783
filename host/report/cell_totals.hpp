// What a study's instances add up to, cell by cell.
#pragma once

#include "host/methods/study/finding.hpp"
#include "host/report/shares.hpp"

namespace snmf {

/// NaN if there is nothing to average.
struct Mean {
  double sum = 0;
  Index count = 0;

  void add(std::optional<double> value) {
    if (value && std::isfinite(*value)) sum += *value, ++count;
  }
  [[nodiscard]] double value() const { return count > 0 ? sum / static_cast<double>(count) : NAN; }
};

struct CellTotals {
  VerdictCounts verdicts{};
  /// The instances whose data rejects the imposed sparseness. `verdicts` leaves them out, since their proofs
  /// are about the wrong product, unless they have a second solution, which was checked on the data itself.
  Index rejected = 0;
  /// The instances whose figures tell of the solver: its restarts fell short of a fit that is known to exist,
  /// or most did not converge.
  Index solver_limited = 0;
  Index pass_local_test = 0;
  /// Instances whose best restart found the planted factors.
  std::optional<Index> recovered;
  /// The share of all restarts that did. Its interval is over the instances.
  std::optional<Share> restarts_recovered;
  /// By the names of RestartCounts, in their order.
  std::vector<std::pair<std::string, Index>> restarts;
  Index unconverged = 0;
  Mean solution_error;
  Mean best_restart_error;
  Mean restart_error;
  Mean iterations;
  Mean restart_seconds;
  Mean zeros_w;
  Mean zeros_h;
  /// Of the best restart's distance to the planted factors: the 10th, the 50th and the 90th percentile.
  std::array<double, 3> distances{NAN, NAN, NAN};
  /// By instance, since cells are compared in pairs.
  std::vector<bool> is_not_unique;
  std::vector<bool> is_not_unique_or_undecided;

  /// `for_each_finding` hands over the cell's findings in order.
  CellTotals(const std::function<void(const std::function<void(const Finding&)>&)>& for_each_finding,
             double recovery_tolerance);

  [[nodiscard]] Index instances() const { return std::ssize(is_not_unique); }
  [[nodiscard]] Index set_apart() const { return instances() - verdicts.total(); }
  /// Whether any instance's verdict says something of its data.
  [[nodiscard]] bool has_answer() const { return verdicts.total() > verdicts.of(Uniqueness::kInconclusive); }
  /// Whether the solver may have moved a share by a tenth or more.
  [[nodiscard]] bool is_solver_limited() const { return 10 * solver_limited >= instances(); }

  /// By its name in cells.csv, after any "share_". Absent if that does not apply.
  [[nodiscard]] std::optional<Share> share_of(std::string_view name) const;
};

/// By linear interpolation between the sorted values, of which there must be some.
double quantile_of(const std::vector<double>& sorted, double share);

}  // namespace snmf
