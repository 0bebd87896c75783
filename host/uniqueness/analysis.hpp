// The steps of `judge`, and what they share.
#pragma once

#include "host/uniqueness/conclusion.hpp"
#include "host/uniqueness/judge.hpp"
#include "host/uniqueness/rivals.hpp"
#include "host/uniqueness/witness.hpp"

namespace snmf {

/// Below this error, a badly fitted feature or sample can only be a very small one.
inline constexpr double kNegligibleError = 1e-7;

class UniquenessAnalysis {
 public:
  UniquenessAnalysis(const kernels::ScaledData& data, const kernels::Problem& problem, RestartTally tally,
                     double spare_bytes, Unfinished unfinished, RivalThresholds rival, const Factors* planted,
                     ComponentProbe* probe);

  Judgement run() &&;

 private:
  using Count = Index RestartCounts::*;

  // The solution, and the verdict if it has no rival. In judge.cpp.
  void choose_solution();
  [[nodiscard]] bool has_converged() const;
  /// A second solution proves nothing if the first is plainly not the best fit.
  [[nodiscard]] bool is_worth_a_witness() const;
  [[nodiscard]] std::string why_unsettled() const;
  /// Counts planted factors too, and an unconverged restart that was polished into the solution.
  [[nodiscard]] Index starts_at_solution() const;
  void conclude_without_a_rival();

  // Where the restarts ended. In judge_restarts.cpp.
  void count_restarts();
  const Comparison& comparison_with(const Group& group);
  /// Which count a group belongs to, when no polish has compared it with the solution.
  Count count_for(const Group& group);
  void count_class(const Group& group);
  void measure_stability();

  // Proofs and witnesses. In judge_solution.cpp.
  void test_solution();
  /// For a product of full rank.
  void prove_or_refute(bool seeks_witness);
  void judge_by_restarts();
  void offer_symmetric_images();
  void offer_furthest();
  /// Checks a candidate witness against the data itself, and records it as a rival if it passes.
  bool offer(const std::optional<Factors>& factors, const char* source, Index restarts = 0);
  /// An unpolished fit may yet lose a little freedom, so only clearly other components count, as for
  /// restarts.
  void offer_unpolished_tie(const Factors& other, const char* source);
  void add_rival(const Factors& factors, const Comparison& comparison, const char* source, Index restarts);
  WitnessSearch& search();
  /// A polish can settle while features or samples of much smaller scale are still unfitted.
  void look_for_lopsidedness();

  const kernels::ScaledData& data_;
  const kernels::Problem& problem_;
  RestartTally tally_;
  AcceptanceLimits limits_;
  RivalThresholds rival_;
  const Factors* planted_;
  ComponentProbe* probe_;
  /// A penalty or a fixed column tells the factors of one product apart, so no theorem or exact witness
  /// applies.
  bool rests_on_restarts_;
  bool has_room_;
  int threads_;
  Evidence evidence_;
  /// Whether the fit is exact, or may be converging to that because the data has no higher rank.
  bool is_nearly_exact_ = false;
  bool is_obstructed_ = false;
  double allowance_;
  double search_operations_;
  /// The solution's group in the tally, or null if the solution is not settled.
  const Group* solution_ = nullptr;
  Structure structure_;
  std::optional<WitnessSearch> search_;
  std::optional<RivalTest> rival_test_;
  /// By group.
  std::vector<std::optional<Comparison>> comparisons_;
  Rivals rivals_;
  Judgement result_;
  Verdict& verdict_ = result_.verdict;
};

}  // namespace snmf
