#include "host/report/sections.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "host/report/methods.hpp"

namespace snmf {
namespace {

std::string text_at(const Json& summary, const char* key) { return plain(summary.value(key, Json())); }

std::string named(const Json& components) {
  std::vector<std::string> numbers;
  for (const Json& number : components) numbers.push_back(plain(number));
  return fmt::format("component{} {}", numbers.size() == 1 ? "" : "s", fmt::join(numbers, ", "));
}

void add_parts_to_trust(Page& page, const Json& shared, const Json& unshared) {
  page.heading("Which parts to trust");
  if (unshared.empty()) {
    return page.paragraph(
        "The fits that were found to be as good have nearly the same components, so their outlines hold but "
        "not "
        "their details. Others that differ more may exist.");
  }
  if (shared.empty()) {
    return page.paragraph(
        "None on its own. Each component differs in at least one other fit that is as good, so the product "
        "WH "
        "describes the data, but this way of splitting it is one of several. A lower rank, or a sparseness, "
        "may "
        "give parts that repeat.");
  }
  page.list(
      {fmt::format("Every fit that was found to be as good has {}. That is evidence and no proof: more "
                   "restarts may find a fit that lacks one.",
                   named(shared)),
       fmt::format("Do not interpret {} singly. At least one fit that is as good splits that part of the "
                   "data in another way.",
                   named(unshared))});
}

}  // namespace

void add_verdict_section(Page& page, const Json& summary) {
  const bool is_noise = summary.value("verdict_scope", Json()) == "within_noise";
  page.banner(sentence(spaced(text_at(summary, "verdict"))) + (is_noise ? ", within the noise" : ""),
              sentence(text_at(summary, "reason")) + ".");
  if (summary.contains("witness"))
    page.paragraph("The second solution is in witness_W.npy and witness_H.npy.");
  std::vector<std::string> skipped;
  for (const Json& what : summary.value("skipped", Json::array()))
    skipped.push_back("Skipped " + plain(what) + ".");
  page.list(skipped);
  if (summary.contains("shared_components"))
    add_parts_to_trust(page, summary["shared_components"], summary.at("unshared_components"));
}

}  // namespace snmf
