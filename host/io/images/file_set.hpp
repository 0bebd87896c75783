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
  /// Returns a file's bytes, or throws InputError naming the file.
  using Bytes = std::function<std::string()>;
  using Work = std::function<void(const Bytes&)>;
  /// Called for each file in order, by one thread at a time. Returns the work to do on it, or null to skip
  /// it.
  using Plan = std::function<Work(Index place, const std::string& name)>;

  /// A folder, an archive, or else a set of one file.
  explicit FileSet(std::filesystem::path path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] bool is_one_file() const { return !is_archive_ && folder_.empty(); }

  /// The same files come in the same order every time. Their work is done on all cores.
  void walk(const Plan& plan) const;

 private:
  /// As Plan. `original` is the member that this one is a hard link to, or is empty.
  using MemberPlan = std::function<Work(Index place, const std::string& name, const std::string& original)>;

  void walk_once(const MemberPlan& plan) const;

  std::filesystem::path path_;
  bool is_archive_;
  /// Unless the set is an archive, its files are `folder_ / name` for each of `names_`.
  std::filesystem::path folder_;
  std::vector<std::string> names_;
};

}  // namespace snmf
