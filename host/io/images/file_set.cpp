#include "host/io/images/file_set.hpp"

#include <map>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "host/core/files.hpp"
#include "host/io/archive.hpp"
#include "host/io/folder.hpp"
#include "host/io/images/image.hpp"
#include "kernels/trace.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

void check_size(const std::string& name, std::uintmax_t bytes) {
  if (bytes > kMostImageBytes) refuse_file(name, "is over the limit of 1 GiB for an image");
}

/// An archive is read in sequence, so the member is read now. An error in it is thrown when its bytes are
/// used.
FileSet::Bytes bytes_in(Archive& archive, const std::string& name) {
  archive.check_member_size();
  try {
    if (!archive.is_file()) refuse_file(name, "is a link, which is not followed in an archive");
    check_size(name, archive.size());
    auto bytes = std::make_shared<std::string>(archive.size(), '\0');
    archive.read(bytes->data(), bytes->size(), name);
    return [bytes] { return *bytes; };
  } catch (const InputError& fault) {
    return [fault]() -> std::string { throw InputError(fault); };
  }
}

FileSet::Bytes bytes_in(const fs::path& folder, const std::string& name) {
  return [&] {
    const fs::path path = folder / name;
    try {
      check_size(path, size_of_file(path));
      return read_file(path);
    } catch (const InputError& fault) {
      refuse_file(name, fault.what() + path.native().size() + 1);
    }
  };
}

}  // namespace

FileSet::FileSet(fs::path path)
    : path_(std::move(path)), is_archive_(!fs::is_directory(path_) && !is_image_name(path_)) {
  if (fs::is_directory(path_)) folder_ = path_;
  if (!is_archive_) names_ = folder_.empty() ? std::vector{path_.string()} : files_below(folder_);
}

void FileSet::walk(const Plan& plan) const {
  // A tar archive holds a file's bytes under its first name only, so the work on its other names needs a
  // second pass.
  std::unordered_map<std::string, Index> places;
  std::map<Index, std::vector<Work>> put_off;
  walk_once([&](Index place, const std::string& name, const std::string& original) -> Work {
    Work work = plan(place, name);
    if (!is_archive_) return work;
    const Index source = places.contains(original) ? places[original] : place;
    places[name] = source;
    if (source == place || !work) return work;
    put_off[source].push_back(std::move(work));
    return nullptr;
  });
  if (put_off.empty()) return;
  walk_once([&](Index place, const std::string&, const std::string&) -> Work {
    if (!put_off.contains(place)) return nullptr;
    return [&works = put_off.at(place)](const Bytes& bytes) {
      for (const Work& work : works) work(bytes);
    };
  });
}

void FileSet::walk_once(const MemberPlan& plan) const {
  const auto archive = is_archive_ ? std::make_unique<Archive>(path_) : nullptr;
  std::mutex turn;
  Index place = 0;
  bool has_ended = false;
  std::exception_ptr fault;
  using Tasks = std::vector<std::pair<Work, Bytes>>;
  const auto take = [&] {
    // Small members are taken in batches, to reduce contention for the lock.
    constexpr std::uintmax_t kEnoughBytes = 1 << 16;
    const std::scoped_lock lock(turn);
    Tasks tasks;
    // `has_ended` stays true if anything below throws, which stops the other threads.
    if (std::exchange(has_ended, true) || fault) return tasks;
    for (std::uintmax_t bytes = 0; bytes < kEnoughBytes;) {
      if (!(archive ? archive->next() : place < std::ssize(names_))) return tasks;
      const std::string& name = archive ? archive->name() : names_[place];
      if (Work work = plan(place++, name, archive ? archive->original() : "")) {
        tasks.emplace_back(std::move(work), archive ? bytes_in(*archive, name) : bytes_in(folder_, name));
        bytes += archive ? 1 + archive->size() : kEnoughBytes;
      }
    }
    has_ended = false;
    return tasks;
  };
  constexpr std::size_t kFewFiles = 16;
  const kernels::TracedScope shared;
#pragma omp parallel if (is_archive_ || names_.size() > kFewFiles)
  try {
    for (Tasks tasks = take(); !tasks.empty(); tasks = take()) {
      for (const auto& [work, bytes] : tasks) work(bytes);
    }
  } catch (...) {
    const std::scoped_lock lock(turn);
    if (!fault) fault = std::current_exception();
  }
  if (fault) std::rethrow_exception(fault);
}

}  // namespace snmf
