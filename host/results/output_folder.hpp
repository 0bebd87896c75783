// Who may write what in a result folder. A hidden manifest names the job and the files that snmf wrote.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "host/core/files.hpp"
#include "host/core/json.hpp"

namespace snmf {

/// Keeps other processes out of a folder, on this machine and on any that shares it over NFS. The lock is on
/// a hidden file, since NFS passes no lock on a directory to its server.
class FolderLock {
 public:
  /// Creates the folder. Throws InputError if it cannot be written, or is in use.
  explicit FolderLock(const std::filesystem::path& folder);
  ~FolderLock();
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

 private:
  std::filesystem::path path_;
  int file_ = -1;
};

/// Throws InputError if locks do not work where `file` lies. SQLite would take that for another program's
/// lock.
void require_locks(const std::filesystem::path& file);

inline constexpr int kFormatVersion = 1;
/// Version 1 stores lack the job's identity and the checksum.
inline constexpr int kStoreVersion = 2;
inline constexpr const char* kStoreName = "store.sqlite";
/// In a folder's job: the earlier values of settings that have changed since its store was begun.
inline constexpr const char* kBegunWith = "begun_with";

/// By file name.
using Files = std::map<std::string, Content>;

class OutputFolder {
 public:
  struct Claim {
    /// Equal for two runs of the same job.
    Json job;
    /// The files that the job may write.
    std::vector<std::string> names;
    /// The files that the job reads, which must not be replaced.
    std::vector<std::filesystem::path> inputs;
    bool overwrite = false;
    /// Gets any line that the user should read.
    std::function<void(const std::string&)> on_message = nullptr;
  };

  /// Creates and locks the folder. Throws InputError if that fails, if it holds another job, or if a file
  /// that snmf did not write, or that has been edited since, is in the way. Nothing in it changes before
  /// `claim_store` or `write`.
  OutputFolder(std::filesystem::path path, const Claim& claim);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const Json& job() const { return job_; }
  /// The job as its store knows it.
  [[nodiscard]] Json job_as_begun() const;
  /// The folder and its store now belong to the job with these changes.
  void amend_job(const Json& changes);
  /// The path of a file that snmf wrote here. Empty for any other, such as a user's own of the same name.
  [[nodiscard]] std::filesystem::path own(const std::string& name) const;
  /// Whether this job has left a store here.
  [[nodiscard]] bool has_store() const;
  /// Deletes any other job's store, and returns the path for this job's. Other results stay until `write`.
  std::filesystem::path claim_store();

  /// Replaces the results that snmf wrote here before. If any file cannot be written, none changes. The
  /// comments in config.json are kept.
  void write(Files files);
  /// Like `write`, but keeps the other results.
  void add(const Files& files);

  /// The job that a folder holds, to claim it again. Empty if it has no manifest.
  static Json job_in(const std::filesystem::path& path);
  /// The store's version according to the manifest. A store with an older version is not this folder's.
  static int store_version_in(const std::filesystem::path& path);

 private:
  void replace(const Files& files, std::set<std::string> names);
  void read_manifest(const Claim& claim);
  [[nodiscard]] std::string manifest(const std::set<std::string>& names) const;
  void remove_other_store();
  void find_changed(const Claim& claim);
  void set_changed_arrays_aside();

  std::filesystem::path path_;
  Json job_;
  FolderLock lock_;
  std::function<void(const std::string&)> on_message_;
  std::set<std::string> written_;
  /// The acceptable hashes of each file, by name: the new one and the previous, which a kill during a write
  /// leaves.
  Json hashes_ = Json::object();
  std::vector<std::string> changed_arrays_;
  int store_version_ = 1;
  bool holds_this_job_ = false;
};

/// Throws InputError if the folder holds no finished result.
Json read_summary(const std::filesystem::path& folder);

}  // namespace snmf
