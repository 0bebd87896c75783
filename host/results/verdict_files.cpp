#include "host/results/verdict_files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "host/core/names.hpp"
#include "host/io/arrays/npy.hpp"
#include "host/methods/study/finding.hpp"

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

}  // namespace

std::vector<std::string> verdict_names() {
  return {"witness_W.npy", "witness_H.npy", "classes.csv", "stability.csv", "shared.csv", "witness.svg"};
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
  return files;
}

Json verdict_summary(const Verdict& verdict) {
  Json summary{{"verdict", name_of(verdict.uniqueness)},
               {"verdict_scope", name_of(verdict.scope)},
               {"reason", verdict.reason}};
  if (verdict.witness) {
    summary["witness"] = {{"source", verdict.witness->source},
                          {"relative_error", verdict.witness->relative_error},
                          {"distance", verdict.witness->distance}};
    if (verdict.witness->t) summary["witness"]["t"] = *verdict.witness->t;
    summary["shared_components"] = components_where(verdict, true);
    summary["unshared_components"] = components_where(verdict, false);
  }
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
  std::string text = fmt::format("verdict: {} ({})\n", name_of(verdict.uniqueness), verdict.reason);
  std::vector<std::string> counts;
  for_each_count(verdict.restarts, [&](const char* name, Index count) {
    if (count != 0) counts.push_back(fmt::format("{} {}", count, name));
  });
  if (!counts.empty()) text += fmt::format("restarts: {}\n", fmt::join(counts, ", "));
  if (const std::vector<Index> unshared = components_where(verdict, false); !unshared.empty()) {
    text += fmt::format(
        "components in every fit that is as good: {}\ncomponents that differ between those fits: {}\n",
        listed(components_where(verdict, true)), listed(unshared));
  }
  if (!verdict.stability.empty()) {
    const auto [least, most] = std::ranges::minmax(verdict.stability);
    text += fmt::format("stability of the components: {:.3f} to {:.3f}\n", least, most);
  }
  for (const std::string& what : verdict.skipped) text += fmt::format("skipped {}\n", what);
  return text;
}

}  // namespace snmf
