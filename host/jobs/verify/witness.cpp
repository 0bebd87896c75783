// Whether the witness is a second solution, of the kind that the summary says.
#include <cfloat>

#include "host/checker/second_solution.hpp"
#include "host/jobs/verify/checks.hpp"
#include "host/solve/line_scales.hpp"
#include "host/solve/solution.hpp"
#include "host/uniqueness/measured.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

struct WitnessFit {
  /// Whether it ties, and is not only within the noise.
  bool is_tie;
  std::string description;
};

/// How the witness's loss on the data compares with the solution's.
WitnessFit fit_on_input(Audit& audit, const checker::Sides& witness) {
  Claims& claims = audit.claims;
  require_claim(FittedInput::is_known_to(claims), "its product differs");
  if (!audit.input)
    throw InputError("the witness has another product, so checking it needs the data: " + audit.why_no_input);
  const std::vector<double> ours = audit.input->losses_by_sample(audit.factors);
  const std::vector<double> theirs = audit.input->losses_by_sample(witness);
  const double misfit = std::sqrt(std::reduce(ours.begin(), ours.end()));
  const double other = std::sqrt(std::reduce(theirs.begin(), theirs.end()));
  const double tie = std::max(kSameFit, claims.summary().value("polished", true) ? 0 : FLT_EPSILON * misfit);
  // Far outliers can hide a difference that a fit which says within_noise has seen.
  const double in_noise =
      claims.stated("verdict_scope") == "within_noise" ? audit.input->share_in_noise(audit.factors) : 1;
  if (std::abs(other - misfit) <= tie * in_noise) return {true, "fits the input equally well"};
  if (std::max(misfit, other) <= line_scales(audit.input->data()).exact_misfit())
    return {false, "is exact too, as far as float32 can tell"};
  const RivalThresholds usual;
  const double extra = std::pow(other / misfit, 2) - 1;
  const double t = ours.size() > 1 ? measured_difference(theirs, ours).in_errors() : HUGE_VAL;
  require_claim(extra <= claims.config().value("rival_loss", usual.loss) &&
                    t < claims.config().value("rival_t", usual.t),
                "its loss on the input differs by {:.2g}%", 100 * extra);
  claims.confirm_near("witness.t", t, 1e-3);
  return {false, fmt::format("its loss on the input is {:.2g}% higher, which is {:.1f} standard errors",
                             100 * extra, t)};
}

/// A folder without a config does not say which sparseness is held, so this finds which the witness keeps.
checker::Held sides_kept(const Audit& audit, const checker::Sides& witness, double rounding) {
  const auto keeps = [&](checker::Held held) {
    try {
      checker::check_witness(audit.factors, witness, held, kSameSolution, rounding);
      return true;
    } catch (const checker::Refusal&) {
      return false;
    }
  };
  return {keeps({true, false}), keeps({false, true})};
}

/// Between the components in the order saved, which can tie with their best pairing.
double distance_as_saved(const Factors& solution, const Factors& witness) {
  const Factors ours = kernels::with_unit_vectors(solution);
  const Factors theirs = kernels::with_unit_vectors(witness);
  double least = 1;
  for (const auto side : {kW, kH}) {
    const Matrix cosines = cosines_between(ours[side], theirs[side]);
    for (Index k = 0; k < cosines.rows(); ++k) least = std::min(least, cosines(k, k));
  }
  return std::sqrt(2 * (1 - least));
}

}  // namespace

std::string audit_witness(Audit& audit) {
  constexpr double kCosineRounding = 1e-9;
  constexpr double kDistanceRounding = 1e-6;
  Claims& claims = audit.claims;
  const checker::Sides& witness = audit.witness.emplace(claims.sides("witness_"));
  const bool is_said_exact =
      claims.summary().value("polished", true) && claims.stated("verdict_scope") != "within_noise";
  const double rounding = is_said_exact ? 1e-10 : 1e-4;
  checker::check_witness(audit.factors, witness, audit.held, kSameSolution, rounding);
  if (claims.summary().empty()) audit.held = sides_kept(audit, witness, rounding);
  const Index fixed = std::clamp<Index>(claims.config().value("fixed_w", Index{0}), 0, audit.rank());
  require_claim(std::equal(audit.factors[0].data(), audit.factors[0].column(fixed), witness[0].data()),
                "it changes a fixed column of W");

  const bool has_same_product = !claims.summary().contains("penalty") &&
                                checker::have_one_product(audit.factors, witness, kSameProduct);
  const WitnessFit fit =
      has_same_product ? WitnessFit{true, "has the same product"} : fit_on_input(audit, witness);
  // Any solution can be nudged a little at no cost that noise would not cover.
  const Factors ours = at_safe_scale(audit.factors);
  const Factors theirs = at_safe_scale(witness);
  const Match pairing = match(ours, theirs);
  const double cosine = std::ranges::min(pairing.lower_cosines);
  require_claim(
      (is_said_exact && fit.is_tie) || cosine < audit.rival_cosine() + kCosineRounding,
      "it is no rival: it is not exact, and all its components have a cosine of {:.6g} or more with "
      "the solution's",
      cosine);

  claims.confirm("verdict_scope", fit.is_tie ? "data" : "within_noise");
  const double said = claims.summary().value(Json::json_pointer("/witness/distance"), pairing.distance);
  const bool is_as_saved = std::abs(said - distance_as_saved(ours, theirs)) <= kDistanceRounding;
  claims.confirm_near("witness.distance", is_as_saved ? said : pairing.distance, kDistanceRounding);
  if (audit.input && !audit.input->data().terms.weights)
    claims.confirm_near("witness.relative_error", audit.input->relative_error(witness), kErrorRounding);
  claims.vouch_for("witness_W.npy");
  claims.vouch_for("witness_H.npy");
  return fmt::format("the witness holds: it is another non-negative solution{}, and {}\n", audit.constraint(),
                     fit.description);
}

}  // namespace snmf
