#include "host/io/input.hpp"

#include <fmt/format.h>

#include <map>

#include "host/core/files.hpp"
#include "host/io/archive.hpp"
#include "host/io/arrays/formats.hpp"
#include "host/io/arrays/npy.hpp"
#include "host/io/images/image_set.hpp"
#include "host/io/limits.hpp"
#include "host/io/negative.hpp"
#include "host/io/setting_scopes.hpp"
#include "host/io/subset.hpp"
#include "host/io/tables/table.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kSniffedBytes = 512;

[[noreturn]] void refuse_format(const fs::path& path) {
  refuse_file(
      path,
      "is in a format that snmf does not read; save a table as CSV (gzipped or not), an array as .npy, and "
      "images as PNG in a folder or an archive");
}

/// Text in UTF-16 or UTF-32 has zero bytes too, but never six in a row.
bool is_binary(std::string_view start) {
  return start.find(std::string_view("\0\0\0\0\0\0", 6)) != std::string_view::npos;
}

Input open_as(const std::string& format, const fs::path& path, const ReadOptions& options) {
  if (format == "npz") return open_npz(path, options.variable);
  if (format == "MATLAB") return open_matlab(path, options.variable);
  if (format == "HDF5") return open_hdf5(path, options.variable);
  if (format == "10x folder") return open_ten_x_folder(path);
  if (format == "image" && !options.flattens_lone_image) return open_image(path, options.images);
  if (format == "image") return open_image_set(path, options.images, {});
  if (is_image_set(format)) return open_image_set(path, options.images, options.choices.columns);
  if (format == "npy") return open_npy(path);
  if (format == "IDX") return open_idx(path);
  if (format == "MatrixMarket") return open_matrix_market(path);
  return open_table(path, options.table, options.choices);
}

/// The choices that this format's reader has not applied itself.
Choices choices_left(const std::string& format, const Choices& choices) {
  if (format == "table") return {};
  return is_image_set(format) ? Choices{.rows = choices.rows} : choices;
}

/// Applies the options that hold for any format.
Input finished(const fs::path& path, const std::string& format, Input input, const ReadOptions& options) {
  check_scopes(path, {format, input.images || options.knows_image_shape}, options);
  input = with_image_layout(std::move(input), options.images);
  input = subset_of(path, std::move(input), choices_left(format, options.choices), options.resources);
  return options.zeroes_negatives ? with_negatives_zeroed(std::move(input)) : input;
}

}  // namespace

std::string input_format(const fs::path& path) {
  std::error_code unreadable;
  if (fs::is_directory(path, unreadable)) return is_ten_x_folder(path) ? "10x folder" : "image folder";
  if (size_of_file(path) == 0) refuse_file(path, "is empty");
  if (is_archive(path)) return "image archive";
  const bool is_gzipped = lowercase_extension(path) == ".gz";
  const std::string extension = lowercase_extension(is_gzipped ? path.stem() : path);
  for (const char* other : {".xlsx", ".xls", ".ods", ".parquet", ".feather", ".rds", ".rdata", ".pkl", ".bz2",
                            ".xz", ".zst", ".json"}) {
    if (extension == other) refuse_format(path);
  }
  std::string start(kSniffedBytes, '\0');
  start.resize(Unzipped(path).read(start.data(), start.size()));
  const std::map<std::string, std::string> by_name{
      {".npy", "npy"},          {".npz", "npz"},         {".mat", "MATLAB"},
      {".h5", "HDF5"},          {".hdf5", "HDF5"},       {".h5ad", "HDF5"},
      {".mtx", "MatrixMarket"}, {".mm", "MatrixMarket"}, {".idx", "IDX"}};
  const std::map<std::string, std::string> by_start{{"\x93NUMPY", "npy"},
                                                    {"\x89HDF", "HDF5"},
                                                    {"MATLAB 5.0 MAT", "MATLAB"},
                                                    {"MATLAB 7.3 MAT", "MATLAB"},
                                                    {"%%MatrixMarket", "MatrixMarket"}};
  std::string format =
      is_image_name(is_gzipped ? path.stem() : path) ? "image" : (is_idx(start) ? "IDX" : "table");
  for (const auto& [bytes, name] : by_start) format = start.starts_with(bytes) ? name : format;
  if (by_name.contains(extension)) format = by_name.at(extension);
  if (format == "table" && is_archive(path, start)) return "image archive";
  if (format == "table" && is_binary(start)) refuse_format(path);
  if (is_gzipped && format != "table" && format != "IDX" && format != "MatrixMarket")
    refuse_file(path, "must be unpacked first, with gunzip");
  return format;
}

Input open_input(const fs::path& path, const ReadOptions& options) {
  const std::string format = input_format(path);
  // As much as the format tells is checked before the file is read.
  check_scopes(path, {format}, options);
  Input input = open_as(format, path, options);
  input.format = format;
  if (input.may_be_colour_image && input.images && !options.is_stack) {
    refuse_file(
        path,
        fmt::format("is {} x {} x 3, like one image in colour; turn it to grey, or reshape it to a matrix",
                    input.shape.columns, input.images->shape.rows));
  }
  if (input.nonzeros == 0) check_claim(path, input.shape);
  return finished(path, format, std::move(input), options);
}

Input with_options_applied(Input array, const ReadOptions& options) {
  return finished({}, kArrayFormat, std::move(array), options);
}

Input as_dense(Input input) {
  if (input.nonzeros == 0) return input;
  check_claim("as a dense matrix, the input", input.shape);
  input.nonzeros = 0;
  input.read = [read = input.read](Storage keep) {
    const LoadedMatrix sparse = read(keep);
    EntryPointer entries = static_cast<double*>(nullptr);
    LoadedMatrix dense = LoadedMatrix::allocate(sparse.shape(), false, keep, entries);
    sparse.data().sparse()->for_each([&](Index row, Index column, double value) {
      std::get<double*>(entries)[row + column * sparse.shape().rows] = value;
    });
    return dense;
  };
  return input;
}

Input sparse_input(const std::filesystem::path& path, Shape shape, Index nonzeros,
                   std::function<SparseMatrix()> read) {
  check_lengths(path, shape);
  Input input;
  input.shape = shape;
  input.entry_bytes = sizeof(double);
  input.nonzeros = std::max<Index>(nonzeros, 1);
  input.read = [read = std::move(read)](Storage) { return LoadedMatrix(read()); };
  return input;
}

Input sparse_input(const std::filesystem::path& path, Shape shape, Index nonzeros,
                   std::function<std::vector<SparseMatrix::Entry>()> read_entries) {
  return sparse_input(path, shape, nonzeros, [path, shape, read_entries = std::move(read_entries)] {
    std::vector<SparseMatrix::Entry> entries = read_entries();
    try {
      return SparseMatrix(shape, std::move(entries));
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", path.string(), error.what()));
    }
  });
}

}  // namespace snmf
