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

std::vector<std::string> report_names() {
  return {"report.html", "convergence.svg", "restarts.svg", "stability.svg", "variance.svg"};
}

class Report {
 public:
  explicit Report(const OutputFolder& folder)
      : folder_(folder),
        config_(read_json_object(folder_.path() / "config.json", kMostConfigBytes)),
        summary_(read_summary(folder_.path())),
        job_(plain(config_.value("job", Json()))),
        figures_(draw_figures(folder_, choice_in(config_, "loss", Loss::kFrobenius))),
        page_(title()) {}

  Files files() && {
    add_verdict_section(page_, job_, summary_);
    add_pictures();
    add_result();
    if (job_ == "topics") add_topic_sections(page_, folder_.path());
    add_reading_section(page_, summary_);
    const Methods methods = methods_of(config_, summary_);
    page_.heading("Methods");
    page_.paragraph(methods.paragraph);
    page_.list(methods.references);
    page_.open_fold("Every setting");
    // A report gets passed around, and its reader has no use for the author's folders.
    Json settings = config_;
    for (const char* key : kPathKeys) {
      if (settings.value(key, Json()).is_string()) settings[key] = file_name(key);
    }
    page_.table({}, rows_of(settings));
    page_.close();
    Files files(figures_.begin(), figures_.end());
    files["report.html"] = page_.file();
    return files;
  }

 private:
  /// A settled grid is written a value to a line.
  static constexpr std::uintmax_t kMostConfigBytes = std::uintmax_t{16} << 20;

  [[nodiscard]] std::string file_name(const char* key) const {
    const fs::path path = plain(config_[key]);
    return (path.has_filename() ? path : path.parent_path()).filename();
  }

  [[nodiscard]] std::string title() const {
    const Json kinds{{"factorize", "Non-negative factorization"},
                     {"topics", "Topics"},
                     {"pca", "Principal components"},
                     {"vq", "Vector quantisation"},
                     {"compare", "NMF, VQ and PCA"},
                     {"rank", "Rank survey"},
                     {"transform", "Encoding"},
                     {"certify", "Uniqueness of given factors"},
                     {"study", "Uniqueness study"},
                     {"simulation", "The simulation of Theis, Stadlthanner and Tanaka"}};
    const std::string kind = kinds.value(job_, "Result");
    return config_.value("input", Json()).is_string() ? kind + " of " + file_name("input") : kind;
  }

  static std::vector<Page::Row> rows_of(const Json& object) {
    std::vector<Page::Row> rows;
    for (const auto& [key, value] : object.items()) {
      if (!value.is_null()) rows.push_back({spaced(key), plain(value)});
    }
    return rows;
  }

