#include "host/results/folder_lock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "host/core/files.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_folder(const fs::path& folder, std::string_view cause) {
  refuse_file(folder, fmt::format("cannot be used as the result folder: {}", cause));
}

bool is_at(int file, const fs::path& path) {
  struct stat opened {};
  struct stat named {};
  return fstat(file, &opened) == 0 && lstat(path.c_str(), &named) == 0 && opened.st_ino == named.st_ino;
}

}  // namespace

FolderLock::FolderLock(const fs::path& folder) : path_(fs::absolute(folder) / ".snmf.lock") {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) refuse_folder(folder, error.message());
  // The last holder removes the file, perhaps after it was opened here.
  while (true) {
    file_ = open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (file_ < 0) refuse_folder(folder, std::strerror(errno));
    struct flock whole {};
    whole.l_type = F_WRLCK;
    const int fault = fcntl(file_, F_OFD_SETLK, &whole) == 0 ? 0 : errno;
    const bool is_in_use = fault == EAGAIN || fault == EACCES;
    // Some network file systems have no locks, which is no reason to refuse them.
    if (!is_in_use && (fault != 0 || is_at(file_, path_))) return;
    close(file_);
    if (is_in_use) refuse_file(folder, "is in use by another snmf process");
  }
}

FolderLock::~FolderLock() {
  unlink(path_.c_str());
  close(file_);
}

}  // namespace snmf
