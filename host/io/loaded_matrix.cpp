#include "host/io/loaded_matrix.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "host/core/files.hpp"
#include "host/core/input_watch.hpp"
#include "host/core/memory.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

/// Maps `file` and closes it. A negative `file` gives anonymous memory.
std::shared_ptr<void> mapping(int file, std::size_t bytes, int protection) {
  void* const start =
      mmap(nullptr, bytes, protection, file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, file, 0);
  if (file >= 0) close(file);
  if (start == MAP_FAILED) throw std::bad_alloc();
  return {start, [bytes](void* memory) { munmap(memory, bytes); }};
}

/// The file is unlinked at once, so it disappears when the process ends.
int temporary_file(std::size_t bytes) {
  // /tmp often lies in memory.
  const char* const chosen = std::getenv("TMPDIR");
  const fs::path folder = chosen != nullptr ? chosen : "/var/tmp";
  const auto refuse = [&](int error) {
    refuse_file(
        folder,
        fmt::format(
            "cannot take the {} of an input that is too big for memory ({}); set TMPDIR to another folder",
            format_bytes(static_cast<double>(bytes)), std::strerror(error)));
  };
  std::error_code unknown;
  if (fs::space(folder, unknown).available < bytes) refuse(ENOSPC);
  std::string name = folder / "snmf-XXXXXX";
  const int file = mkstemp(name.data());
  if (file < 0) refuse(errno);
  unlink(name.c_str());
  // A full disk must show now, and not as a signal when a page is written.
  if (const int error = posix_fallocate(file, 0, static_cast<off_t>(bytes)); error != 0)
    close(file), refuse(error);
  return file;
}

MatrixView view_at(void* start, Shape shape, bool is_row_major, EntryPointer& entries) {
  const auto place = [&]<class T>(T*& data) -> MatrixView::Pointer { return data = static_cast<T*>(start); };
  return (is_row_major ? MatrixView::row_major : MatrixView::column_major)(std::visit(place, entries), shape);
}

}  // namespace

LoadedMatrix LoadedMatrix::allocate(Shape shape, bool is_row_major, Storage keep, EntryPointer& entries) {
  const std::size_t bytes = std::max<Index>(1, shape.rows * shape.columns) * entry_bytes_of(entries);
  const auto storage =
      mapping(keep == Storage::kOnDisk ? temporary_file(bytes) : -1, bytes, PROT_READ | PROT_WRITE);
  // Matrix products read many distant columns at once, which is slow with small pages.
  if (keep == Storage::kInMemory) madvise(storage.get(), bytes, MADV_HUGEPAGE);
  const MatrixView view = view_at(storage.get(), shape, is_row_major, entries);
  return {keep == Storage::kOnDisk ? view.paged() : view, storage};
}

LoadedMatrix LoadedMatrix::map(const fs::path& path, std::size_t offset, Shape shape, bool is_row_major,
                               EntryPointer type) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) refuse_file(path, fmt::format("cannot be read: {}", std::strerror(errno)));
  const std::size_t bytes = offset + shape.rows * shape.columns * entry_bytes_of(type);
  const auto storage = InputWatch::add(path, mapping(file, bytes, PROT_READ), bytes);
  return {view_at(static_cast<char*>(storage.get()) + offset, shape, is_row_major, type).paged(), storage};
}

}  // namespace snmf
