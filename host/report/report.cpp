#include "host/report/report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/core/names.hpp"
#include "host/io/csv.hpp"
#include "host/report/methods.hpp"
#include "host/report/page.hpp"
#include "host/report/reading.hpp"
#include "host/report/sections.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

std::vector<Page::Row> rows_of(const Json& object) {
  std::vector<Page::Row> rows;
  for (const auto& [key, value] : object.items()) {
    if (!value.is_null()) rows.push_back({spaced(key), plain(value)});
  }
  return rows;
}

}  // namespace

Report::Report(const OutputFolder& folder, Json config, std::vector<std::string> path_keys,
               const ReportStyle& style)
    : folder_(folder),
      config_(std::move(config)),
      path_keys_(std::move(path_keys)),
      style_(style),
      summary_(read_summary(folder_.path())),
      facts_(config_, summary_),
      drawn_(draw_figures(folder_, config_)),
      page_(config_.value("input", Json()).is_string()
                ? fmt::format("{} of {}", style.title, file_name("input"))
                : style.title) {}

Files Report::files() && {
  add_sparseness_headline(page_, facts_);
  if (style_.add_opening != nullptr) style_.add_opening(*this);
  page_.heading("Verdict");
  if (summary_.contains("verdict")) {
    add_verdict_sections(*this, summary_);
  } else if (style_.add_headline != nullptr) {
    style_.add_headline(*this);
  } else {
    page_.banner("None is given",
                 "Nothing here says that these factors are the only ones. Run more than one restart, with "
                 "verdict on auto, to find out.");
  }
  if (style_.add_figures != nullptr) style_.add_figures(*this);
  add_common_figures();
  add_common_tables();
  if (style_.add_tables != nullptr) style_.add_tables(*this);
  add_reading_section(page_, summary_);
  const std::string methods = style_.methods != nullptr ? style_.methods(facts_) : "";
  page_.heading("Methods");
  page_.paragraph(methods);
  page_.list(references_in(methods));
  add_settings();
  Files files(drawn_.begin(), drawn_.end());
  files["report.html"] = page_.file();
  return files;
}

void Report::add_figure(const char* file, const char* heading, const char* caption) {
  const bool is_drawn = std::ranges::count(report_names(), file) > 0;
  const bool exists = is_drawn ? drawn_.contains(file) : has(file);
  if (!exists || !shown_.insert(file).second) return;
  page_.heading(heading);
  page_.figure(is_drawn ? drawn_[file] : read_file(folder_.own(file)), caption);
}

void Report::add_table(const char* file, const std::vector<std::string>& columns, std::size_t most) {
  if (!has(file)) return;
  std::vector<CsvRow> read;
  read_csv(folder_.own(file), [&](const CsvRow& row) { return read.push_back(row), read.size() <= most; });
  const bool is_cut = read.size() > most;
  read.resize(std::min(read.size(), most));
  Page::Row header;
  std::vector<Page::Row> rows(read.size());
  for (const std::string& column : columns) {
    if (std::ranges::all_of(read, [&](CsvRow& row) { return row[column].empty(); })) continue;
    header.push_back(spaced(column.starts_with("share_") ? column.substr(6) : column));
    for (std::size_t i = 0; i < read.size(); ++i) {
      const double number = number_in(read[i], column);
      rows[i].push_back(std::isnan(number) || number == std::floor(number) ? read[i][column]
                                                                           : fmt::format("{:.4g}", number));
    }
  }
  page_.table(header, rows);
  if (is_cut) page_.paragraph(fmt::format("These are the first {} rows of {}.", most, file));
}

std::string Report::file_name(const std::string& key) const {
  const fs::path path = plain(config_[key]);
  return (path.has_filename() ? path : path.parent_path()).filename();
}

void Report::add_basis() {
  add_figure("basis.png", "Basis",
             "The components in reading order, each from black at 0 to white at its own maximum.");
}

void Report::add_fit() {
  const std::string ending =
      summary_.contains("status")
          ? facts_.fill(" The fit took {iterations} iterations, and its status is {status}.")
          : "";
  page_.heading("Fit");
  page_.banner(fmt::format("Relative error {:.3g}", summary_.value("relative_error", Json(0)).is_number()
                                                        ? summary_.value("relative_error", 0.0)
                                                        : NAN),
               facts_.fill("That is the norm of X − WH over the norm of X, for {rows} features and {columns} "
                           "samples at rank {rank}.") +
                   ending);
  add_figure(
      "components.svg", "Parts",
      "Components are numbered from 0, as in W.npy and components.csv. Each is drawn on its own scale.");
  if (!has("components.svg")) add_basis();
}

void Report::add_common_figures() {
  add_figure("witness.svg", "The solution beside its witness",
             "Components are numbered from 0, as in W.npy. The witness is one of the fits that are as good, "
             "so a vector may look the same in it and move in another.");
  if (!has("components.svg")) add_basis();
  add_figure("mean.png", "Mean", "The mean sample, which every reconstruction starts from.");
  add_figure("reconstructions.png", "Reconstructions",
             "Samples from across the data, each above its reconstruction, on one scale.");
  add_figure("variance.svg", "Variance", "From variance.csv.");
  add_figure("convergence.svg", "Convergence", "From convergence.csv.");
  add_figure("restarts.svg", "Restarts", "From restarts.csv.");
}

void Report::add_common_tables() {
  page_.heading("In numbers");
  Json facts = Json::object();
  for (const char* key : {"rows",
                          "columns",
                          "nonzeros",
                          "missing",
                          "shrinkage",
                          "rank",
                          "cells",
                          "instances",
                          "restarts",
                          "relative_error",
                          "loss",
                          "penalty",
                          "status",
                          "iterations",
                          "dead_components",
                          "draws",
                          "correlation",
                          "correlation_below_threshold",
                          "device_description",
                          "solve_seconds"}) {
    facts[key] = summary_.value(key, Json());
  }
  facts.update(summary_.value("tests", Json::object()));
  page_.table({}, rows_of(facts));
  if (summary_.contains("restart_counts")) {
    Page::Row names{"restarts:"};
    Page::Row counts{""};
    for (const Page::Row& row : rows_of(summary_["restart_counts"]))
      names.push_back(row[0]), counts.push_back(row[1]);
    page_.table(names, {counts});
  }
  add_table("classes.csv", {"class", "kind", "restarts", "relative_error", "distance"}, 12);
}

void Report::add_settings() {
  // A report gets passed around, and its reader has no use for the author's folders.
  Json settings = config_;
  for (const std::string& key : path_keys_) {
    if (settings.value(key, Json()).is_string()) settings[key] = file_name(key);
  }
  page_.open_fold("Every setting");
  page_.table({}, rows_of(settings));
  page_.close();
}

void add_no_verdict_headline(Report& report) {
  report.page().banner("None is given", "Verdicts on uniqueness are for non-negative factorizations.");
}

std::vector<std::string> report_names() {
  return {"report.html", "convergence.svg", "restarts.svg", "stability.svg", "variance.svg"};
}

std::vector<std::string> with_common_names(std::vector<std::string> names) {
  std::ranges::copy(report_names(), std::back_inserter(names));
  names.insert(names.end(), {"summary.json", "config.json"});
  return names;
}

}  // namespace snmf
