#include "host/uniqueness/judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "host/core/blas.hpp"
#include "host/core/method.hpp"
#include "host/solve/line_scales.hpp"
#include "host/solve/recheck.hpp"
#include "host/uniqueness/analysis.hpp"

namespace snmf {
namespace {

constexpr Index kMostJudgedRank = 512;
/// Bounds on the budgets for polishing and for the witness search. Each is half of what the restarts cost.
constexpr double kLeastOperations = 2e10;
constexpr double kMostOperations = 2e11;
/// Below this error, an unpolished fit may still be converging to an exact one.
constexpr double kNearlyExact = 1e-4;

}  // namespace

UniquenessAnalysis::UniquenessAnalysis(const kernels::ScaledData& data, const kernels::Problem& problem,
                                       RestartTally tally, double spare_bytes, Unfinished unfinished,
                                       RivalThresholds rival, const Factors* planted, ComponentProbe* probe)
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

Judgement UniquenessAnalysis::run() && {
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

void UniquenessAnalysis::choose_solution() {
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

bool UniquenessAnalysis::has_converged() const {
  return verdict_.is_polished || result_.best_restart.status == Status::kConverged;
}

bool UniquenessAnalysis::is_worth_a_witness() const {
  return has_converged() && !evidence_.has_collapsed && result_.error <= tally_.planted_error + kSameFit;
}

std::string UniquenessAnalysis::why_unsettled() const {
  if (!has_rank(data_, problem_.rank))
    return fmt::format("the data's rank is below {}, so the fit does not settle; lower the rank",
                       problem_.rank);
  if (result_.best_restart.status != Status::kConverged)
    return "the best restart has not converged; raise max_iter or restarts";
  return "the fit is nearly exact but does not settle in float64; if features or samples differ much in "
         "scale, rescale them";
}

Index UniquenessAnalysis::starts_at_solution() const {
  const bool has_other = solution_ != nullptr && (solution_->is_known || solution_->restarts == 0);
  const bool has_unpolished_planted =
      planted_ != nullptr && std::ranges::none_of(tally_.groups, &Group::is_known) &&
      std::ranges::min(match(result_.solution, *planted_).lower_cosines) >= rival_.cosine;
  return verdict_.restarts.agreeing + (has_other ? 1 : 0) + (has_unpolished_planted ? 1 : 0);
}

void UniquenessAnalysis::conclude_without_a_rival() {
  const bool is_proved = evidence_.theorem || verdict_.local_test == LocalTest::kPassed;
  // If rows or columns differ greatly in scale, a polish may stop short of the zeros that a proof needs.
  if (!is_proved && verdict_.is_polished && has_room_ && result_.error < kNegligibleError) {
    look_for_lopsidedness();
    evidence_.has_unfitted_small_lines = evidence_.has_unfitted_small_lines || line_scales(data_).uneven_side;
  }
  evidence_.has_near_witness = !evidence_.theorem && search_ && search_->has_near_witness();
  evidence_.rank = problem_.rank;
  evidence_.restarts = tally_.restarts;
  evidence_.starts_at_solution = starts_at_solution();
  evidence_.is_exact = result_.error <= kSameFit;
  evidence_.has_missing =
      data_.missing_entries || (problem_.has_weights && std::ranges::min(data_.terms.weights->values()) == 0);
  is_obstructed_ = !conclude(evidence_, verdict_);
}

Judgement judge(const kernels::ScaledData& data, const kernels::Problem& problem, RestartTally tally,
                double spare_bytes, Unfinished unfinished, RivalThresholds rival, const Factors* planted,
                ComponentProbe* probe) {
  const SerialBlas serial;
  return UniquenessAnalysis(data, problem, std::move(tally), spare_bytes, unfinished, rival, planted, probe)
      .run();
}

}  // namespace snmf
