#include "host/uniqueness/conclusion.hpp"

#include <fmt/format.h>

namespace snmf {
namespace {

std::string why_no_proof(const Evidence& evidence, const Verdict& verdict) {
  if (evidence.uncovered)
    return fmt::format("no theorem covers {}, so this rests on restarts", *evidence.uncovered);
  if (verdict.numerical_rank < evidence.rank) {
    return fmt::format("WH has rank {} of {}{}", verdict.numerical_rank.value_or(0), evidence.rank,
                       verdict.is_degenerate ? ", and H is degenerate" : "");
  }
  if (!evidence.data_has_rank) return fmt::format("the data's rank is below {}", evidence.rank);
  return verdict.local_test == LocalTest::kFailed ? "the local test fails" : "the local test was skipped";
}

/// Whether a proof about WH is also one about X. With missing entries, other products may fit the known ones.
bool speaks_for_the_data(const Evidence& evidence) { return evidence.is_exact && !evidence.has_missing; }

/// Why no claim can be made whatever the tests say, and what to do about it.
std::optional<std::string> obstacle(const Evidence& evidence, const Verdict& verdict) {
  if (evidence.has_collapsed)
    return why_no_proof(evidence, verdict) + ", though the data has more; raise restarts, or lower the rank";
  if (evidence.has_unfitted_small_lines && evidence.restarts == 0)
    return "some features or samples are too small beside the rest to be told from rounding";
  if (evidence.has_unfitted_small_lines)
    return "some features or samples are too small beside the rest to be fitted; rescale them";
  if (evidence.has_near_witness)
    return "the held vectors are so nearly dependent that rounding decides whether a mixture is as sparse";
  if (evidence.is_undecided) {
    return "a restart with other components fits nearly as well, and there are too few samples to tell the "
           "two apart; add samples, or lower the rank";
  }
  if (!speaks_for_the_data(evidence) && evidence.starts_at_solution < 2) {
    return fmt::format(
        "only one start has reached this fit, so a better one may exist; raise restarts above {}",
        evidence.restarts);
  }
  return std::nullopt;
}

}  // namespace

bool conclude(const Evidence& evidence, Verdict& verdict) {
  const auto say = [&](Uniqueness uniqueness, std::string reason) {
    verdict.uniqueness = uniqueness;
    verdict.reason = std::move(reason);
    return true;
  };
  if (const auto reason = obstacle(evidence, verdict)) return !say(Uniqueness::kInconclusive, *reason);
  const RestartCounts& counts = verdict.restarts;
  if (evidence.theorem || (evidence.data_has_rank && verdict.local_test == LocalTest::kPassed)) {
    verdict.scope = speaks_for_the_data(evidence) ? Scope::kData : Scope::kFittedProduct;
    const std::string caveat =
        verdict.scope == Scope::kData
            ? ""
            : fmt::format("; {}, so the proof concerns the product WH, not the data",
                          evidence.has_missing ? "entries are missing" : "the fit is inexact");
    if (evidence.theorem) return say(Uniqueness::kUnique, *evidence.theorem + caveat);
    const std::string among =
        fmt::format(" in {} restarts, of which {} agree", counts.agreeing + counts.worse, counts.agreeing);
    return say(Uniqueness::kLocallyUnique, "the local test passes, and no rival was found" +
                                               (evidence.restarts > 0 ? among : "") + caveat);
  }
  if (counts.agreeing > 1 && counts.unexamined == 0 && evidence.unpolished_freedom) {
    return say(
        Uniqueness::kNoAlternativeFound,
        fmt::format("no proof{}; {} of {} restarts agree, and none with clearly other components is as good, "
                    "but this product has other factors at a distance of {:.2g}",
                    evidence.uncovered ? ", as " + why_no_proof(evidence, verdict) : "", counts.agreeing,
                    evidence.restarts, *evidence.unpolished_freedom));
  }
  if (counts.agreeing > 1 && counts.unexamined == 0) {
    return say(
        Uniqueness::kNoAlternativeFound,
        fmt::format("no proof, as {}; but {} of {} restarts agree, and no other restart fits as well{}",
                    why_no_proof(evidence, verdict), counts.agreeing, evidence.restarts,
                    evidence.uncovered
                        ? fmt::format("; that may be due to the {}, and not to the data", *evidence.uncovered)
                        : ""));
  }
  return say(
      Uniqueness::kInconclusive,
      fmt::format("no proof, as {}; no second solution was confirmed{}", why_no_proof(evidence, verdict),
                  evidence.restarts == 0 ? ""
                                         : fmt::format(", and {} of {} restarts are known to agree",
                                                       counts.agreeing, evidence.restarts)));
}

void qualify_reason(Verdict& verdict) {
  if (verdict.rejects_sparseness())
    verdict.reason = "the data does not have this sparseness; among the fits that have it, " + verdict.reason;
  Index moving = 0;
  for (const ComponentVerdict& component : verdict.by_component) {
    for (const VectorVerdict& vector : {component.w, component.h})
      moving += vector.identity == Identity::kMoves ? 1 : 0;
  }
  if (moving > 0 && !verdict.witness) {
    verdict.reason +=
        fmt::format("; in other fits that the data cannot rule out, {} of the {} vectors move{}", moving,
                    2 * verdict.by_component.size(), moving == 1 ? "s" : "");
  }
}

}  // namespace snmf
