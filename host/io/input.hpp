// Opening an input finds its shape and labels but keeps no entries, so that a job that is too big is refused
// before loading.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "host/io/images/image.hpp"
#include "host/io/labels.hpp"
#include "host/io/loaded_matrix.hpp"
#include "host/io/selection.hpp"
#include "host/io/tables/options.hpp"
#include "snmf/devices.hpp"

namespace snmf {

struct ImageOptions {
  /// The height and width that every image file is brought to.
  std::optional<Shape> resize = std::nullopt;
  bool is_rgb = false;
  bool is_row_major = false;
  bool skips_unreadable = false;

  [[nodiscard]] ImageLayout layout(Shape shape) const { return {shape, is_rgb ? 3 : 1, is_row_major}; }
};

struct ReadOptions {
  std::optional<std::string> variable = std::nullopt;
  ImageOptions images = {};
  TableOptions table = {};
  bool zeroes_negatives = false;
  /// Whether three dimensions are known to be a stack of matrices.
  bool is_stack = false;
  /// Rows and columns are those of the input as it is read, before any transposing.
  Choices choices = {};
  /// The job knows that a plain matrix holds flattened images, so their colours and order have a meaning.
  bool knows_image_shape = false;
  /// One image is one column, as in a set, and not the matrix of its grey values.
  bool flattens_lone_image = false;
  Resources resources = {};
};

/// How an input was read.
struct Reading {
  /// In phrases for the user.
  std::vector<std::string> notes;
  /// A phrase for each column, range of lines or file that is not in the matrix.
  std::vector<std::string> left_out;
  /// Whether rows or columns were left out of an input that is no table.
  bool is_subset = false;
  /// How it was read, so that new samples can be read the same way. See TableOptions and SideChoice.
  std::optional<Notation> notation;
  Labels unwanted;
  std::vector<std::string> label_names;
  /// The first row's number, 0 or 1, if the only row labels were a running count.
  std::optional<Index> first_count;
};

struct Input {
  /// Such as "table".
  std::string format;
  Shape shape;
  std::size_t entry_bytes = sizeof(float);
  /// An upper bound for a sparse input, and 0 for a dense one.
  Index nonzeros = 0;
  /// `read` memory-maps the input's own file, whatever `Keep` asks for.
  bool is_mapped = false;
  std::function<LoadedMatrix(Storage)> read;
  /// Its three dimensions may be one image's height, width and colours, and no stack.
  bool may_be_colour_image = false;
  /// A one-dimensional array, taken as one column.
  bool is_vector = false;
  Labels labels;
  /// For single-cell counts that say so, what each row measures, such as "Gene Expression".
  std::vector<std::string> feature_types;
  /// Set for image files or a stack of images. The files' names are the column labels.
  std::optional<ImageLayout> images;
  /// Of image files: the grey value of white. Otherwise 0.
  Index white = 0;
  Reading reading;

  [[nodiscard]] LoadedMatrix load(Storage keep = Storage::kInMemory) const { return read(keep); }
};

/// Judged by the file's extension if that is a known one, and else by its first bytes.
std::string input_format(const std::filesystem::path& path);

inline bool is_image_set(std::string_view format) {
  return format == "image folder" || format == "image archive";
}

/// Throws InputError for an option that does not apply to this input.
Input open_input(const std::filesystem::path& path, const ReadOptions& options = {});

/// As `open_input`, for an array that the caller holds.
Input with_options_applied(Input array, const ReadOptions& options);

/// Makes a sparse input load as a dense matrix.
Input as_dense(Input input);

/// For the readers of sparse files. It checks the shape.
Input sparse_input(const std::filesystem::path& path, Shape shape, Index nonzeros,
                   std::function<SparseMatrix()> read);
/// The same from entries that are not yet checked. It adds the file's name to errors about them.
Input sparse_input(const std::filesystem::path& path, Shape shape, Index nonzeros,
                   std::function<std::vector<SparseMatrix::Entry>()> read_entries);

}  // namespace snmf
