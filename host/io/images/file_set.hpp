// The files of a folder or of an archive, for many threads to work through.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "snmf/matrix.hpp"

namespace snmf {

class FileSet {
 public:
  /// Gives a file's bytes, or throws InputError with its name and fault.
  using Bytes = std::function<std::string()>;
  using Work = std::function<void(const Bytes&)>;
  /// Is asked about each file in turn, by one thread at a time. Gives what to do with its bytes, or null.
  using Plan = std::function<Work(Index place, const std::string& name)>;

  /// A folder, an archive, or else a set of one file.
  explicit FileSet(std::filesystem::path path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] bool is_one_file() const { return !is_archive_ && folder_.empty(); }

  /// The same files come in the same order every time. Their work is done on all cores.
  void walk(const Plan& plan) const;

 private:
  std::filesystem::path path_;
  bool is_archive_;
  /// Otherwise the files lie here, under these names.
  std::filesystem::path folder_;
  std::vector<std::string> names_;
};

}  // namespace snmf
