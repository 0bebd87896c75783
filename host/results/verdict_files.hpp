// A verdict as files and as text.
#pragma once

#include "host/results/output_folder.hpp"
#include "snmf/verdict.hpp"

namespace snmf {

inline constexpr const char* kCertificateName = "certificate.json";
/// Of some vectors, under any verdict but `unique`.
inline constexpr const char* kPartialCertificateName = "partial_certificate.json";

/// For W and for H, whether a second solution must keep its sparseness.
std::array<bool, 2> held_sides(const Json& config);

/// Every name that `verdict_files` may use.
std::vector<std::string> verdict_names();

/// components.csv for a fit that has no verdict.
std::string shares_csv(const Matrix& w, const Matrix& h);
Files verdict_files(const Verdict& verdict);

/// The fields in summary.json on the imposed sparseness, which every fit has.
Json sparseness_summary(const std::optional<SparsenessTest>& test);

/// The verdict's fields in summary.json.
Json verdict_summary(const Verdict& verdict);

/// A few lines for standard output.
std::string describe(const Verdict& verdict);

}  // namespace snmf
