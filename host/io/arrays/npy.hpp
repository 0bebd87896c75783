// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <istream>
#include <memory>

#include "host/core/files.hpp"
#include "host/io/arrays/array.hpp"
#include "host/io/row_source.hpp"

namespace snmf {

/// Up to three dimensions of bool, integer or floating-point numbers, in either order and byte order.
Input open_npy(const std::filesystem::path& path);

/// A stream in .npy format: a file, or a member of a .npz archive.
struct NpySource {
  /// For messages.
  std::filesystem::path name;
  std::uintmax_t bytes;
  std::function<std::unique_ptr<std::istream>()> open;
};
Input open_npy(const NpySource& source);

Variable npy_variable(const std::string& name, const NpySource& source);

struct NpyHeader {
  std::string text;
  std::size_t data_start;
};
/// Leaves the stream at its first entry.
NpyHeader read_npy_header(const std::filesystem::path& path, std::istream& file);

/// A float64 file in C order. `as_vector` writes one dimension.
Content npy_content(Shape shape, RowSource rows, bool as_vector = false);
std::string npy_bytes(const Matrix& matrix, bool as_vector = false);

}  // namespace snmf
