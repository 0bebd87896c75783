#include "host/io/arrays/ten_x.hpp"

#include <fmt/ranges.h>

#include "host/core/files.hpp"
#include "host/io/arrays/matrix_market.hpp"
#include "host/io/tables/records.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

/// The files whose names end so, gzipped or not. Archives such as GEO put a sample's name in front.
std::vector<fs::path> files_ending(const fs::path& folder, std::initializer_list<std::string_view> endings) {
  std::vector<fs::path> found;
  std::error_code unreadable;
  for (const fs::path& path : fs::directory_iterator(folder, unreadable)) {
    const std::string name = path.extension() == ".gz" ? path.stem() : path.filename();
    const bool is_wanted =
        std::ranges::any_of(endings, [&](std::string_view ending) { return name.ends_with(ending); });
    // A file that has been unpacked may still lie beside its original.
    if (is_wanted && !name.starts_with('.') &&
        (path.extension() != ".gz" || !fs::exists(folder / name, unreadable)))
      found.push_back(path);
  }
  return found;
}

fs::path the_one_ending(const fs::path& folder, std::initializer_list<std::string_view> endings) {
  const std::vector<fs::path> found = files_ending(folder, endings);
  if (found.size() != 1) {
    refuse_file(folder, fmt::format("has {} files named like {}, and a 10x folder has one; give each sample "
                                    "a folder, or name a matrix itself",
                                    found.size(), fmt::join(endings, " or ")));
  }
  return found.front();
}

std::vector<std::string> labels_in(const fs::path& path, Index count) {
  std::vector<std::string> labels;
  bool has_names = false;
  for (TableRecords file(path, "utf-8", '\t'); std::ssize(labels) <= count && file.next();) {
    const std::vector<std::string_view>& fields = file.fields();
    if (fields.empty() || fields[0].empty()) continue;
    labels.push_back(label_of({fields[0], fields.size() > 1 ? fields[1] : ""}));
    has_names = has_names || (fields.size() > 1 && !fields[1].empty());
  }
  if (!has_names) erase_part(labels, 1);
  if (std::ssize(labels) != count)
    refuse_file(path, fmt::format("does not have the {} lines that its matrix needs", count));
  return labels;
}

}  // namespace

bool is_ten_x_folder(const fs::path& folder) {
  return !files_ending(folder, {"matrix.mtx"}).empty() && !files_ending(folder, {"barcodes.tsv"}).empty();
}

Input open_ten_x_folder(const fs::path& folder) {
  Input input = open_matrix_market(the_one_ending(folder, {"matrix.mtx"}));
  input.labels = {labels_in(the_one_ending(folder, {"features.tsv", "genes.tsv"}), input.shape.rows),
                  labels_in(the_one_ending(folder, {"barcodes.tsv"}), input.shape.columns)};
  return input;
}

}  // namespace snmf
