#include "host/results/verdict_files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "host/core/names.hpp"
#include "host/io/arrays/npy.hpp"
#include "host/methods/study/finding.hpp"
#include "host/results/component_table.hpp"
#include "host/solve/solution.hpp"

namespace snmf {
namespace {

std::vector<Index> components_where(const Verdict& verdict, bool is_shared) {
  std::vector<Index> numbers;
  for (Index k = 0; k < std::ssize(verdict.components); ++k) {
    if (verdict.components[k].is_shared == is_shared) numbers.push_back(k);
  }
  return numbers;
}

Json counts_json(const RestartCounts& counts) {
  Json json;
  for_each_count(counts, [&](const char* name, Index count) { json[name] = count; });
  return json;
}

std::string listed(const std::vector<Index>& numbers) {
  return numbers.empty()
             ? "none"
             : fmt::format("number{} {}", numbers.size() == 1 ? "" : "s", fmt::join(numbers, ", "));
}

/// The names' beginnings for the witnessed ranges, the proved ones, and those within the noise.
constexpr std::array kRangePrefixes{"", "proved_", "noise_"};
constexpr std::array kRangeEnds{"W_low.npy", "W_high.npy", "H_low.npy", "H_high.npy"};

void add_band_files(const Bands& bands, Files& files) {
  const std::array all{&bands.witnessed, bands.proved ? &*bands.proved : nullptr,
                       bands.within_noise ? &*bands.within_noise : nullptr};
  for (std::size_t kind = 0; kind < all.size(); ++kind) {
    if (all.at(kind) == nullptr) continue;
    const auto& [w_low, w_high, h_low, h_high] = *all.at(kind);
    const std::array ends{&w_low, &w_high, &h_low, &h_high};
    for (std::size_t end = 0; end < ends.size(); ++end)
      files[std::string(kRangePrefixes.at(kind)) + kRangeEnds.at(end)] =
          npy_content(ends.at(end)->shape(), rows_of(*ends.at(end)));
  }
  if (bands.mixings.empty()) return;
  Matrix columns(std::ssize(bands.mixings.front().values()), std::ssize(bands.mixings));
  for (Index i = 0; i < columns.columns(); ++i)
    std::ranges::copy(bands.mixings[i].transposed().values(), columns.column(i));
  files["mixings.npy"] = npy_bytes(columns.transposed());
}

std::string describe_sparseness(const SparsenessTest& test) {
  constexpr const char* kBestParts = "these are the best parts of that sparseness that were found";
  if (test.fits_data) {
    return fmt::format(
        "sparseness: the data allows it, and may allow others as well ({})\n"
        "{}; they are sources only if the sources have it\n",
        test.finding, kBestParts);
  }
  return fmt::format(
      "the data does not have this sparseness: {}\n"
      "{}, and not sources found in the data; the sources need not have the free fit's sparseness either\n",
      test.finding, kBestParts);
}

std::string as_text(const ComponentTable& table) {
  std::vector<std::vector<std::string>> lines{table.header};
  lines.insert(lines.end(), table.rows.begin(), table.rows.end());
  std::vector<std::size_t> widths(table.header.size());
  for (const std::vector<std::string>& cells : lines) {
    for (std::size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  std::string text;
  for (const std::vector<std::string>& cells : lines) {
    for (std::size_t i = 0; i + 1 < cells.size(); ++i) text += fmt::format("{:<{}}  ", cells[i], widths[i]);
    text += cells.back() + "\n";
  }
  for (const std::string& note : table.notes) text += fmt::format("  {}\n", note);
  return text;
}

}  // namespace

std::string shares_csv(const Matrix& w, const Matrix& h) {
  const std::vector<double> shares = component_shares(w.view(), h.view());
  std::string text = "component,share\n";
  for (std::size_t k = 0; k < shares.size(); ++k) text += fmt::format("{},{}\n", k, shares[k]);
  return text;
}

std::array<bool, 2> held_sides(const Json& config) {
  const Json fixed = config.value("fixed", Json());
  const auto is_held = [&](const std::string& side) {
    return fixed == side || fixed == "both" || config.value("sparseness_" + side, Json()).is_number();
  };
  return {is_held("w"), is_held("h")};
}

std::vector<std::string> verdict_names() {
  std::vector<std::string> names{"witness_W.npy",  "witness_H.npy",  "classes.csv",
                                 "stability.csv",  "shared.csv",     "witness.svg",
                                 "components.csv", kCertificateName, kPartialCertificateName,
                                 "mixings.npy",    "bands.svg",      "region.svg"};
  for (const std::string prefix : kRangePrefixes) {
    for (const char* end : kRangeEnds) names.push_back(prefix + end);
  }
  return names;
}

Files verdict_files(const Verdict& verdict) {
  Files files;
  if (verdict.witness) {
    files["witness_W.npy"] = npy_bytes(verdict.witness->w);
    files["witness_H.npy"] = npy_bytes(verdict.witness->h);
  }
  if (!verdict.classes.empty()) {
    std::string text = "class,kind,restarts,relative_error,distance\n";
    for (std::size_t i = 0; i < verdict.classes.size(); ++i) {
      const SolutionClass& each = verdict.classes[i];
      text += fmt::format("{},{},{},{},{}\n", i, name_of(each.kind), each.restarts, each.relative_error,
                          each.distance);
    }
    files["classes.csv"] = text;
  }
  if (!verdict.stability.empty()) {
    std::string text = "component,stability\n";
    for (std::size_t k = 0; k < verdict.stability.size(); ++k)
      text += fmt::format("{},{}\n", k, verdict.stability[k]);
    files["stability.csv"] = text;
  }
  if (!verdict.components.empty()) {
    std::string text = "component,shared,lowest_cosine,rivals_with_it\n";
    for (std::size_t k = 0; k < verdict.components.size(); ++k) {
      const ComponentSupport& each = verdict.components[k];
      text += fmt::format("{},{},{},{}\n", k, each.is_shared ? "yes" : "no", each.lowest_cosine,
                          each.rivals_with_it);
    }
    files["shared.csv"] = text;
  }
  if (!verdict.certificate.empty())
    files[verdict.uniqueness == Uniqueness::kUnique ? kCertificateName : kPartialCertificateName] =
        verdict.certificate;
  if (!verdict.by_component.empty()) files["components.csv"] = components_csv(verdict.by_component);
  if (verdict.bands) add_band_files(*verdict.bands, files);
  return files;
}

Json sparseness_summary(const std::optional<SparsenessTest>& test) {
  Json summary{{"sparseness_cost", nullptr}, {"sparseness_fits_data", nullptr}};
  if (!test) return summary;
  summary["sparseness_fits_data"] = test->fits_data;
  Json details{{"finding", test->finding}, {"iterations", test->iterations}};
  if (test->cost) {
    summary["sparseness_cost"] = *test->cost;
    details["allowed_cost"] = test->allowed_cost;
  }
  for (const auto& [key, range] : {std::pair("free_w", test->free_w), std::pair("free_h", test->free_h)}) {
    if (range) details[key] = {{"least", range->least}, {"mean", range->mean}, {"most", range->most}};
  }
  summary["sparseness_test"] = details;
  return summary;
}

Json verdict_summary(const Verdict& verdict) {
  Json summary{{"verdict", name_of(verdict.uniqueness)},
               {"verdict_scope", name_of(verdict.scope)},
               {"reason", verdict.reason}};
  summary.update(sparseness_summary(verdict.sparseness));
  if (!verdict.by_component.empty()) summary["threshold_degrees"] = verdict.threshold_degrees;
  if (verdict.witness) {
    summary["witness"] = {{"source", verdict.witness->source},
                          {"relative_error", verdict.witness->relative_error},
                          {"distance", verdict.witness->distance}};
    if (verdict.witness->t) summary["witness"]["t"] = *verdict.witness->t;
  }
  if (!verdict.components.empty()) {
    summary["shared_components"] = components_where(verdict, true);
    summary["unshared_components"] = components_where(verdict, false);
  }
  if (verdict.proved_radius) summary["proved_radius"] = *verdict.proved_radius;
  if (verdict.noise_loss_share) summary["noise_loss_share"] = *verdict.noise_loss_share;
  if (const std::optional<Bands>& bands = verdict.bands)
    summary["band_facts"] = {
        {"slack", bands->slack}, {"proved", bands->proved.has_value()}, {"separated", bands->are_separated}};
  summary["polished"] = verdict.is_polished;
  if (verdict.numerical_rank) {
    summary["tests"] = {{"numerical_rank", *verdict.numerical_rank},
                        {"degenerate", verdict.is_degenerate},
                        {"w_separable", verdict.w_is_separable},
                        {"h_separable", verdict.h_is_separable},
                        {"local_test", name_of(verdict.local_test)}};
  }
  summary["restart_counts"] = counts_json(verdict.restarts);
  summary["skipped"] = verdict.skipped;
  summary["tolerances"] = {{"same_solution", kSameSolution},
                           {"same_fit", kSameFit},
                           {"same_product", kSameProduct},
                           {"zero_entry", kZeroEntry},
                           {"rank", kRankTolerance}};
  return summary;
}

std::string describe(const Verdict& verdict) {
  constexpr std::size_t kMostRows = 16;
  std::string text = verdict.sparseness ? describe_sparseness(*verdict.sparseness) : "";
  text += fmt::format("verdict: {} ({})\n", name_of(verdict.uniqueness), verdict.reason);
  std::vector<std::string> counts;
  for_each_count(verdict.restarts, [&](const char* name, Index count) {
    if (count != 0) counts.push_back(fmt::format("{} {}", count, name));
  });
  if (!counts.empty()) text += fmt::format("restarts: {}\n", fmt::join(counts, ", "));
  if (!verdict.by_component.empty()) text += as_text(component_table(verdict, kMostRows));
  if (!verdict.components.empty()) {
    text += fmt::format("components that are in every such fit that was found: {}\n",
                        listed(components_where(verdict, true)));
  }
  if (verdict.bands) {
    text += fmt::format("bands: witnessed{}{}\n", verdict.bands->proved ? " and proved" : "",
                        verdict.bands->are_separated ? ""
                                                     : "; components may mix, so they cover only the "
                                                       "solutions whose rows of H stay nearest to their own");
  }
  for (const std::string& what : verdict.skipped) text += fmt::format("skipped {}\n", what);
  return text;
}

}  // namespace snmf
