// What the folder says of single components, against the certificate and the witness.
#include "host/ambiguity/answers.hpp"
#include "host/ambiguity/movement.hpp"
#include "host/io/csv.hpp"
#include "host/jobs/verify/checks.hpp"

namespace snmf {
namespace {

constexpr double kDegreesRounding = 1e-3;

/// The angle beyond which a vector moves.
double threshold_of(const Audit& audit) {
  return audit.claims.summary().value("threshold_degrees", threshold_degrees(false, audit.rival_cosine()));
}

std::vector<CsvRow> rows_by_component(const Audit& audit, const char* file) {
  std::vector<CsvRow> rows;
  read_csv(audit.claims.folder() / file, [&](const CsvRow& row) {
    require_claim(number_in(row, "component") == static_cast<double>(rows.size()),
                  "the components in {} are not numbered in order", file);
    rows.push_back(row);
    return true;
  });
  require_claim(std::ssize(rows) == audit.rank(), "{} does not have a row for each component", file);
  return rows;
}

/// `angle` is from the vector to the nearest of the witness's, in radians.
void check_vector(const Audit& audit, const CsvRow& row, kernels::Side side, Index k, double angle) {
  const std::string column = side == kW ? "w" : "h";
  const std::string vector = fmt::format("{} {}", side == kW ? "W's column" : "H's row", k);
  const std::string answer = row.contains(column) ? row.at(column) : "";
  require_claim(answer == "identified" || answer == "moves" || answer == "open",
                "components.csv has no verdict on {}", vector);
  const bool is_proved = audit.radii && audit.radii->vectors.at(side)[k] < kSameSolution;
  require_claim(answer != "identified" || is_proved,
                "components.csv calls {} identified, but no certificate proves that", vector);
  const double said = number_in(row, column + "_degrees");
  const double degrees = in_degrees(angle);
  require_claim(!(said < degrees - kDegreesRounding),
                "components.csv lets {} turn by {:.3g} degrees, but the witness turns it by {:.3g}", vector,
                said, degrees);
  const double threshold = threshold_of(audit);
  require_claim(answer == "moves" || degrees <= threshold + kDegreesRounding,
                "components.csv calls {} {}, but the witness turns it by {:.3g} degrees", vector, answer,
                degrees);
  // Version 0.2.0 had no one threshold, but no vector could move by less than two solutions differ.
  const bool has_threshold = audit.claims.summary().contains("threshold_degrees");
  const bool agrees = answer == "moves" ? !(said <= (has_threshold ? threshold : in_degrees(kSameSolution)))
                                        : !(has_threshold && said > threshold);
  require_claim(agrees, "components.csv says `{}` of {}, which does not agree with its angle, {:.3g} degrees",
                answer, vector, said);
}

void check_component_table(Audit& audit, const Angles& angles) {
  const std::vector<CsvRow> rows = rows_by_component(audit, "components.csv");
  const std::vector<double> shares =
      component_shares(audit.factors[kW].view(), audit.factors[kH].view().transposed());
  for (Index k = 0; k < audit.rank(); ++k) {
    require_claim(std::abs(number_in(rows[k], "share") - shares[k]) <= 1e-9,
                  "the share of component {} in components.csv should be {:.6g}", k, shares[k]);
    for (const auto side : {kW, kH}) check_vector(audit, rows[k], side, k, angles[side][k]);
  }
  audit.claims.vouch_for_part("components.csv",
                              "what rests on other fits than the witness, such as the angles");
}

/// Other fits than the witness were not saved, so this can only refute.
void check_shared(const Audit& audit, const Angles& angles) {
  const Claims& claims = audit.claims;
  const std::vector<CsvRow> rows =
      claims.has("shared.csv") ? rows_by_component(audit, "shared.csv") : std::vector<CsvRow>{};
  const Json shared = claims.stated("shared_components");
  const Json unshared = claims.stated("unshared_components");
  for (Index k = 0; shared.is_array() && k < audit.rank(); ++k) {
    const bool is_shared = std::count(shared.begin(), shared.end(), k) > 0;
    require_claim(
        is_shared != (std::count(unshared.begin(), unshared.end(), k) > 0) &&
            (rows.empty() || is_shared == (rows[k].contains("shared") && rows[k].at("shared") == "yes")),
        "summary.json and shared.csv do not give one answer on whether component {} is shared", k);
    require_claim(!is_shared || in_degrees(std::max(angles[kW][k], angles[kH][k])) <=
                                    threshold_of(audit) + kDegreesRounding,
                  "component {} is called shared, but the witness lacks it", k);
  }
}

}  // namespace

void audit_components(Audit& audit) {
  const Factors unit = kernels::with_unit_vectors(at_safe_scale(audit.factors));
  const Angles none{std::vector<double>(audit.rank()), std::vector<double>(audit.rank())};
  const Angles angles = audit.witness ? angles_to(unit, at_safe_scale(*audit.witness)) : none;
  const double threshold = threshold_of(audit);
  const auto is_threshold = [&](bool is_exact) {
    return std::abs(threshold - threshold_degrees(is_exact, audit.rival_cosine())) <= kDegreesRounding;
  };
  require_claim(is_threshold(true) || is_threshold(false),
                "threshold_degrees follows from neither same_solution nor rival_cosine");
  if (audit.claims.has("components.csv")) check_component_table(audit, angles);
  check_shared(audit, angles);
}

}  // namespace snmf
