// A job reads a mapped input for as long as it runs. If the file is written to meanwhile, the job would mix
// two matrices, and if the file is cut short, the system would end the process with SIGBUS.
#pragma once

#include <filesystem>
#include <memory>
#include <vector>

namespace snmf {

/// Watches the files that its thread maps while it exists. For that long, such a file reads as zeros once it
/// has been cut short. Any other SIGBUS goes to the program's own handler, which is put back at the end.
class InputWatch {
 public:
  /// Returns what `work` does, unless a file that it mapped has changed. That is an InputError, in place of
  /// any other error that the changed data caused.
  template <class Work>
  static auto during(const Work& work) {
    const InputWatch watch;
    try {
      auto result = work();
      require_unchanged();
      return result;
    } catch (...) {
      require_unchanged();
      throw;
    }
  }

  /// Throws InputError, naming the file, if one that this thread watches has changed. Call it before saving
  /// anything that was computed from the data.
  static void require_unchanged();

  /// Returns `mapping`, which is watched until it is released if this thread has a watch.
  static std::shared_ptr<void> add(const std::filesystem::path& path, std::shared_ptr<void> mapping,
                                   std::size_t bytes);

  InputWatch(const InputWatch&) = delete;
  InputWatch& operator=(const InputWatch&) = delete;

  class File;

 private:
  InputWatch();
  ~InputWatch();

  /// A job may run inside another's callback.
  InputWatch* outer_;
  std::vector<std::shared_ptr<File>> files_;
};

}  // namespace snmf
