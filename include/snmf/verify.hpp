// Checks the evidence behind a verdict, by code that has nothing in common with the search for it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "snmf/matrix.hpp"

namespace snmf {

struct Verification {
  /// For a proof of uniqueness: no factorization of WH is further than this from W and H.
  std::optional<double> radius;
  /// What was shown, and which of the folder's claims could not be checked, in whole lines.
  std::string text;
};

/// Checks a result folder's certificate or witness, and its other claims against those. Throws InputError if
/// one does not hold, or there is no such evidence. A witness with another product needs the job's input,
/// from `input` if it has moved.
SNMF_API Verification verify(const std::filesystem::path& folder, const std::filesystem::path& input = {});

/// The radius that Verdict::certificate proves for these factors, if a second solution must keep the
/// sparseness of those that are fixed. Throws InputError if it does not prove them unique.
SNMF_API double verify_certificate(const MatrixView& w, const MatrixView& h, std::string_view certificate,
                                   bool fixed_w, bool fixed_h);

}  // namespace snmf
