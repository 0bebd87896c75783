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
#include "host/io/tables/options.hpp"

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
};

/// How an input was read.
struct Reading {
  /// In phrases for the user.
  std::vector<std::string> notes;
  /// A phrase for each column, range of lines or file that is not in the matrix.
  std::vector<std::string> left_out;
  /// How a table was read, so that new samples can be read the same way. See TableOptions.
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
  /// Set for image files or a stack of images. The files' names are the column labels.
  std::optional<ImageLayout> images;
  /// Of image files: the grey value of white. Otherwise 0.
  Index white = 0;
  Reading reading;

  [[nodiscard]] LoadedMatrix load(Storage keep = Storage::kInMemory) const { return read(keep); }
};

Input open_input(const std::filesystem::path& path, const ReadOptions& options = {});

/// Applies the options that hold for any format: the images' layout, and zeroing negative entries.
Input with_options_applied(Input input, const ReadOptions& options);

/// Whether it is an image, or a folder or an archive of them.
bool holds_image_files(const std::filesystem::path& path);

/// Makes a sparse input load as a dense matrix.
Input as_dense(Input input);

/// For the readers of sparse files: checks the shape, and adds the file's name to errors about entries.
Input sparse_input(const std::filesystem::path& path, Shape shape, Index nonzeros,
                   std::function<std::vector<SparseMatrix::Entry>()> read_entries);

}  // namespace snmf
