#include "snmf/verify.hpp"

#include <fmt/ranges.h>

#include "host/core/sparseness.hpp"
#include "host/core/spelling.hpp"
#include "host/jobs/verify/checks.hpp"
#include "host/results/verdict_files.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

checker::Radii radii_proved_by(const checker::Sides& factors, const std::string& text, checker::Held held) {
  return checker::check(factors, checker::from_text(text, factors[0].columns()), held);
}

double radius_of_whole(const checker::Radii& radii) {
  require_claim(radii.whole < kSameSolution, "it proves only a radius of {:.2g}", radii.whole);
  return radii.whole;
}

const checker::Radii& audit_certificate(Audit& audit, const char* file) {
  audit.claims.vouch_for(file);
  return audit.radii.emplace(
      radii_proved_by(audit.factors, read_file(audit.claims.folder() / file), audit.held));
}

std::string describe_vectors_proved(const Audit& audit, const checker::Radii& radii) {
  std::array<std::vector<Index>, 2> proved;
  for (const int side : {0, 1}) {
    for (Index k = 0; k < audit.rank(); ++k) {
      if (radii.vectors.at(side)[k] < kSameSolution) proved.at(side).push_back(k);
    }
  }
  require_claim(!proved[0].empty() || !proved[1].empty(), "it proves no vector");
  return fmt::format(
      "the partial certificate holds: every non-negative factorization of WH{} has W's columns [{}] and H's "
      "rows "
      "[{}]\n",
      audit.constraint(), fmt::join(proved[0], ", "), fmt::join(proved[1], ", "));
}

void require_evidence(const Claims& claims) {
  const std::filesystem::path& folder = claims.folder();
  const Json verdict = claims.stated("verdict");
  const bool has_certificate = claims.has(kCertificateName);
  const bool has_witness = claims.has("witness_W.npy");
  if (verdict == "unique" && !has_certificate)
    refuse_file(folder, "has no certificate.json for its verdict; run its job again to get one");
  if (verdict == "not_unique" && !has_witness) refuse_file(folder, "has no witness_W.npy for its verdict");
  if (claims.config().value("job", Json()) == "study")
    refuse_file(folder, "is a study's; take one instance out with snmf instance, and verify that");
  if (!has_certificate && !has_witness && !claims.has(kPartialCertificateName))
    refuse_file(folder, fmt::format("has no certificate or witness to check (its verdict is {})",
                                    verdict.is_string() ? brief(verdict) : "absent"));
}

/// Most evidence needs no data, so only an input that the caller names has to be readable.
void find_input(Audit& audit, const std::filesystem::path& given) {
  if (!FittedInput::is_known_to(audit.claims)) return;
  try {
    audit.input = std::make_unique<FittedInput>(audit.claims, given);
  } catch (const InputError& error) {
    if (!given.empty()) throw;
    audit.why_no_input = error.what();
  }
}

/// The verdict's tables rest partly on fits that were not saved. Only their hashes can show an edit there.
void require_unedited_tables(const Claims& claims) {
  const std::vector<std::string> names = verdict_names();
  for (const std::string& file : claims.edited_files()) {
    require_claim(std::ranges::count(names, file) == 0 || file.ends_with(".svg") || claims.vouches_for(file),
                  "{} has been edited since snmf wrote it; run its job again with {}", file,
                  setting_on("overwrite"));
  }
}

template <class F>
void holding(const char* what, F check) {
  try {
    check();
  } catch (const checker::Refusal& refusal) {
    throw InputError(fmt::format("{} does not hold: {}", what, refusal.what()));
  }
}

Verification audit_folder(const std::filesystem::path& folder, const std::filesystem::path& input) {
  Audit audit{Claims(folder)};
  Claims& claims = audit.claims;
  require_evidence(claims);
  audit.factors = claims.sides("");
  audit.held = held_sides(claims.config());
  claims.vouch_for("W.npy");
  claims.vouch_for("H.npy");
  find_input(audit, input);
  Verification result;
  if (claims.has(kPartialCertificateName)) {
    holding(kPartialCertificateName, [&] {
      result.text += describe_vectors_proved(audit, audit_certificate(audit, kPartialCertificateName));
    });
  }
  if (claims.has(kCertificateName)) {
    holding(kCertificateName, [&] {
      const double radius = radius_of_whole(audit_certificate(audit, kCertificateName));
      result.radius = radius;
      result.text += fmt::format(
          "the certificate holds: every non-negative factorization of WH{} is within a radius of {:.2g} of W "
          "and H\n",
          audit.constraint(), radius * 1.05);
    });
  }
  if (claims.has("witness_W.npy")) holding("the witness", [&] { result.text += audit_witness(audit); });
  holding("the folder", [&] {
    audit_summary(audit);
    audit_components(audit);
    audit_bands(audit);
    require_unedited_tables(claims);
  });
  result.text += claims.account();
  if (!audit.why_no_input.empty())
    result.text += fmt::format("cannot check the fit: {}\n", audit.why_no_input);
  return result;
}

}  // namespace

std::string Audit::constraint() const {
  if (!held[0] && !held[1]) return "";
  return fmt::format(" that keeps the sparseness of {}",
                     held[0] ? (held[1] ? "both factors" : "W's columns") : "H's rows");
}

checker::Sides at_safe_scale(checker::Sides sides) {
  for (Matrix& vectors : sides) {
    for (Index k = 0; k < vectors.columns(); ++k)
      scale(column_of(vectors, k), 1, -scaled_norm(column_of(vectors, k)).exponent);
  }
  return sides;
}

Verification verify(const std::filesystem::path& folder, const std::filesystem::path& input) {
  try {
    return audit_folder(folder, input);
  } catch (const Json::exception& error) {
    refuse_file(folder, fmt::format("has a summary or a config that snmf did not write ({})", error.what()));
  }
}

double verify_certificate(const MatrixView& w, const MatrixView& h, std::string_view certificate,
                          bool fixed_w, bool fixed_h) {
  try {
    return radius_of_whole(
        radii_proved_by({Matrix(w), Matrix(h.transposed())}, std::string(certificate), {fixed_w, fixed_h}));
  } catch (const checker::Refusal& refusal) {
    throw InputError(fmt::format("the certificate does not hold: {}", refusal.what()));
  }
}

}  // namespace snmf