  /// The table's first rows, in those of these columns that have a value.
  void add_table(const char* file, const std::vector<std::string>& columns, std::size_t most) {
    if (!fs::is_regular_file(folder_.own(file))) return;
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

  void add_result() {
    page_.heading("In numbers");
    Json facts = Json::object();
    for (const char* key :
         {"rows", "columns", "nonzeros", "missing", "shrinkage", "rank", "cells", "instances", "restarts",
          "relative_error", "loss", "status", "iterations", "dead_components", "draws", "correlation",
          "correlation_below_threshold", "device_description", "solve_seconds"}) {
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
    add_table("ranks.csv",
              {"rank", "sparseness_w", "sparseness_h", "held_out", "held_out_se", "stability", "stability_se",
               "cophenetic", "split_half", "relative_error", "unconverged"},
              1000);
    add_table("methods.csv", {"method", "relative_error", "sample_error", "sparseness_w", "sparseness_h"}, 3);
    add_table("counts.csv", {"source", "accepted", "below_threshold", "share", "share_low", "share_high"}, 2);
  }

  void add_pictures() {
    struct Picture {
      const char* file;
      const char* heading;
      const char* caption;
    };
    const bool is_rgb = summary_.value("color", Json()) == "rgb";
    const char* const basis =
        job_ == "pca" ? (is_rgb ? "The components in reading order: grey is zero, brighter is positive and "
                                  "darker negative."
                                : "The components in reading order: blue is positive, and orange negative.")
                      : "The components in reading order, each from black at 0 to white at its own maximum.";
    for (const Picture& picture : std::initializer_list<Picture>{
             {"witness.svg", "The solution beside its witness",
              "Components are numbered from 0, as in W.npy, and are the same if their cosines reach "
              "rival_cosine. The witness is one of the fits that are as good, "
              "so a "
              "component may look the same in it and differ in another. From shared.csv."},
             {"comparison.svg", "Comparison",
              "Each basis, and one sample rebuilt from its encoding in that basis."},
             {"phase_map.svg", "Phase map", "The bar under each cell shows the shares of all verdicts."},
             {"held_out.svg", "Held-out error", "From ranks.csv. A halo marks the recommended setting."},
             {"agreement.svg", "Stability", "From ranks.csv."},
             {"cophenetic.svg", "Cophenetic correlation", "From ranks.csv."},
             {"consensus.svg", "Consensus",
              "Samples against samples, in the order of their tree: dark where restarts always put two "
              "together, and white where they never do. The clusters are in clusters.csv."},
             {"figure2.svg", "Figure 2", "Each point is an accepted draw."},
             {"basis.png", "Basis", basis},
             {"mean.png", "Mean", "The mean sample, which every reconstruction starts from."},
             {"reconstructions.png", "Reconstructions",
              "Samples from across the data, each above its reconstruction, on one scale."},
             {"variance.svg", "Variance", "From variance.csv."},
             {"convergence.svg", "Convergence", "From convergence.csv."},
             {"restarts.svg", "Restarts", "From restarts.csv."},
             {"stability.svg", "Stability", "From stability.csv."}}) {
      const bool is_drawn = std::ranges::count(report_names(), picture.file) > 0;
      if (is_drawn ? !figures_.contains(picture.file) : !fs::is_regular_file(folder_.own(picture.file)))
        continue;
      page_.heading(picture.heading);
      page_.figure(is_drawn ? figures_[picture.file] : read_file(folder_.own(picture.file)), picture.caption);
    }
    if (job_ != "study") return;
    page_.heading("Cells");
    std::vector<std::string> columns{"cell"};
    const Json grid = config_.value("grid", Json::object());
    for (const auto& [key, values] : grid.items()) {
      if (values.size() > 1) columns.push_back(key);
    }
    columns.insert(columns.end(), {"share_unique", "share_locally_unique", "share_not_unique",
                                   "share_not_unique_within_noise", "share_no_alternative_found",
                                   "share_inconclusive", "share_recovered"});
    add_table("cells.csv", columns, 500);
  }

  const OutputFolder& folder_;
  Json config_;
  Json summary_;
  std::string job_;
  std::map<std::string, std::string> figures_;
  Page page_;
};

}  // namespace

std::vector<std::string> with_common_names(std::vector<std::string> names) {
  std::ranges::copy(report_names(), std::back_inserter(names));
  names.insert(names.end(), {"summary.json", "config.json"});
  return names;
}

void publish(OutputFolder& folder, const Files& files) {
  folder.write(files);
  folder.add(Report(folder).files());
}

Json read_summary(const fs::path& folder) {
  if (!fs::is_regular_file(folder / "summary.json"))
    refuse_file(folder, "holds no finished result (it has no summary.json)");
  // It lists every file of an image set that was left out.
  constexpr std::uintmax_t kMostBytes = std::uintmax_t{256} << 20;
  Json summary = read_json_object(folder / "summary.json", kMostBytes);
  if (summary.value("format_version", Json()) != kFormatVersion)
    refuse_file(folder, "was written in another format version; use a newer snmf");
  return summary;
}

void redraw_report(const fs::path& path) {
  read_summary(path);
  OutputFolder folder(path, {OutputFolder::job_in(path), report_names(), {}, false});
  try {
    folder.add(Report(folder).files());
  } catch (const Json::exception& error) {
    refuse_file(path, fmt::format("has a summary or a config that snmf did not write ({})", error.what()));
  } catch (const std::out_of_range&) {
    refuse_file(path, "has a table without the columns that snmf wrote");
  }
}

}  // namespace snmf
