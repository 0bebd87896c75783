// The checks of `snmf verify`. Each throws checker::Refusal if a claim is false, and vouches for those that
// hold.
#pragma once

#include "host/jobs/verify/fitted_input.hpp"

namespace snmf {

/// What the checks share. Each may rely on what those before it have added.
struct Audit {
  Claims claims;
  /// W.npy and H.npy.
  checker::Sides factors = {};
  checker::Held held = {};
  /// Null if the job had no input, or `why_no_input` says what is wrong with it.
  std::unique_ptr<const FittedInput> input = nullptr;
  std::string why_no_input = {};
  /// What a certificate has proved.
  std::optional<checker::Radii> radii = std::nullopt;
  std::optional<checker::Sides> witness = std::nullopt;

  [[nodiscard]] Index rank() const { return factors[0].columns(); }
  [[nodiscard]] double rival_cosine() const {
    return claims.config().value("rival_cosine", RivalThresholds().cosine);
  }
  /// Such as " that keeps the sparseness of H's rows".
  [[nodiscard]] std::string constraint() const;
};

/// A relative error that is recomputed from the saved factors agrees to this, even for sparse data.
inline constexpr double kErrorRounding = 2e-7;

/// With each vector scaled by a power of two, so that its norm neither overflows nor underflows.
checker::Sides at_safe_scale(checker::Sides sides);

/// Returns a line on what the witness shows.
std::string audit_witness(Audit& audit);
/// The summary and the config, against the factors, the evidence and the input.
void audit_summary(Audit& audit);
/// components.csv, and the lists of shared components.
void audit_components(Audit& audit);
void audit_bands(Audit& audit);

}  // namespace snmf
