#include "host/results/output_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <deque>
#include <utility>

#include "host/core/files.hpp"
#include "host/core/hash.hpp"
#include "host/core/input_watch.hpp"
#include "host/core/spelling.hpp"
#include "host/io/folder.hpp"
#include "host/results/config_comments.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLockName = ".snmf.lock";

[[noreturn]] void refuse_folder(const fs::path& folder, std::string_view cause) {
  refuse_file(folder, fmt::format("cannot be used as the result folder: {}", cause));
}

bool is_at(int file, const fs::path& path) {
  struct stat opened {};
  struct stat named {};
  return fstat(file, &opened) == 0 && lstat(path.c_str(), &named) == 0 && opened.st_ino == named.st_ino;
}

bool is_held_by_another(int lock_fault) { return lock_fault == EAGAIN || lock_fault == EACCES; }

std::string first_difference(const Json& there, const Json& here) {
  for (const auto& [key, value] : here.items()) {
    const Json other = there.value(key, Json());
    if (other == value) continue;
    if (other.is_object() && value.is_object()) return first_difference(other, value);
    if (key.ends_with("_hash")) return fmt::format("its {} differs", key.substr(0, key.size() - 5));
    if (!there.contains(key)) return fmt::format("its {} is not {}", key, brief(value));
    return fmt::format("its {} is {}, not {}", key, brief(other), brief(value));
  }
  for (const auto& [key, value] : there.items()) {
    if (!here.contains(key))
      return fmt::format("it has {}",
                         key.ends_with("_hash") ? key.substr(0, key.size() - 5) : key + " " + brief(value));
  }
  return "its settings differ";
}

/// Syncs the directory, so that renames survive a power cut.
void flush_names(const fs::path& folder) {
  if (const int directory = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC); directory >= 0) {
    fsync(directory);
    close(directory);
  }
}

}  // namespace

void require_locks(const fs::path& file) {
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  struct flock whole {};
  whole.l_type = F_RDLCK;
  const int fault = fcntl(descriptor, F_SETLK, &whole) == 0 ? 0 : errno;
  close(descriptor);
  if (fault == 0 || is_held_by_another(fault)) return;
  refuse_file(
      file.parent_path(),
      fmt::format("is on a file system whose locks do not work ({}), and {} needs them; use a folder on a "
                  "local disk, or have locks turned on",
                  std::strerror(fault), kStoreName));
}

FolderLock::FolderLock(const fs::path& folder) : path_(fs::absolute(folder) / kLockName) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) refuse_folder(folder, error.message());
  // Retry if the previous holder deleted the lock file after we opened it.
  while (true) {
    file_ = open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (file_ < 0) refuse_folder(folder, std::strerror(errno));
    struct flock whole {};
    whole.l_type = F_WRLCK;
    const int fault = fcntl(file_, F_OFD_SETLK, &whole) == 0 ? 0 : errno;
    const bool is_in_use = is_held_by_another(fault);
    // Some network file systems have no locks. Only a store needs them.
    if (!is_in_use && (fault != 0 || is_at(file_, path_))) return;
    close(file_);
    if (is_in_use) refuse_file(folder, "is in use by another snmf process");
  }
}

FolderLock::~FolderLock() {
  unlink(path_.c_str());
  close(file_);
}

OutputFolder::OutputFolder(fs::path path, const Claim& claim)
    : path_(std::move(path)), job_(claim.job), lock_(path_), on_message_(claim.on_message) {
  if (fs::exists(path_ / kManifest)) read_manifest(claim);
  for (const std::string& name : claim.names) {
    const fs::file_status status = fs::symlink_status(path_ / name);
    if (fs::exists(status) && (!written_.contains(name) || !fs::is_regular_file(status))) {
      refuse_file(path_ / name,
                  "was not written by snmf, and is in the way; move it, or use another " + setting("out"));
    }
  }
}

void OutputFolder::read_manifest(const Claim& claim) {
  const Json manifest = read_json_object(path_ / kManifest);
  if (manifest.value("format_version", Json()) != kFormatVersion) {
    refuse_file(path_,
                "was written in another format version; use a newer snmf, or another " + setting("out"));
  }
  written_ = files_written_in(path_);
  store_version_ = store_version_in(path_);
  if (const Json hashes = manifest.value("hashes", Json()); hashes.is_object()) hashes_ = hashes;
  for (const fs::path& input : claim.inputs) {
    for (const std::string& name : written_) {
      std::error_code absent;
      if (fs::equivalent(input, path_ / name, absent)) {
        refuse_file(input, "is an input, and the result would replace it; use another " + setting("out"));
      }
    }
  }
  const Json job = manifest.value("job", Json::object());
  holds_this_job_ = job == job_;
  if (!holds_this_job_ && !claim.overwrite && !written_.empty()) {
    refuse_file(path_, fmt::format("holds a different job ({}); use another {}, or {}",
                                   first_difference(job, job_), setting("out"), setting_on("overwrite")));
  }
  if (!claim.overwrite) find_changed(claim);
}

