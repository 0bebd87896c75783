#include "host/io/arrays/sparse_arrays.hpp"

#include <fmt/format.h>

#include "host/core/checks.hpp"
#include "host/core/files.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

using EntryList = std::vector<SparseMatrix::Entry>;
using IndexField = std::int32_t SparseMatrix::Entry::*;
constexpr IndexField kRow = &SparseMatrix::Entry::row;
constexpr IndexField kColumn = &SparseMatrix::Entry::column;

Index whole_number(const fs::path& path, double value, Index least, Index most, const char* what) {
  if (!(value >= static_cast<double>(least) && value <= static_cast<double>(most) &&
        value == std::floor(value)))
    refuse_file(path, fmt::format("is damaged: {} is {}, not from {} to {}", what, value, least, most));
  return static_cast<Index>(value);
}

struct StoredMatrix {
  fs::path path;
  SparseFormat format;
  Shape shape;
  Index count;
  ArrayOpener open;

  /// Checks the array's shape before loading it, so that it takes no more memory than was planned.
  [[nodiscard]] LoadedMatrix array(const std::string& name, Shape wanted) const {
    const Input input = open(name);
    if (input.shape != wanted) {
      refuse_file(path, fmt::format("is damaged: \"{}\" has {:.0f} entries, not {:.0f}", name,
                                    input.shape.cells(), wanted.cells()));
    }
    return input.load();
  }

  [[nodiscard]] Index length(IndexField place) const { return place == kRow ? shape.rows : shape.columns; }

  void fill_places(const MatrixView& places, Index column, IndexField place, EntryList& entries) const {
    for (Index i = 0; i < std::ssize(entries); ++i)
      entries[i].*place =
          static_cast<std::int32_t>(whole_number(path, places(i, column), 0, length(place) - 1, "an index"));
  }

  void fill_from_starts(IndexField place, EntryList& entries) const {
    const LoadedMatrix loaded = array("indptr", {length(place) + 1, 1});
    const MatrixView starts = loaded.view();
    Index next = whole_number(path, starts(0, 0), 0, 0, "the first of indptr");
    for (Index line = 0; line < length(place); ++line) {
      const Index end = whole_number(path, starts(line + 1, 0), next, count, "an entry of indptr");
      for (; next < end; ++next) entries[next].*place = static_cast<std::int32_t>(line);
    }
    entries.resize(next);
  }

  EntryList operator()() const {
    EntryList entries(count);
    {
      const LoadedMatrix values = array("data", {count, 1});
      for (Index i = 0; i < count; ++i) entries[i].value = values.view()(i, 0);
    }
    if (format == SparseFormat::kCoordinates) {
      const LoadedMatrix places = array("coords", {2, count});
      fill_places(places.view().transposed(), 0, kRow, entries);
      fill_places(places.view().transposed(), 1, kColumn, entries);
    } else if (format == SparseFormat::kRowsAndColumns) {
      fill_places(array("row", {count, 1}).view(), 0, kRow, entries);
      fill_places(array("col", {count, 1}).view(), 0, kColumn, entries);
    } else {
      const bool by_rows = format == SparseFormat::kByRows;
      fill_from_starts(by_rows ? kRow : kColumn, entries);
      fill_places(array("indices", {count, 1}).view(), 0, by_rows ? kColumn : kRow, entries);
    }
    return entries;
  }
};

}  // namespace

Shape stored_shape(const fs::path& path, const Input& sizes) {
  if (sizes.shape != Shape{2, 1}) return stored_shape(path, std::vector<double>{});
  const LoadedMatrix loaded = sizes.load();
  return stored_shape(path, std::vector{loaded.view()(0, 0), loaded.view()(1, 0)});
}

Shape stored_shape(const fs::path& path, const std::vector<double>& sizes) {
  if (sizes.size() != 2) refuse_file(path, "does not have two dimensions; reshape it to a matrix");
  return {whole_number(path, sizes[0], 0, kMostLength, "the number of rows"),
          whole_number(path, sizes[1], 0, kMostLength, "the number of columns")};
}

Input sparse_from_arrays(const fs::path& path, SparseFormat format, Shape shape, ArrayOpener open) {
  const Index count = open("data").shape.rows;
  return sparse_input(path, shape, count, StoredMatrix{path, format, shape, count, std::move(open)});
}

}  // namespace snmf
