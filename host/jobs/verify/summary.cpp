// What summary.json and config.json say of the factors and of the verdict.
#include "host/core/scan.hpp"
#include "host/core/sparseness.hpp"
#include "host/jobs/verify/checks.hpp"
#include "host/results/verdict_files.hpp"
#include "snmf/project.hpp"

namespace snmf {
namespace {

/// The evidence has been checked, so it only remains to ask whether it is the verdict's.
void confirm_verdict(Audit& audit) {
  Claims& claims = audit.claims;
  const bool is_proved = claims.has(kCertificateName);
  require_claim(!is_proved || !audit.witness, "it has both a proof of uniqueness and a second solution");
  if (audit.witness) claims.confirm("verdict", "not_unique");
  if (is_proved) claims.confirm("verdict", "unique");
  const Json radius = claims.stated("proved_radius");
  if (radius.is_null()) return;
  require_claim(is_proved, "it gives a proved_radius, but has no {}", kCertificateName);
  // The search allows for more rounding than the checker needs, so its radius is the larger.
  const double least = audit.radii.value_or(checker::Radii{}).whole;
  require_claim(radius.get<double>() >= 0.99 * least && radius.get<double>() < kSameSolution,
                "proved_radius is {} in summary.json, but the certificate gives {:.2g}", brief(radius),
                least);
  claims.vouch_for("proved_radius");
}

void confirm_model(Audit& audit) {
  constexpr double kSparsenessRounding = 1e-4;
  Claims& claims = audit.claims;
  const Json& config = claims.config();
  claims.confirm("rows", audit.factors[0].rows());
  claims.confirm("columns", audit.factors[1].rows());
  claims.confirm("rank", audit.rank());
  claims.confirm("fixed", config.value("fixed", Json()));
  claims.confirm("w_hash", hash_of_matrix(audit.factors[0].view()));
  claims.confirm("h_hash", hash_of_matrix(audit.factors[1].view().transposed()));
  claims.confirm("tolerances", verdict_summary({})["tolerances"]);
  require_claim(config.value("rank", audit.rank()) == audit.rank(),
                "the rank in config.json is not that of the factors, {}", audit.rank());
  for (const int side : {0, 1}) {
    const char* const key = side == 0 ? "sparseness_w" : "sparseness_h";
    const Json imposed = config.value(key, Json());
    const Index first = side == 0 ? std::max<Index>(0, config.value("fixed_w", Index{0})) : 0;
    for (Index k = first; !imposed.is_null() && k < audit.rank(); ++k) {
      const double own = sparseness(column_of(audit.factors.at(side), k));
      require_claim(std::abs(own - imposed.get<double>()) <= kSparsenessRounding,
                    "{} is {} in config.json, but component {} has {:.6g}", key, brief(imposed), k, own);
    }
  }
  claims.vouch_for_part("config.json", "the settings other than the rank and the sparseness");
}

/// A proof speaks for the data if the fit is exact and no entry is missing. Otherwise it is of the product.
void confirm_scope_of_proof(Audit& audit, std::optional<double> measured_error) {
  Claims& claims = audit.claims;
  if (claims.config().value("job", Json()) == "certify") return claims.confirm("verdict_scope", "data");
  const Json scope = claims.stated("verdict_scope");
  require_claim(scope == "data" || scope == "fitted_product", "a proof cannot have the verdict_scope {}",
                brief(scope));
  if (claims.config().value("weights", Json()).is_string()) return;
  const double error = measured_error.value_or(claims.summary().value("relative_error", NAN));
  const bool has_missing = claims.summary().value("missing", Index{0}) > 0;
  const bool is_inexact = has_missing || error > kErrorRounding;
  const bool is_exact = !is_inexact && error <= kSameFit / 10 && claims.summary().value("polished", false);
  // Between those two errors, rounding decides.
  if (!is_inexact && !is_exact) return;
  require_claim((scope == "data") == is_exact, "verdict_scope is {} in summary.json, but the fit {}",
                brief(scope), is_exact ? "is exact" : "is inexact, or entries are missing");
  if (measured_error) claims.vouch_for("verdict_scope");
}

}  // namespace

void audit_summary(Audit& audit) {
  Claims& claims = audit.claims;
  confirm_verdict(audit);
  confirm_model(audit);
  std::optional<double> error;
  if (audit.input) {
    const kernels::ScaledData& data = audit.input->data();
    claims.vouch_for("data_hash");
    if (!data.terms.weights) {
      error = audit.input->relative_error(audit.factors);
      claims.confirm_near("relative_error", *error, kErrorRounding);
      claims.confirm("missing", data.missing());
    }
  }
  if (claims.has(kCertificateName)) confirm_scope_of_proof(audit, error);
}

}  // namespace snmf
