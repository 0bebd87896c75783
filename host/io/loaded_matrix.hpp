// An input's entries: in memory, in a mapping of its file, or in a mapping of a temporary one.
#pragma once

#include <filesystem>
#include <memory>

#include "snmf/sparse.hpp"

namespace snmf {

enum class Storage { kInMemory, kOnDisk };

/// A pointer to writable entries. A null pointer is used to name the type alone.
using EntryPointer = std::variant<float*, double*, std::uint8_t*, std::uint16_t*>;

inline std::size_t entry_bytes_of(EntryPointer entries) {
  return std::visit([](auto* data) { return sizeof *data; }, entries);
}

/// Copies share their entries.
class LoadedMatrix {
 public:
  LoadedMatrix() = default;
  explicit LoadedMatrix(SparseMatrix sparse) : sparse_(std::make_shared<SparseMatrix>(std::move(sparse))) {}
  LoadedMatrix(const MatrixView& dense, std::shared_ptr<void> storage)
      : dense_(dense), storage_(std::move(storage)) {}

  /// Allocates zeros of the type that `entries` names, and points `entries` at them.
  static LoadedMatrix allocate(Shape shape, bool is_row_major, Storage keep, EntryPointer& entries);

  /// Maps entries of type `type` that start at byte `offset` of a file.
  static LoadedMatrix map(const std::filesystem::path& path, std::size_t offset, Shape shape,
                          bool is_row_major, EntryPointer type);

  [[nodiscard]] DataView data() const { return sparse_ ? DataView(*sparse_) : dense_; }
  [[nodiscard]] Shape shape() const { return data().shape(); }
  /// Empty for a sparse matrix.
  [[nodiscard]] const MatrixView& view() const { return dense_; }

  void transpose() {
    dense_ = dense_.transposed();
    if (sparse_) sparse_ = std::make_shared<SparseMatrix>(sparse_->transposed());
  }

 private:
  MatrixView dense_ = Matrix().view();
  std::shared_ptr<void> storage_;
  std::shared_ptr<const SparseMatrix> sparse_;
};

}  // namespace snmf
