#include "host/core/input_watch.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <mutex>
#include <set>
#include <utility>

#include "host/core/files.hpp"

namespace snmf {

/// A mapped file that is watched from its construction until `stop_watching`.
class InputWatch::File {
 public:
  File(std::filesystem::path path, void* start, std::size_t bytes)
      : path_(std::move(path)),
        descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC)),
        first_stamp_(stamp()),
        start_(start),
        bytes_(bytes) {
    const std::lock_guard lock(mutex_);
    if (watched_.empty()) {
      struct sigaction action {};
      action.sa_sigaction = on_bus_error;
      action.sa_flags = SA_SIGINFO;
      sigaction(SIGBUS, &action, &programs_action_);
    }
    watched_.insert(this);
  }

  /// A change to the file no longer matters after this.
  void stop_watching() {
    const std::lock_guard lock(mutex_);
    if (watched_.erase(this) == 0) return;
    has_changed_ = has_changed_ || stamp() != first_stamp_;
    close(descriptor_);
    if (watched_.empty()) sigaction(SIGBUS, &programs_action_, nullptr);
  }

  void require_unchanged() {
    const std::lock_guard lock(mutex_);
    if (has_changed_ || (watched_.contains(this) && stamp() != first_stamp_)) {
      refuse_file(
          path_,
          "was changed or became unreadable while the job was using it; nothing was saved after that, "
          "so with the same data the same command goes on from where it stopped");
    }
  }

 private:
  using Stamp = std::array<std::int64_t, 3>;

  /// Of the file that is mapped, even if its name has been given to another.
  [[nodiscard]] Stamp stamp() const {
    struct stat status {};
    fstat(descriptor_, &status);
    return {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
  }

  /// Returns whether the fault at `address` was in a watched file, whose pages are then all zeros.
  static bool blank_file_at(const void* address) {
    // No thread reads a mapping while it holds the lock, so a fault may take it.
    const std::lock_guard lock(mutex_);
    for (File* const file : watched_) {
      if (address < file->start_ || address >= static_cast<char*>(file->start_) + file->bytes_) continue;
      file->has_changed_ = true;
      return mmap(file->start_, file->bytes_, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
             MAP_FAILED;
    }
    return false;
  }

  static void on_bus_error(int signal, siginfo_t* cause, void* /*context*/) {
    const bool is_fault = cause->si_code > 0;
    if (is_fault && blank_file_at(cause->si_addr)) return;
    sigaction(signal, &programs_action_, nullptr);
    // A fault comes again by itself, when its instruction is repeated.
    if (!is_fault) std::raise(signal);
  }

  static inline std::mutex mutex_;
  static inline std::set<File*> watched_;
  static inline struct sigaction programs_action_ {};

  std::filesystem::path path_;
  int descriptor_;
  Stamp first_stamp_;
  void* start_;
  std::size_t bytes_;
  bool has_changed_ = false;
};

namespace {

thread_local InputWatch* innermost_watch = nullptr;

}  // namespace

InputWatch::InputWatch() : outer_(std::exchange(innermost_watch, this)) {}

InputWatch::~InputWatch() {
  for (const auto& file : files_) file->stop_watching();
  innermost_watch = outer_;
}

void InputWatch::require_unchanged() {
  if (innermost_watch == nullptr) return;
  for (const auto& file : innermost_watch->files_) file->require_unchanged();
}

std::shared_ptr<void> InputWatch::add(const std::filesystem::path& path, std::shared_ptr<void> mapping,
                                      std::size_t bytes) {
  if (innermost_watch == nullptr) return mapping;
  void* const start = mapping.get();
  const auto file = innermost_watch->files_.emplace_back(std::make_shared<File>(path, start, bytes));
  // The deleter owns the mapping, which thus outlives its watch.
  return {start, [file, mapping = std::move(mapping)](void*) { file->stop_watching(); }};
}

}  // namespace snmf
