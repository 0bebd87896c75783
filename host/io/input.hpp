// An input is opened first, which keeps none of its entries, so that a job too big is refused before it is
// loaded.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "host/io/loaded_matrix.hpp"

namespace snmf {

/// What is absent is found from the file, or refused if the file leaves it open.
struct TableOptions {
  /// A space stands for any run of blanks.
  std::optional<char> delimiter;
  std::optional<char> decimal;
  std::optional<bool> header;
  std::optional<bool> row_labels;
  /// Whether a last row or column named "Total" is data.
  std::optional<bool> keeps_totals;
  /// Of a file with no byte-order mark.
  std::string encoding = "utf-8";
  /// How many leading columns are labels, in place of `row_labels`.
  std::optional<Index> label_columns = std::nullopt;
};

struct ReadOptions {
  std::optional<std::string> variable;
  /// The height and width that every image is brought to.
  std::optional<Shape> resize;
  TableOptions table;
  bool zeroes_negatives = false;
};

/// Each is empty or complete.
struct Labels {
  std::vector<std::string> rows;
  std::vector<std::string> columns;
};

struct Input {
  /// Such as "table".
  std::string format;
  Shape shape;
  std::size_t entry_bytes = sizeof(float);
  /// At most this many, if it is sparse; else 0.
  Index nonzeros = 0;
  /// Its own file is mapped, wherever it is to be kept.
  bool is_mapped = false;
  std::function<LoadedMatrix(Keep)> read;
  /// A one-dimensional array, taken as one column.
  bool is_vector = false;
  Labels labels;
  /// For a folder or a stack: each image's height and width. A folder's files are its column labels.
  std::optional<Shape> image_shape;
  /// Of image files: the grey value of white. Otherwise 0.
  Index white = 0;
  /// How it was read, in phrases for the user.
  std::vector<std::string> notes;

  [[nodiscard]] LoadedMatrix load(Keep keep = Keep::kInMemory) const { return read(keep); }
};

Input open_input(const std::filesystem::path& path, const ReadOptions& options = {});

/// For a job that has no use for sparseness.
Input as_dense(Input input);

/// For the readers of sparse files: checks the shape, and names the file in any fault of the entries.
Input sparse_input(const std::filesystem::path& path, Shape shape, Index nonzeros,
                   std::function<std::vector<SparseMatrix::Entry>()> read_entries);

}  // namespace snmf
