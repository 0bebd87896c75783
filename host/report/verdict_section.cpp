#include "host/report/sections.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "host/report/methods.hpp"
#include "host/results/component_table.hpp"
#include "host/results/verdict_files.hpp"

namespace snmf {
namespace {

std::string text_at(const Json& summary, const char* key) { return plain(summary.value(key, Json())); }

bool rejects_sparseness(const Json& summary) {
  return summary.value("sparseness_fits_data", Json()) == false;
}

/// As much of the verdict as its table needs.
Verdict verdict_in(const Report& report, const Json& summary) {
  Verdict verdict;
  if (report.has("components.csv"))
    verdict.by_component = read_components(report.folder() / "components.csv");
  verdict.threshold_degrees = summary.value("threshold_degrees", 0.0);
  if (summary.contains("noise_loss_share")) verdict.noise_loss_share = summary.value("noise_loss_share", 0.0);
  if (summary.contains("sparseness_test")) verdict.sparseness = {.fits_data = !rejects_sparseness(summary)};
  return verdict;
}

/// Such as "W's columns 0, 2 and H's row 1". Empty if no vector moves.
std::string moving_vectors(const Verdict& verdict) {
  std::vector<std::string> parts;
  for (const auto& [side, name] :
       {std::pair(&ComponentVerdict::w, "W's column"), std::pair(&ComponentVerdict::h, "H's row")}) {
    std::vector<std::size_t> numbers;
    for (std::size_t k = 0; k < verdict.by_component.size(); ++k) {
      if ((verdict.by_component[k].*side).identity == Identity::kMoves) numbers.push_back(k);
    }
    if (numbers.size() > 1 && numbers.size() == verdict.by_component.size()) {
      parts.push_back(fmt::format("any of {}s", name));
    } else if (!numbers.empty()) {
      parts.push_back(fmt::format("{}{} {}", name, numbers.size() == 1 ? "" : "s", fmt::join(numbers, ", ")));
    }
  }
  return fmt::format("{}", fmt::join(parts, ", or "));
}

std::vector<std::string> advice_on(const Verdict& verdict, const ResultFacts& facts) {
  std::vector<std::string> advice;
  if (const std::string moving = moving_vectors(verdict); !moving.empty()) {
    advice.push_back(fmt::format(
        "Do not interpret {} singly: a fit that is as good splits that part of the data in another way.",
        moving));
    if (!facts.has("sparseness_w") && !facts.has("sparseness_h") && facts.text("job") == "factorize") {
      advice.emplace_back(
          "What you know of the sources can settle that: give a known part, or a known sparseness. A guessed "
          "sparseness or a penalty makes the restarts agree too, but on parts that may be far from the "
          "sources.");
    }
  }
  if (facts.has("penalty")) {
    advice.emplace_back(
        "Here a fit is as good only if its loss and penalty together are. The penalty chooses among fits "
        "that "
        "the data cannot tell apart, so a part that repeats need not be a source. Fit without it to see what "
        "the "
        "data decides.");
  }
  return advice;
}

void add_parts_to_trust(Page& page, const Verdict& verdict, const ResultFacts& facts) {
  constexpr std::size_t kMostRows = 100;
  const ComponentTable table = component_table(verdict, kMostRows);
  page.heading("Which parts to trust");
  page.table(table.header, table.rows);
  page.list(table.notes);
  for (const std::string& advice : advice_on(verdict, facts)) page.paragraph(advice);
}

void add_bands(Report& report, const Json& summary) {
  const bool is_separated = summary.value("band_facts", Json::object()).value("separated", false);
  const std::string caption = fmt::format(
      "Some solution reaches each witnessed value, but a band's edge is not itself a solution. {} Each row "
      "of H keeps its sum. The sources may lie outside every band. From W_low.npy and the files beside it.",
      is_separated
          ? "It is proved that in every solution with this product, each row of H stays nearest to its own."
          : "Components may mix: the bands cover only the solutions in which each row of H stays nearest to "
            "its own.");
  report.add_figure("bands.svg", "Bands", caption.c_str());
  report.add_figure("region.svg", "The feasible region",
                    "Every mixture of the three components is a point of this plane. A solution with this "
                    "product is a triangle that lies in the grey area and encloses the data.");
}

std::string headline_of(const Json& summary, const Verdict& verdict) {
  std::string name = sentence(spaced(text_at(summary, "verdict")));
  if (rejects_sparseness(summary)) return name + ", among fits of a sparseness that the data does not have";
  if (summary.value("verdict_scope", Json()) == "within_noise") return name + ", within the noise";
  if (summary.contains("witness")) return name;
  if (!moving_vectors(verdict).empty()) return name + ", but some vectors move in fits with other products";
  return verdict.sparseness ? name + ", if the sources have this sparseness" : name;
}

}  // namespace

void add_sparseness_headline(Page& page, const ResultFacts& facts) {
  const Json& summary = facts.all();
  const bool is_rejected = rejects_sparseness(summary);
  if (is_rejected) {
    page.banner("The data does not have this sparseness",
                sentence(text_at(summary.value("sparseness_test", Json::object()), "finding")) + ".");
  }
  const std::string best_parts =
      "These are the best parts of the imposed sparseness that were found, and not sources found in the "
      "data. ";
  const bool is_held = facts.has("sparseness_w") || facts.has("sparseness_h");
  if (is_held && facts.has("image_shape") && facts.text("job") == "factorize") {
    page.paragraph(best_parts +
                   "For images such as faces that is no fault, since the sparseness is a choice.");
  } else if (is_rejected) {
    page.paragraph(
        best_parts +
        "To see what the data itself decides, fit without a sparseness. The free fit may be one of many, so "
        "its sparseness need not be the sources' either.");
  }
}

void add_verdict_sections(Report& report, const Json& summary) {
  Page& page = report.page();
  const Verdict verdict = verdict_in(report, summary);
  page.banner(headline_of(summary, verdict), sentence(text_at(summary, "reason")) + ".");
  if (summary.contains("witness"))
    page.paragraph("The second solution is in witness_W.npy and witness_H.npy.");
  if (summary.contains("proved_radius")) {
    page.paragraph(fmt::format(
        "The proof is in certificate.json, and snmf verify checks it. No factorization of WH{} is "
        "further from this one than {:.1e}.",
        std::ranges::count(held_sides(report.facts().all()), true) > 0 ? " with this sparseness" : "",
        summary["proved_radius"].get<double>()));
  }
  std::vector<std::string> skipped;
  for (const Json& what : summary.value("skipped", Json::array()))
    skipped.push_back("Skipped " + plain(what) + ".");
  page.list(skipped);
  if (!verdict.by_component.empty()) add_parts_to_trust(page, verdict, report.facts());
  add_bands(report, summary);
}

}  // namespace snmf
