// Decides the uniqueness verdict from a tally of restarts.
#pragma once

#include "host/uniqueness/contenders.hpp"
#include "host/uniqueness/proof_search.hpp"

namespace snmf {

struct Judgement {
  Verdict verdict;
  /// What the verdict is about, in the solvers' units: the best restart, polished if the verdict says so.
  Factors solution;
  double error = 0;
  /// The restart that reached the solution. Its status is kFailed if a given solution was never reached.
  RestartRecord best_restart;
  /// Behind a verdict of kUnique. With a ComponentProbe, it may otherwise be of some vectors.
  std::optional<Proof> proof;
  /// The operations that a further analysis may take, in proportion to the restarts' own.
  double allowance = 0;
};

/// For a caller that wants to know about each vector, and not only the whole.
class ComponentProbe {
 public:
  virtual ~ComponentProbe() = default;
  /// `restarts` is how many ended there.
  virtual void add_rival(const Factors& solution, const Factors& rival, bool is_tie, Index restarts) = 0;
  /// Where some other restarts of the stability sample ended, however well they fit.
  virtual void add_sampled(const Factors& solution, const Factors& other, Index restarts) = 0;
  /// Asked once, of a converged solution that is not proved unique.
  virtual std::optional<Factors> furthest_with_one_product(const Factors& solution) = 0;
};

/// Uses at most `spare_bytes` of memory. Verdict::skipped lists whatever did not fit.
Judgement judge(const kernels::ScaledData& data, const kernels::Problem& problem, RestartTally tally,
                double spare_bytes, Unfinished unfinished, RivalThresholds rival = {},
                const Factors* planted = nullptr, ComponentProbe* probe = nullptr);

}  // namespace snmf
