#include "host/io/subset.hpp"

#include <fmt/ranges.h>

#include <set>

#include "host/core/files.hpp"
#include "host/core/json.hpp"
#include "host/core/memory.hpp"
#include "host/core/spelling.hpp"
#include "host/io/left_out.hpp"
#include "kernels/panels.hpp"

namespace snmf {
namespace {

using Places = std::vector<Index>;

/// The rows or the columns of an input.
struct Side {
  std::string noun;
  Index count;
  /// Each of these is empty, or has an item for every row or column.
  const std::vector<std::string>& labels;
  const std::vector<std::string>& types;
  /// If set, the others are left out.
  std::optional<std::string> only_type = std::nullopt;
};

/// Adds the labels that the user dropped to `unwanted`.
Places chosen_along(const std::filesystem::path& path, const SideChoice& choice, const Side& side,
                    Reading& reading, std::vector<std::string>& unwanted) {
  Selection selection(side.noun, choice);
  LeftOut left_out;
  Places places;
  for (Index i = 0; i < side.count; ++i) {
    std::vector<std::string_view> names;
    if (!side.labels.empty()) names = parts_of(side.labels[i]);
    const std::string label(names.empty() ? "" : names[0]);
    if (!side.types.empty()) names.emplace_back(side.types[i]);
    const Fate fate = selection.fate_of(i + 1, names);
    if (fate == Fate::kDropped && !label.empty()) unwanted.push_back(label);
    if (fate != Fate::kTaken) {
      left_out.add(i + 1, i + 1, "", label);
    } else if (side.only_type && side.types[i] != side.only_type) {
      left_out.add(i + 1, i + 1, side.types[i], label);
    } else {
      places.push_back(i);
    }
  }
  selection.check(path, side.count);
  if (places.empty()) refuse_file(path, fmt::format("has no {} left", side.noun));
  std::ranges::move(left_out.phrases(side.noun), std::back_inserter(reading.left_out));
  reading.is_subset |= std::ssize(places) < side.count;
  return places;
}

/// Antibody counts and the like are on scales of their own, and would become the components.
std::optional<std::string> usual_type(const std::filesystem::path& path, Input& input) {
  const std::string genes = "Gene Expression";
  std::set<std::string> others(input.feature_types.begin(), input.feature_types.end());
  if (others.size() < 2) return std::nullopt;
  const bool has_genes = others.erase(genes) > 0;
  const std::string remedy =
      fmt::format("give {} a type such as {}, or 1: for all", setting("keep_rows"), brief(*others.begin()));
  if (!has_genes) refuse_file(path, fmt::format("has {} types of feature; {}", others.size(), remedy));
  input.reading.notes.push_back(
      fmt::format("only the features of type {} (to choose others, {})", brief(genes), remedy));
  return genes;
}

SparseMatrix sparse_subset(const SparseMatrix& x, const Places& rows, const Places& columns) {
  std::vector<std::int32_t> new_rows(x.shape().rows, -1);
  for (std::int32_t i = 0; i < std::ssize(rows); ++i) new_rows[rows[i]] = i;
  std::vector<SparseMatrix::Entry> entries;
  for (std::int32_t j = 0; j < std::ssize(columns); ++j) {
    for (Index at = x.starts()[columns[j]]; at < x.starts()[columns[j] + 1]; ++at) {
      if (const std::int32_t row = new_rows[x.rows()[at]]; row >= 0)
        entries.push_back({row, j, x.values()[at]});
    }
  }
  return {{std::ssize(rows), std::ssize(columns)}, std::move(entries)};
}

/// Keeps the entries' type and order, so that a mapped file is read once from its start to its end.
LoadedMatrix dense_subset(const MatrixView& x, const Places& rows, const Places& columns, Storage keep) {
  const bool is_row_major = x.row_stride() > x.column_stride();
  const MatrixView by_columns = is_row_major ? x.transposed() : x;
  const Places& inner = is_row_major ? columns : rows;
  const Places& outer = is_row_major ? rows : columns;
  const auto copy = [&]<class T>(const T* source) {
    EntryPointer entries = static_cast<T*>(nullptr);
    LoadedMatrix subset =
        LoadedMatrix::allocate({std::ssize(rows), std::ssize(columns)}, is_row_major, keep, entries);
    T* next = std::get<T*>(entries);
    for (Index j = 0; j < std::ssize(outer); ++j) {
      const T* const line = source + outer[j] * by_columns.column_stride();
      for (const Index i : inner) *next++ = line[i * by_columns.row_stride()];
      if (j % (1 + kernels::kSmallPanel / by_columns.rows()) != 0) continue;
      kernels::release(x);
      kernels::release(subset.view());
    }
    return subset;
  };
  return std::visit(copy, x.data());
}

std::vector<std::string> labels_at(const std::vector<std::string>& labels, const Places& places) {
  std::vector<std::string> chosen(labels.empty() ? 0 : places.size());
  for (std::size_t i = 0; i < chosen.size(); ++i) chosen[i] = labels[places[i]];
  return chosen;
}

}  // namespace

Places chosen_columns(const std::filesystem::path& path, const SideChoice& choice, Index count,
                      const std::vector<std::string>& labels, Reading& reading) {
  return chosen_along(path, choice, {"column", count, labels, {}}, reading, reading.unwanted.columns);
}

Input subset_of(const std::filesystem::path& path, Input whole, const Choices& choices,
                const Resources& resources) {
  const auto only_type = choices.rows.keep.empty() ? usual_type(path, whole) : std::nullopt;
  if (!only_type && !choices.rows.is_given() && !choices.columns.is_given()) return whole;
  host_budget(resources).require(static_cast<double>(whole.shape.rows + whole.shape.columns) * sizeof(Index),
                                 path.string());
  Input input = whole;
  const Side all_rows{"row", whole.shape.rows, whole.labels.rows, whole.feature_types, only_type};
  const Places rows = chosen_along(path, choices.rows, all_rows, input.reading, input.reading.unwanted.rows);
  const Places columns =
      chosen_columns(path, choices.columns, whole.shape.columns, whole.labels.columns, input.reading);
  input.shape = {std::ssize(rows), std::ssize(columns)};
  if (input.shape == whole.shape) return whole;

  input.labels = {labels_at(whole.labels.rows, rows), labels_at(whole.labels.columns, columns)};
  input.feature_types = labels_at(whole.feature_types, rows);
  // Some of an image's pixels are no image.
  if (input.shape.rows < whole.shape.rows) input.images.reset();
  input.is_mapped = false;
  const double whole_bytes = whole.shape.cells() * static_cast<double>(whole.entry_bytes);
  input.read = [read = whole.read, rows, columns, whole_bytes, resources](Storage keep) {
    // The job has planned its memory for the subset alone.
    const bool is_large = whole_bytes > host_budget(resources).bytes / 4;
    const LoadedMatrix x = read(is_large ? Storage::kOnDisk : keep);
    const SparseMatrix* const sparse = x.data().sparse();
    return sparse != nullptr ? LoadedMatrix(sparse_subset(*sparse, rows, columns))
                             : dense_subset(x.view(), rows, columns, keep);
  };
  return input;
}

}  // namespace snmf
