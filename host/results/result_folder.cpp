// Reads a finished result folder.
#include <algorithm>

#include "host/io/arrays/npy.hpp"
#include "host/io/csv.hpp"
#include "host/io/folder.hpp"
#include "host/results/output_folder.hpp"
#include "snmf/files.hpp"

namespace snmf {

namespace fs = std::filesystem;

Json read_summary(const fs::path& folder) {
  if (!fs::is_regular_file(folder / "summary.json"))
    refuse_file(folder, "holds no finished result (it has no summary.json)");
  // summary.json can be large, because it lists every image file that was left out.
  constexpr std::uintmax_t kMostBytes = std::uintmax_t{256} << 20;
  Json summary = read_json_object(folder / "summary.json", kMostBytes);
  if (summary.value("format_version", Json()) != kFormatVersion)
    refuse_file(folder, "was written in another format version; use a newer snmf");
  return summary;
}

ResultFolder::ResultFolder(fs::path path) : path_(std::move(path)) {
  read_summary(path_);
  static_cast<void>(file("summary.json"));
}

std::vector<std::string> ResultFolder::names() const {
  // A copy made with `cp folder/*` has no manifest.
  const bool has_manifest = fs::exists(path_ / kManifest);
  const std::set<std::string> written = files_written_in(path_);
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
    const std::string name = entry.path().filename();
    if (entry.is_regular_file() && !name.starts_with('.') && !name.starts_with(kStoreName) &&
        (!has_manifest || written.contains(name)))
      names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

fs::path ResultFolder::file(const std::string& name) const {
  if (std::ranges::count(names(), name) == 0) refuse_file(path_, "has no result named " + brief(name));
  return path_ / name;
}

std::string ResultFolder::bytes(const std::string& name) const { return read_file(file(name)); }

Matrix ResultFolder::matrix(const std::string& name) const {
  return Matrix(open_npy(file(name + ".npy")).load().view());
}

std::vector<CsvRow> ResultFolder::table(const std::string& name) const {
  std::vector<CsvRow> rows;
  read_csv(file(name + ".csv"), [&](const CsvRow& row) { return rows.push_back(row), true; });
  return rows;
}

}  // namespace snmf
