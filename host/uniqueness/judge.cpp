#include "host/uniqueness/judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "host/core/blas.hpp"
#include "host/core/method.hpp"
#include "host/core/parallel.hpp"
#include "host/core/trace.hpp"
#include "host/solve/line_scales.hpp"
#include "host/solve/recheck.hpp"
#include "host/uniqueness/conclusion.hpp"
#include "host/uniqueness/local_test.hpp"
#include "host/uniqueness/mixing.hpp"
#include "host/uniqueness/rivals.hpp"
#include "host/uniqueness/witness.hpp"

namespace snmf {
namespace {

constexpr Index kMostJudgedRank = 512;
/// Bounds on the budgets for polishing and for the witness search. Each is half of what the restarts cost.
constexpr double kLeastOperations = 2e10;
constexpr double kMostOperations = 2e11;
/// Below this error, an unpolished fit may still be converging to an exact one.
constexpr double kNearlyExact = 1e-4;

/// Below this error, a badly fitted feature or sample can only be a very small one.
constexpr double kNegligibleError = 1e-7;

class UniquenessAnalysis {
 public:
  UniquenessAnalysis(const kernels::ScaledData& data, const kernels::Problem& problem, RestartTally tally,
                     double spare_bytes, Unfinished unfinished, RivalThresholds rival, const Factors* planted,
                     ComponentProbe* probe)
      : data_(data),
        problem_(problem),
        tally_(std::move(tally)),
        limits_(standard_for(tally_, data, problem, unfinished)),
        rival_(rival),
        planted_(planted),
        probe_(probe),
        rests_on_restarts_(!problem.depends_only_on_product()),
        has_room_(!rests_on_restarts_ && judge_bytes(problem) <= spare_bytes),
        threads_(threads_with_own_factors(problem, spare_bytes)),
        allowance_(std::clamp(tally_.iterations * iteration_operations(problem) / 2, kLeastOperations,
                              kMostOperations)),
        search_operations_(allowance_),
        rivals_(data, problem, rival.cosine) {}

  Judgement run() && {
    const bool is_judged = problem_.rank <= kMostJudgedRank;
    if (is_judged && has_room_) {
      Polisher polisher(data_, problem_);
      polish_contenders(tally_, polisher, allowance_, limits_);
    }
    choose_solution();
    count_restarts();
    measure_stability();
    if (is_judged && !has_room_ && !rests_on_restarts_) {
      verdict_.skipped.push_back(fmt::format("polishing and the search for a second solution: {}",
                                             data_.x.sparse() != nullptr
                                                 ? "they would make the matrix dense"
                                                 : "the matrix is too large, or the memory too small"));
    }
    if (!is_judged) {
      verdict_.skipped.emplace_back("every test: the rank is past the limit");
      verdict_.reason = fmt::format("nothing is tested above rank {}", kMostJudgedRank);
    } else if (rests_on_restarts_ && has_converged()) {
      judge_by_restarts();
    } else if (!verdict_.is_polished && (!has_converged() || is_nearly_exact_)) {
      verdict_.reason = why_unsettled();
    } else if (result_.error > tally_.planted_error + kSameFit) {
      verdict_.reason = "no restart fits as well as the planted factors; raise max_iter or restarts";
    } else {
      if (!verdict_.is_polished && has_room_) {
        verdict_.skipped.emplace_back(
            !kernels::is_least_squares(problem_.loss)
                ? fmt::format("polishing: under {} it needs an exact fit",
                              problem_.loss == Loss::kKl ? "kl" : "this loss")
                : "polishing: the best restart did not stand still within the allowance");
      }
      test_solution();
    }
    if (is_worth_a_witness() && !rivals_.empty()) rivals_.conclude(verdict_);
    // What makes the whole inconclusive casts the same doubt on a proof about its parts.
    if (is_obstructed_) result_.proof.reset();
    if (result_.proof && verdict_.uniqueness == Uniqueness::kUnique)
      verdict_.proved_radius = result_.proof->radii.whole;
    result_.allowance = allowance_;
    return std::move(result_);
  }

