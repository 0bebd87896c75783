// report.html. It is drawn from the result folder's own files alone, so it can be drawn again at any time.
#pragma once

#include "host/report/methods.hpp"
#include "host/report/page.hpp"
#include "host/results/output_folder.hpp"

namespace snmf {

class Report;

/// What is particular to one kind of job's report.
struct ReportStyle {
  const char* title = "Result";
  /// The methods paragraph.
  std::string (*methods)(const ResultFacts&) = nullptr;
  /// The banner at the top, for a result that has no verdict on uniqueness.
  void (*add_headline)(Report&) = nullptr;
  /// `add_figures` runs before the common figures, and `add_tables` after the common tables.
  void (*add_figures)(Report&) = nullptr;
  void (*add_tables)(Report&) = nullptr;
  /// What comes before the verdict.
  void (*add_opening)(Report&) = nullptr;
};

class Report {
 public:
  /// `path_keys` are the config's keys that name files.
  Report(const OutputFolder& folder, Json config, std::vector<std::string> path_keys,
         const ReportStyle& style);

  /// The page, and the figures that it draws itself.
  Files files() &&;

  // For a ReportStyle's callbacks.
  Page& page() { return page_; }
  [[nodiscard]] const ResultFacts& facts() const { return facts_; }
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_.path(); }
  /// Does nothing if the folder has no such file, or the page already shows it.
  void add_figure(const char* file, const char* heading, const char* caption);
  [[nodiscard]] bool has(const char* file) const {
    return std::filesystem::is_regular_file(folder_.own(file));
  }
  /// The first `most` rows of a CSV file, in those of these columns that have a value.
  void add_table(const char* file, const std::vector<std::string>& columns, std::size_t most);
  /// The error and the parts.
  void add_fit();

 private:
  [[nodiscard]] std::string file_name(const std::string& key) const;
  void add_basis();
  void add_common_figures();
  void add_common_tables();
  void add_settings();

  const OutputFolder& folder_;
  Json config_;
  std::vector<std::string> path_keys_;
  ReportStyle style_;
  Json summary_;
  ResultFacts facts_;
  std::map<std::string, std::string> drawn_;
  std::set<std::string> shown_;
  Page page_;
};

inline void open_with_fit(Report& report) { report.add_fit(); }

/// A headline for a job that is no non-negative factorization.
void add_no_verdict_headline(Report& report);

/// The files that a Report may write.
std::vector<std::string> report_names();

/// These names, and those that every job with a report writes.
std::vector<std::string> with_common_names(std::vector<std::string> names);

}  // namespace snmf