/// Finds files that changed since snmf wrote them. An array is more likely damaged than edited, so it is set
/// aside. Any other is an InputError.
void OutputFolder::find_changed(const Claim& claim) {
  for (const std::string& name : claim.names) {
    // config.json is exempt, because users edit it to run the job again.
    if (!written_.contains(name) || !hashes_.contains(name) || name == "config.json") continue;
    const Json& known = hashes_[name];
    if (std::find(known.begin(), known.end(), hash_of_stream(open_file(path_ / name))) != known.end())
      continue;
    if (!name.ends_with(".npy"))
      refuse_file(path_ / name,
                  "has been edited since snmf wrote it, and would be replaced; move it, or use " +
                      setting_on("overwrite"));
    changed_arrays_.push_back(name);
  }
}

void OutputFolder::set_changed_arrays_aside() {
  for (const fs::path name : std::exchange(changed_arrays_, {})) {
    fs::path aside;
    for (int number = 1; aside.empty() || fs::exists(fs::symlink_status(aside)); ++number)
      aside = path_ / fmt::format("{}.changed{}.npy", name.stem().string(), number);
    fs::rename(path_ / name, aside);
    if (on_message_)
      on_message_(
          fmt::format("note: {} had been changed, and is kept as {}\n", name.string(), aside.string()));
  }
}

fs::path OutputFolder::own(const std::string& name) const {
  // A folder copied without its manifest has no list of snmf's files, so every file counts.
  return written_.contains(name) || job_.empty() ? path_ / name : fs::path();
}

std::string OutputFolder::manifest(const std::set<std::string>& names) const {
  return json_file_text({{"format_version", kFormatVersion},
                         {"store_version", store_version_},
                         {"job", job_},
                         {"files", names},
                         {"hashes", hashes_}});
}

/// Another job's store must be deleted before the manifest names this job.
void OutputFolder::remove_other_store() {
  if (holds_this_job_ || written_.erase(kStoreName) == 0) return;
  fs::remove(path_ / kStoreName);
  fs::remove(path_ / fmt::format("{}-journal", kStoreName));
}

Json OutputFolder::job_as_begun() const {
  Json job = job_;
  job.update(job_.value(kBegunWith, Json::object()));
  job.erase(kBegunWith);
  return job;
}

void OutputFolder::amend_job(const Json& changes) {
  job_.update(changes);
  StagedFile(path_ / kManifest, manifest(written_)).publish();
}

bool OutputFolder::has_store() const { return holds_this_job_ && written_.contains(kStoreName); }

fs::path OutputFolder::claim_store() {
  require_locks(path_ / kLockName);
  if (has_store()) return path_ / kStoreName;
  std::set<std::string> names = written_;
  names.insert(kStoreName);
  store_version_ = kStoreVersion;
  const StagedFile staged(path_ / kManifest, manifest(names));
  remove_other_store();
  staged.publish();
  flush_names(path_);
  written_ = std::move(names);
  holds_this_job_ = true;
  return path_ / kStoreName;
}

Json OutputFolder::job_in(const fs::path& path) {
  return fs::exists(path / kManifest) ? read_json_object(path / kManifest).value("job", Json::object())
                                      : Json::object();
}

int OutputFolder::store_version_in(const fs::path& path) {
  const Json version = fs::exists(path / kManifest)
                           ? read_json_object(path / kManifest).value("store_version", Json())
                           : Json();
  return version.is_number_integer() ? version.get<int>() : 1;
}

void OutputFolder::write(Files files) {
  if (const auto config = files.find("config.json");
      config != files.end() && written_.contains(config->first)) {
    std::string fresh;
    config->second.write_to([&](std::string_view piece) { fresh += piece; });
    config->second = with_comments_of(read_file(path_ / config->first), fresh);
  }
  replace(files, has_store() ? std::set<std::string>{kStoreName} : std::set<std::string>{});
}

void OutputFolder::add(const Files& files) { replace(files, written_); }

/// `names` are the files that stay.
void OutputFolder::replace(const Files& files, std::set<std::string> names) {
  for (const auto& entry : fs::directory_iterator(path_)) {
    if (entry.path().extension() == StagedFile::kExtension) fs::remove(entry.path());  // left by a kill
  }
  for (const auto& [name, content] : files) names.insert(name);
  std::deque<StagedFile> staged;
  for (const auto& [name, content] : files) {
    hashes_[name] =
        Json::array({hash_of_stream(open_file(staged.emplace_back(path_ / name, content).temporary()))});
    if (written_.contains(name)) hashes_[name].push_back(hash_of_stream(open_file(path_ / name)));
  }
  InputWatch::require_unchanged();
  // The manifest goes first: after a kill halfway, the files are still known to be ours.
  staged.emplace_front(path_ / kManifest, manifest(names));
  remove_other_store();
  set_changed_arrays_aside();
  for (const std::string& name : written_) {
    if (!names.contains(name)) fs::remove(path_ / name);
  }
  for (const StagedFile& file : staged) file.publish();
  flush_names(path_);
  written_ = std::move(names);
  holds_this_job_ = true;
}

}  // namespace snmf
