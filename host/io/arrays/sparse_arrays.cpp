#include "host/io/arrays/sparse_arrays.hpp"

#include <fmt/format.h>

#include "host/core/checks.hpp"
#include "host/core/files.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_number(const fs::path& path, double value, Index least, Index most,
                                const char* what) {
  refuse_file(path, fmt::format("is damaged: {} is {}, not from {} to {}", what, value, least, most));
}

inline Index whole_number(const fs::path& path, double value, Index least, Index most, const char* what) {
  const bool is_in_range = value >= static_cast<double>(least) && value <= static_cast<double>(most);
  if (!is_in_range || static_cast<double>(static_cast<Index>(value)) != value)
    refuse_number(path, value, least, most, what);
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

  /// The first `wanted` of a column's numbers, each of which must be below `length`.
  [[nodiscard]] std::vector<std::int32_t> indices(const MatrixView& column, Index wanted,
                                                  Index length) const {
    std::vector<std::int32_t> places(wanted);
    const auto take = [&](const auto* stored) {
      for (Index i = 0; i < wanted; ++i) {
        places[i] = static_cast<std::int32_t>(
            whole_number(path, stored[i * column.row_stride()], 0, length - 1, "an index"));
      }
    };
    std::visit(take, column.data());
    return places;
  }

  [[nodiscard]] std::vector<double> values(Index wanted) const {
    const LoadedMatrix stored = array("data", {count, 1});
    std::vector<double> result(wanted);
    stored.view().block(0, 0, {wanted, 1}).copy_to(result.data(), wanted);
    return result;
  }

  /// The arrays as the compressed columns of a matrix of this shape.
  [[nodiscard]] SparseMatrix compressed(Shape as_columns) const {
    const LoadedMatrix stored = array("indptr", {as_columns.columns + 1, 1});
    std::vector starts{whole_number(path, stored.view()(0, 0), 0, 0, "the first of indptr")};
    for (Index line = 1; line <= as_columns.columns; ++line)
      starts.push_back(
          whole_number(path, stored.view()(line, 0), starts.back(), count, "an entry of indptr"));
    const Index used = starts.back();
    std::vector<std::int32_t> rows = indices(array("indices", {count, 1}).view(), used, as_columns.rows);
    return {as_columns, std::move(starts), std::move(rows), values(used)};
  }

  [[nodiscard]] std::vector<SparseMatrix::Entry> listed() const {
    std::vector<SparseMatrix::Entry> entries(count);
    const auto fill = [&](auto field, const auto& numbers) {
      for (Index i = 0; i < count; ++i) entries[i].*field = numbers[i];
    };
    fill(&SparseMatrix::Entry::value, values(count));
    const bool are_together = format == SparseFormat::kCoordinates;
    const LoadedMatrix both = are_together ? array("coords", {2, count}) : LoadedMatrix();
    const auto places = [&](const char* name, Index row_in_both, Index length) {
      return are_together ? indices(both.view().block(row_in_both, 0, {1, count}).transposed(), count, length)
                          : indices(array(name, {count, 1}).view(), count, length);
    };
    fill(&SparseMatrix::Entry::row, places("row", 0, shape.rows));
    fill(&SparseMatrix::Entry::column, places("col", 1, shape.columns));
    return entries;
  }

  SparseMatrix operator()() const {
    if (format == SparseFormat::kByColumns) return compressed(shape);
    if (format == SparseFormat::kByRows) return compressed(shape.transposed()).transposed();
    return {shape, listed()};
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
