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
  if (summary.contains("proved_radius")) {
    page.paragraph(
        fmt::format("The proof is in certificate.json, and snmf verify checks it. No factorization of WH is "
                    "further from this one than {:.1e}.",
                    summary["proved_radius"].get<double>()));
  }
  std::vector<std::string> skipped;
  for (const Json& what : summary.value("skipped", Json::array()))
    skipped.push_back("Skipped " + plain(what) + ".");
  page.list(skipped);
  if (summary.contains("shared_components"))
    add_parts_to_trust(page, summary["shared_components"], summary.at("unshared_components"));
}

void add_component_sections(Report& report, const Json& summary) {
  if (!report.has("components.csv")) return;
  Page& page = report.page();
  page.heading("Each component");
  page.paragraph(
      "A column of W or a row of H is identified if every factorization of WH is proved to have it. It moves "
      "if a fit "
      "that is as good lacks it, and otherwise it is open. The degrees are the widest turn that was seen, so "
      "it may be able to turn further." +
      (summary.contains("noise_loss_share")
           ? fmt::format(" They cover fits whose loss is up to {:.2g}% higher, as the true factors' may be "
                         "if the residual is noise. So an identified vector can turn too.",
                         100 * summary["noise_loss_share"].get<double>())
           : ""));
  report.add_table("components.csv",
                   {"component", "share", "w", "h", "w_degrees", "h_degrees", "bootstrap_share",
                    "bootstrap_degrees", "bootstrap_degrees_95"},
                   60, "share");
  const bool is_separated = summary.value("band_facts", Json::object()).value("separated", false);
  const std::string caption = fmt::format(
      "Some solution reaches each witnessed value, but a band's edge is not itself a solution. {} Each row "
      "of H keeps its sum. From W_low.npy and the files beside it.",
      is_separated
          ? "It is proved that in every solution with this product, each row of H stays nearest to its own."
          : "Components may mix: the bands cover only the solutions in which each row of H stays nearest to "
            "its own.");
  report.add_figure("bands.svg", "Bands", caption.c_str());
  report.add_figure("region.svg", "The feasible region",
                    "Every mixture of the three components is a point of this plane. A solution with this "
                    "product is a triangle that lies in the grey area and encloses the data.");
}

}  // namespace snmf