 private:
  void choose_solution() {
    solution_ = settled_best(tally_, limits_);
    verdict_.is_polished = solution_ != nullptr;
    if (solution_ == nullptr && tally_.best.status == Status::kFailed) {
      throw std::runtime_error("every restart broke down with numbers that are not finite");
    }
    result_.solution = solution_ != nullptr ? solution_->factors : tally_.best_factors;
    result_.best_restart = solution_ != nullptr ? solution_->best_restart : tally_.best;
    const Loss loss = solution_ != nullptr ? Loss::kFrobenius : problem_.loss;
    result_.error = measure_fit(result_.solution, data_, problem_.threads, loss).misfit();
    is_nearly_exact_ =
        result_.error <= kNearlyExact &&
        (result_.error < kNegligibleError || data_.missing_entries || !has_rank(data_, problem_.rank + 1));
    structure_ = structure_of(result_.solution, problem_.unit_l1);
    evidence_.has_collapsed = !rests_on_restarts_ && structure_.numerical_rank < problem_.rank &&
                              result_.error > kSameFit && has_rank(data_, problem_.rank);
  }

  [[nodiscard]] bool has_converged() const {
    return verdict_.is_polished || result_.best_restart.status == Status::kConverged;
  }

  /// A second solution proves nothing if the first is plainly not the best fit.
  [[nodiscard]] bool is_worth_a_witness() const {
    return has_converged() && !evidence_.has_collapsed && result_.error <= tally_.planted_error + kSameFit;
  }

  WitnessSearch& search() {
    if (!search_) search_.emplace(result_.solution, problem_, search_operations_);
    return *search_;
  }

  /// A polish can settle while features or samples of much smaller scale are still unfitted.
  void look_for_lopsidedness() {
    evidence_.has_unfitted_small_lines = result_.error < kNegligibleError && !search().fits_each_line(data_);
  }

  /// Checks a candidate witness against the data itself, and records it as a rival if it passes.
  bool offer(const std::optional<Factors>& factors, const char* source, Index restarts = 0) {
    if (!factors) return false;
    look_for_lopsidedness();
    if (evidence_.has_unfitted_small_lines) return false;
    if (!(std::abs(measure_fit(*factors, data_, problem_.threads).misfit() - result_.error) <= kSameFit))
      return false;
    add_rival(*factors, {Comparison::kTie, match(result_.solution, *factors), 0, {}}, source, restarts);
    return true;
  }

  void add_rival(const Factors& factors, const Comparison& comparison, const char* source, Index restarts) {
    rivals_.add(factors, comparison, source, restarts);
    if (probe_ != nullptr)
      probe_->add_rival(result_.solution, factors, comparison.outcome == Comparison::kTie);
  }

