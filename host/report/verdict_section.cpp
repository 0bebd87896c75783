#include "host/report/sections.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "host/report/methods.hpp"

namespace snmf {
namespace {

std::string sentence(std::string text) {
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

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

void add_uniqueness(Page& page, const Json& summary) {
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

void add_study(Page& page, const Json& summary) {
  const Json verdicts = summary.value("verdicts", Json::object());
  const Json scopes = summary.value("verdicts_by_scope", Json::object());
  std::vector<std::string> counts;
  for (const auto& [name, count] : verdicts.items()) {
    counts.push_back(plain(count) + " " + spaced(name));
    const Json by_scope = scopes.value(name, Json::object());
    if (const Json some = by_scope.value("fitted_product", Json(0)); some != 0)
      counts.back() += fmt::format(" ({} of them only for the fitted product)", plain(some));
    if (const Json some = by_scope.value("within_noise", Json(0)); some != 0)
      counts.back() += fmt::format(" ({} of them only within the noise)", plain(some));
  }
  page.banner(text_at(verdicts, "not_unique") + " instances have a second solution",
              fmt::format("In all: {}. A share of not unique is a lower bound.", fmt::join(counts, ", ")));
}

}  // namespace

void add_verdict_section(Page& page, const std::string& job, const Json& summary) {
  page.heading("Verdict");
  if (summary.contains("verdict")) {
    add_uniqueness(page, summary);
  } else if (job == "study") {
    add_study(page, summary);
  } else if (job == "simulation") {
    const Json agrees = summary.value("agrees_with_paper", Json());
    page.banner(agrees.is_null() ? "No published count to compare"
                                 : (agrees == true ? "The paper's count is reproduced"
                                                   : "The paper's count is not reproduced"),
                fmt::format("{} of {} accepted draws fell below the threshold.",
                            text_at(summary, "below_threshold"), text_at(summary, "accepted")));
  } else if (job == "rank") {
    page.banner(summary.value("recommended_rank", Json()).is_null()
                    ? "No clear answer"
                    : "Rank " + text_at(summary, "recommended_rank"),
                sentence(text_at(summary, "reason")) + ".");
  } else if (job == "pca" || job == "vq" || job == "transform") {
    page.banner("None is given", "Verdicts on uniqueness are for non-negative factorizations.");
  } else {
    page.banner("None is given",
                "Nothing here says that these factors are the only ones. Run more than one restart, with "
                "verdict on auto, to find out.");
  }
}

}  // namespace snmf
