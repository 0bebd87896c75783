#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "host/report/sections.hpp"
#include "host/report/study_figures.hpp"
#include "host/report/study_files.hpp"

namespace snmf {
namespace {

/// A study's grid as its config has it. One that 0.1.0 wrote lacks the later keys.
class GridFacts {
 public:
  explicit GridFacts(const ResultFacts& facts) : grid(facts.all().value("grid", Json::object())) {}

  [[nodiscard]] bool has(const char* key, const Json& value) const {
    return std::ranges::count(values_of(key), value) > 0;
  }
  [[nodiscard]] bool has_other_than(const char* key, const Json& value) const {
    return std::ranges::any_of(values_of(key),
                               [&](const Json& own) { return !own.is_null() && own != value; });
  }
  [[nodiscard]] std::string listed(const char* key) const {
    std::vector<std::string> words;
    for (const Json& value : values_of(key)) words.push_back(grid_text(value));
    return fmt::format("{}", fmt::join(words, ", "));
  }

  Json grid;

 private:
  [[nodiscard]] Json values_of(const char* key) const { return grid.value(key, Json::array()); }
};

std::string sources_methods(const ResultFacts& facts) {
  const GridFacts grid(facts);
  const bool is_sparse =
      grid.has_other_than("planted_sparseness_w", {}) || grid.has_other_than("planted_sparseness_h", {});
  const bool has_zeros =
      grid.has_other_than("planted_zeros_w", {}) || grid.has_other_than("planted_zeros_h", {});
  const bool has_own_shape = grid.has("generator", "lognormal") || grid.has("generator", "peaks");
  std::string text;
  const auto say = [&](bool applies, const std::string& sentence) { text += applies ? " " + sentence : ""; };
  if (facts.has("planted_w")) {
    say(true, "The planted factors were given.");
    say(is_sparse,
        "Where a planted sparseness is stated, each vector was raised to the power that gives it that "
        "sparseness.");
  } else if (!facts.has("input")) {
    say(true, has_own_shape ? "Under the uniform generator, and for a W without a planted sparseness, "
                              "entries were independent and uniform on (0, 1)."
                            : "The planted entries were independent and uniform on (0, 1).");
    say(grid.has("generator", "lognormal"),
        fmt::format("Under lognormal, they were the exponentials of standard normal numbers, with a "
                    "correlation of {} between vectors.",
                    grid.listed("correlation")));
    say(grid.has("generator", "peaks"),
        "Under peaks, a vector was the sum of three Gaussian peaks, with uniformly drawn centres, deviations "
        "from 0.03 to 0.1 of its length, and heights from 0.2 to 1.");
    say(grid.has("generator", "separable") || grid.has("generator", "separable_w") ||
            grid.has("generator", "separable_h"),
        "In a separable factor, each of the first r features or samples belonged to one component alone.");
    say(grid.has("generator", "degenerate"), "Under degenerate, all the rows of H were the same.");
    say(has_zeros,
        "Where a share of zeros is stated, that share of each vector's entries, chosen at random, was set to "
        "zero.");
    say(is_sparse && (has_zeros || has_own_shape),
        "Vectors of the lognormal and peaks kinds, and those with a stated share of zeros, were raised to "
        "the power that gives them their sparseness, which makes no further zeros.");
    say(is_sparse && (grid.has("generator", "uniform") || !has_own_shape) &&
            (!has_zeros || grid.has("planted_zeros_h", {})),
        fmt::format("{} were given their sparseness by Hoyer's projection, which sets entries to exactly "
                    "zero. Their shares hold for such sources only: those of equal sparseness without zeros "
                    "can be far less often unique.",
                    has_zeros || has_own_shape ? "Other vectors" : "Planted vectors"));
  }
  const bool is_noisy = grid.has_other_than("noise", 0);
  say(is_noisy, "The noise's deviation is given relative to the root mean square of WH.");
  say(is_noisy && (grid.has("noise_kind", "gaussian") || !grid.has("noise_kind", "poisson")),
      "Gaussian noise was added to each entry, and negative results were set to zero.");
  say(is_noisy && grid.has("noise_kind", "poisson"),
      "For Poisson noise, each entry was replaced by a count with that mean, in the unit that gives this "
      "deviation on average.");
  return text;
}

/// NaN if the folder's files have no such number.
double number_at(const Report& report, const char* key) {
  const Json value = report.facts().value(key);
  return value.is_number() ? value.get<double>() : NAN;
}

void add_curves(Report& report, const Json& grid, std::string_view subject, const char* heading,
                const char* caption) {
  for (const auto& [key, values] : grid.items()) {
    const std::string name = curve_name(subject, key);
    report.add_figure(name.c_str(), fmt::format("{}, by {}", heading, grid_label(key)).c_str(), caption);
  }
}

std::string model_terms_in(const ResultFacts& facts) {
  const Json grid = facts.all().value("grid", Json::object());
  std::string text;
  for (const char* key : {"beta", "huber_delta", "l1_w", "l1_h", "l2_w", "l2_h"}) {
    if (grid.contains(key) && grid[key] != Json::array({nullptr}))
      text += fmt::format("; {} {}", grid_label(key), GridFacts(facts).listed(key));
  }
  return text;
}

void add_recovery(Report& report, const Json& grid) {
  add_curves(report, grid, "restarts_recovered", "Restarts that recover the sources",
             "A restart counts if it ends within recovery_tolerance of the planted factors. The interval is "
             "over instances. From cells.csv.");
  add_curves(report, grid, "distance", "Distance to the planted factors",
             "Of each instance's best restart. From cells.csv.");
  add_curves(report, grid, "recovered", "Recovery",
             "An instance counts if its best restart, with any polish, is within recovery_tolerance of the "
             "planted factors. "
             "From cells.csv.");
}

}  // namespace

std::string study_methods(const ResultFacts& facts) {
  const GridFacts grid(facts);
  std::string text = facts.fill(
      facts.has("input") ? "One matrix was factorized with snmf {version} in each of {cells} settings."
                         : "In each of {cells} settings, snmf {version} planted {instances} matrices (seed "
                           "{seed}), with sparseness as defined by Hoyer 2004.");
  text += sources_methods(facts);
  if (facts.text("restarts") == "0") {
    text += " The planted factors were judged directly, without a solver.";
  } else {
    text += facts.fill(" Each matrix was fitted from {restarts} starts, for at most {max_iter} iterations");
    text += fmt::format(
        " (solver {}{}{}{}).", grid.listed("solver"),
        grid.has_other_than("init", "random") ? "; starts " + grid.listed("init") : "; random starts",
        grid.has("momentum", "on") ? "; momentum " + grid.listed("momentum") : "",
        (grid.has_other_than("loss", "frobenius") ? "; loss " + grid.listed("loss") : "") +
            model_terms_in(facts));
  }
  text += " " + model_methods(facts);
  if (facts.all().value("missing", Json(0)) > 0)
    text += facts.fill(
        "The {missing} missing entries were left out of the loss, with each setting's shrinkage as in "
        "cells.csv. ");
  return text +
         (facts.all().value("fixed_w", Json(0)) > 0
              ? kAssessedByRuns
              : "Uniqueness was assessed " + uniqueness_methods(facts)) +
         " Shares of instances have Wilson's 95% intervals. The share of restarts that recovered has Agresti "
         "and Coull's, over the instances' own shares.";
}

void add_study_headline(Report& report) {
  const Json verdicts = report.facts().all().value("verdicts", Json::object());
  const Json scopes = report.facts().all().value("verdicts_by_scope", Json::object());
  std::vector<std::string> counts;
  for (const auto& [name, count] : verdicts.items()) {
    counts.push_back(plain(count) + " " + spaced(name));
    const Json by_scope = scopes.value(name, Json::object());
    if (const Json some = by_scope.value("fitted_product", Json(0)); some != 0)
      counts.back() += fmt::format(" ({} of them only for the fitted product)", plain(some));
    if (const Json some = by_scope.value("within_noise", Json(0)); some != 0)
      counts.back() += fmt::format(" ({} of them only within the noise)", plain(some));
  }
  const Json rejected = report.facts().all().value("sparseness_rejected", Json(0));
  const std::string apart =
      rejected == 0
          ? ""
          : fmt::format(
                ". The data of {} instances rejects the imposed sparseness; unless they have a second "
                "solution, those are counted apart",
                plain(rejected));
  const bool has_verdicts = std::ranges::any_of(verdicts, [](const Json& count) { return count != 0; });
  const bool has_answer = std::ranges::any_of(kVerdictNames, [&](std::string_view name) {
    return name != "inconclusive" && verdicts.value(name, Json(0)) != 0;
  });
  std::string headline =
      fmt::format("{} of {} instances have a second solution", plain(verdicts.value("not_unique", Json())),
                  number_at(report, "cells") * number_at(report, "instances"));
  if (!has_answer)
    headline = has_verdicts ? "No instance was decided" : "The data does not have the imposed sparseness";
  report.page().banner(headline, fmt::format("In all: {}{}. A share of not unique is a lower bound.",
                                             fmt::join(counts, ", "), apart));
  if (report.facts().has("restarts_recovered")) {
    report.page().paragraph(
        describe_recovery(number_at(report, "restarts_recovered"), number_at(report, "recovery_tolerance")) +
        ".");
  }
  if (report.facts().has("solver_remark"))
    report.page().paragraph(sentence(report.facts().text("solver_remark")) + ".");
}

void add_study_figures(Report& report) {
  const GridFacts facts(report.facts());
  const Json& grid = facts.grid;
  std::vector<std::string> keys;
  for (const auto& [key, values] : grid.items()) {
    if (values.size() > 1) keys.push_back(key);
  }
  const auto keys_and = [&](std::vector<std::string> before, const std::vector<std::string>& after) {
    before.insert(before.end(), keys.begin(), keys.end());
    before.insert(before.end(), after.begin(), after.end());
    return before;
  };
  for (const char* name : {"profile_seconds.svg", "profile_iterations.svg"}) {
    report.add_figure(name, "Solvers compared",
                      "Higher is better. A solver has solved an instance if its best restart's error is "
                      "within 1% of the best solver's, or below 1e-4. From profiles.csv.");
  }
  // Under noise a verdict concerns the fitted product, so what matters first is how near that comes to the
  // truth.
  if (facts.has_other_than("noise", 0)) add_recovery(report, grid);
  report.add_figure("phase_map.svg", "Phase map",
                    "The bar under each cell shows the shares of all verdicts.");
  add_curves(report, grid, "not_unique", "Second solutions", "From cells.csv.");
  for (const TransitionAxis& axis : transition_axes()) {
    const std::string table = axis.stem + ".csv";
    if (!report.has(table.c_str())) continue;
    report.page().heading("Midpoints along the " + axis.label);
    report.page().paragraph(fmt::format(
        "The {} at which half the instances have a second solution, with a 95% interval from drawing the "
        "instances again. It is empty where the grid has no such crossing, or only undecided instances "
        "make one.",
        axis.label));
    report.add_table(table.c_str(), keys_and({}, {"midpoint", "midpoint_low", "midpoint_high"}), 200);
    report.add_figure((axis.stem + ".svg").c_str(), "The transition", "Whiskers are 95% intervals.");
  }
  if (std::ranges::any_of(
          keys, [&](const std::string& key) { return report.has(curve_name("not_unique", key).c_str()); })) {
    report.page().open_fold("The other curves");
    add_recovery(report, grid);
    for (const char* subject : kCurveSubjects)
      add_curves(report, grid, subject, sentence(spaced(subject)).c_str(), "From cells.csv.");
    report.page().close();
  }
  report.page().heading("Cells");
  report.add_table("cells.csv",
                   keys_and({"cell"}, {"share_unique", "share_locally_unique", "share_not_unique",
                                       "share_not_unique_within_noise", "share_no_alternative_found",
                                       "share_inconclusive", "share_sparseness_rejected", "share_recovered",
                                       "restarts_recovered", "share_solver_limited"}),
                   500);
  if (!report.has("profiles.csv")) return;
  report.page().heading("The restarts in each cell");
  report.add_table("cells.csv",
                   keys_and({"cell"}, {"mean_relative_error", "mean_restart_error", "mean_iterations",
                                       "seconds_per_restart"}),
                   500);
}

}  // namespace snmf