  void count_restarts() {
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

  const Comparison& comparison_with(const Group& group) {
    std::optional<Comparison>& known = comparisons_[&group - tally_.groups.data()];
    if (!known) known = rival_test_.value().compare(group.factors, group.error);
    return *known;
  }

  using Count = Index RestartCounts::*;

  /// Which count a group belongs to, when no polish has compared it with the solution.
  Count count_for(const Group& group) {
    if (group.state == Group::kUnconverged && !(group.is_contender() && rival_test_))
      return &RestartCounts::unconverged;
    if (!rival_test_) {
      if (solution_ == nullptr && group.best_restart.restart == result_.best_restart.restart)
        return &RestartCounts::agreeing;
      return is_clearly_worse(group.error, result_.error) ? &RestartCounts::worse
                                                          : &RestartCounts::unexamined;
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

  void count_class(const Group& group) {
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

  void measure_stability() {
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
    }
    for (Index k = 0; others > 0 && k < problem_.rank; ++k) {
      verdict_.stability.push_back(sums[k] / static_cast<double>(others));
    }
  }

  void test_solution() {
    const Phase phase("proofs");
    verdict_.numerical_rank = structure_.numerical_rank;
    verdict_.is_degenerate = structure_.is_degenerate;
    verdict_.w_is_separable = structure_.is_separable[kW];
    verdict_.h_is_separable = structure_.is_separable[kH];
    // Only a settled solution can have a witness: an unconverged one may yet reach zeros that make it unique.
    const bool seeks_witness =
        verdict_.is_polished && has_room_ && !evidence_.has_collapsed && !rivals_.has_tie();
    if (structure_.numerical_rank < problem_.rank) {
      if (seeks_witness && !offer(search().at_random(), "feasible_direction"))
        offer(search().in_null_space(), "null_space");
    } else {
      // A full-rank fit to data of less rank is forced by the constraints, and is no model of the data.
      evidence_.data_has_rank = result_.error <= kSameFit || has_rank(data_, problem_.rank);
      prove_or_refute(seeks_witness);
    }
    // A polish may never settle on such data, since it can hop between the equal lines.
    if (has_room_ && !evidence_.has_collapsed && has_converged() && !rivals_.has_tie() &&
        result_.error > kSameFit && !data_.missing_entries && !problem_.has_weights &&
        data_.x.sparse() == nullptr) {
      const std::optional<Factors> swapped = search().by_symmetry(data_.x.dense());
      if (verdict_.is_polished) {
        offer(swapped, "symmetry");
      } else if (swapped) {
        offer_unpolished_tie(*swapped, "symmetry");
      }
    }
    if (probe_ != nullptr && !evidence_.theorem && is_worth_a_witness()) offer_furthest();
    if (rivals_.empty()) conclude_without_a_rival();
  }

  void judge_by_restarts() {
    if (dead_components(result_.solution) == problem_.rank) {
      verdict_.reason = "the penalty has made WH zero; lower it";
      return;
    }
    evidence_.uncovered = problem_.scale != kernels::Scale::kFree ? "penalties" : "fixed components";
    // A learnt component can often take in some of a fixed one. Restarts tend to miss that, as they end
    // alike.
    const bool can_shear = problem_.scale == kernels::Scale::kFree && !problem_.has_sparseness();
    for (Index k = problem_.fixed_w; can_shear && k < problem_.rank; ++k) {
      for (const bool adds : {true, false})
        offer_unpolished_tie(sheared(result_.solution, k, adds), "feasible_direction");
    }
    if (rivals_.empty()) conclude_without_a_rival();
  }

  void offer_furthest() {
    const std::optional<Factors> furthest = probe_->furthest_with_one_product(result_.solution);
    if (!furthest) return;
    if (verdict_.is_polished && has_room_)
      return static_cast<void>(offer(search().from_rival(*furthest), "feasible_direction"));
    offer_unpolished_tie(*furthest, "feasible_direction");
  }

  /// An unpolished fit may yet lose a little freedom, so only clearly other components count, as for
  /// restarts.
  void offer_unpolished_tie(const Factors& other, const char* source) {
    const Match pairing = match(result_.solution, other);
    if (std::ranges::min(pairing.lower_cosines) < rival_.cosine) {
      add_rival(other, {Comparison::kTie, pairing, 0, {}}, source, 0);
    } else if (!rests_on_restarts_ ||
               pairing.distance > evidence_.unpolished_freedom.value_or(kSameSolution)) {
      evidence_.unpolished_freedom = pairing.distance;
    }
  }

  /// For a product of full rank.
  void prove_or_refute(bool seeks_witness) {
    const LocalOutcome local = local_test(result_.solution, problem_.unit_l1, structure_);
    verdict_.local_test = local.test;
    ProofSearch proofs(result_.solution, problem_.unit_l1, structure_);
    std::optional<Proof>& proof = result_.proof;
    // Beside a rival, a proof only tells about single vectors, and at a high rank that is not worth its cost.
    const bool seeks_proof =
        evidence_.data_has_rank &&
        (rivals_.empty() || (probe_ != nullptr && problem_.rank <= kMostRankOfSingleVectors));
    if (seeks_proof) proof = proofs.by_structure();
    bool has_witness = !proof && seeks_witness && local.test == LocalTest::kFailed &&
                       offer(search().along(local.direction), "feasible_direction");
    if (!proof && seeks_proof && !has_witness && local.test != LocalTest::kFailed)
      proof = proofs.by_geometry();
    const auto offer_near = [&](const Factors& other, const char* source) {
      has_witness = has_witness || offer(search().near(other), source);
    };
    if (proof) evidence_.theorem = proof->reason;
    for (const Group& group : tally_.groups) {
      if (!proof && seeks_witness && &group != solution_) offer_near(group.factors, "near_restart");
    }
    const bool wants_vectors =
        !proof && seeks_proof && probe_ != nullptr && problem_.rank <= kMostRankOfSingleVectors;
    if (!proof && verdict_.is_polished && has_room_ && (wants_vectors || (seeks_witness && !has_witness))) {
      for (const std::vector<Factors>& of_one_vector : proofs.swaps()) {
        // One swap is enough for the verdict, but each tells of another vector.
        has_witness = has_witness && !wants_vectors;
        for (const Factors& swapped : of_one_vector) offer_near(swapped, "swap");
      }
    }
    if (wants_vectors) proof = proofs.of_single_vectors();
    if (evidence_.theorem) return;
    if (local.test == LocalTest::kNotRun) verdict_.skipped.push_back("the local test: " + local.why_not);
    if (!rivals_.has_tie())
      verdict_.skipped.insert(verdict_.skipped.end(), proofs.skipped().begin(), proofs.skipped().end());
  }

  [[nodiscard]] std::string why_unsettled() const {
    if (!has_rank(data_, problem_.rank))
      return fmt::format("the data's rank is below {}, so the fit does not settle; lower the rank",
                         problem_.rank);
    if (result_.best_restart.status != Status::kConverged)
      return "the best restart has not converged; raise max_iter or restarts";
    return "the fit is nearly exact but does not settle in float64; if features or samples differ much in "
           "scale, rescale them";
  }

  /// Counts planted factors too, and an unconverged restart that was polished into the solution.
  [[nodiscard]] Index starts_at_solution() const {
    const bool has_other = solution_ != nullptr && (solution_->is_known || solution_->restarts == 0);
    const bool has_unpolished_planted =
        planted_ != nullptr && std::ranges::none_of(tally_.groups, &Group::is_known) &&
        std::ranges::min(match(result_.solution, *planted_).lower_cosines) >= rival_.cosine;
    return verdict_.restarts.agreeing + (has_other ? 1 : 0) + (has_unpolished_planted ? 1 : 0);
  }

  void conclude_without_a_rival() {
    const bool is_proved = evidence_.theorem || verdict_.local_test == LocalTest::kPassed;
    // If rows or columns differ greatly in scale, a polish may stop short of the zeros that a proof needs.
    if (!is_proved && verdict_.is_polished && has_room_ && result_.error < kNegligibleError) {
      look_for_lopsidedness();
      evidence_.has_unfitted_small_lines =
          evidence_.has_unfitted_small_lines || line_scales(data_).uneven_side;
    }
    evidence_.rank = problem_.rank;
    evidence_.restarts = tally_.restarts;
    evidence_.starts_at_solution = starts_at_solution();
    evidence_.is_exact = result_.error <= kSameFit;
    evidence_.has_missing = data_.missing_entries ||
                            (problem_.has_weights && std::ranges::min(data_.terms.weights->values()) == 0);
    is_obstructed_ = !conclude(evidence_, verdict_);
  }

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

}  // namespace

Judgement judge(const kernels::ScaledData& data, const kernels::Problem& problem, RestartTally tally,
                double spare_bytes, Unfinished unfinished, RivalThresholds rival, const Factors* planted,
                ComponentProbe* probe) {
  const SerialBlas serial;
  return UniquenessAnalysis(data, problem, std::move(tally), spare_bytes, unfinished, rival, planted, probe)
      .run();
}

}  // namespace snmf
