#pragma once

#include <filesystem>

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

}  // namespace snmf
