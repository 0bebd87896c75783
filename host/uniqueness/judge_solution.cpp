// Seeks a proof that the solution is unique, or a second solution that no restart reached.
#include <algorithm>

#include "host/core/trace.hpp"
#include "host/solve/recheck.hpp"
#include "host/uniqueness/analysis.hpp"
#include "host/uniqueness/local_test.hpp"
#include "host/uniqueness/mixing.hpp"
#include "host/uniqueness/symmetry.hpp"

namespace snmf {

void UniquenessAnalysis::test_solution() {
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
  offer_symmetric_images();
  if (probe_ != nullptr && !evidence_.theorem && is_worth_a_witness()) offer_furthest();
  if (rivals_.empty()) conclude_without_a_rival();
}

void UniquenessAnalysis::prove_or_refute(bool seeks_witness) {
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
  if (!proof && seeks_proof && !has_witness && local.test != LocalTest::kFailed) proof = proofs.by_geometry();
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

void UniquenessAnalysis::judge_by_restarts() {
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
  offer_symmetric_images();
  if (rivals_.empty()) conclude_without_a_rival();
}

void UniquenessAnalysis::offer_symmetric_images() {
  constexpr double kOperationsPerVisit = 200;
  // One image settles the verdict, but each may tell of another vector.
  int images_left = probe_ != nullptr ? 16 : 4;
  const auto wants_more = [&] { return probe_ != nullptr || !rivals_.has_tie(); };
  // Any image of an exact fit has the same product, which a theorem covers.
  const bool is_covered =
      evidence_.theorem && result_.error <= kSameFit && !data_.missing_entries && !problem_.has_weights;
  if (is_covered || !is_worth_a_witness() || !wants_more()) return;
  const bool is_settled = verdict_.is_polished && has_room_;
  const auto offer_image = [&](const Factors& image) {
    if (is_settled) {
      offer(search().from_rival(image), "symmetry");
    } else if (rival_test_) {
      const Comparison comparison = rival_test_->compare(image, result_.error);
      if (comparison.outcome == Comparison::kTie) add_rival(image, comparison, "symmetry", 0);
    }
    return --images_left > 0 && wants_more();
  };
  const SymmetrySearch limits{
      .least_distance = is_settled ? kSameSolution : std::sqrt(2 * (1 - rival_.cosine)),
      .may_transpose =
          problem_.fixed_w == 0 && problem_.scale != kernels::Scale::kUnitW &&
          problem_.scale != kernels::Scale::kUnitH && problem_.shape.rows == problem_.shape.columns &&
          is_feasible({result_.solution[kH], result_.solution[kW]}, problem_.unit_l1, kFloat32Rounding),
      .visits = allowance_ / kOperationsPerVisit};
  if (!for_each_symmetric_image(result_.solution, data_, limits, offer_image) && !rivals_.has_tie())
    verdict_.skipped.emplace_back("some of the data's symmetries: there are too many to try");
}

void UniquenessAnalysis::offer_furthest() {
  const std::optional<Factors> furthest = probe_->furthest_with_one_product(result_.solution);
  if (!furthest) return;
  if (verdict_.is_polished && has_room_)
    return static_cast<void>(offer(search().from_rival(*furthest), "feasible_direction"));
  offer_unpolished_tie(*furthest, "feasible_direction");
}

bool UniquenessAnalysis::offer(const std::optional<Factors>& factors, const char* source, Index restarts) {
  if (!factors) return false;
  look_for_lopsidedness();
  if (evidence_.has_unfitted_small_lines) return false;
  if (!(std::abs(measure_fit(*factors, data_, problem_.threads).misfit() - result_.error) <= kSameFit))
    return false;
  add_rival(*factors, {Comparison::kTie, match(result_.solution, *factors), 0, {}}, source, restarts);
  return true;
}

void UniquenessAnalysis::offer_unpolished_tie(const Factors& other, const char* source) {
  const Match pairing = match(result_.solution, other);
  if (std::ranges::min(pairing.lower_cosines) < rival_.cosine) {
    add_rival(other, {Comparison::kTie, pairing, 0, {}}, source, 0);
  } else if (!rests_on_restarts_ || pairing.distance > evidence_.unpolished_freedom.value_or(kSameSolution)) {
    evidence_.unpolished_freedom = pairing.distance;
  }
}

void UniquenessAnalysis::add_rival(const Factors& factors, const Comparison& comparison, const char* source,
                                   Index restarts) {
  rivals_.add(factors, comparison, source, restarts);
  if (probe_ != nullptr)
    probe_->add_rival(result_.solution, factors, comparison.outcome == Comparison::kTie, restarts);
}

WitnessSearch& UniquenessAnalysis::search() {
  if (!search_) search_.emplace(result_.solution, problem_, search_operations_);
  return *search_;
}

void UniquenessAnalysis::look_for_lopsidedness() {
  evidence_.has_unfitted_small_lines = result_.error < kNegligibleError && !search().fits_each_line(data_);
}

}  // namespace snmf
