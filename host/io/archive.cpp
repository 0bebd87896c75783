#include "host/io/archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <clocale>

#include "host/core/files.hpp"
#include "host/io/limits.hpp"

namespace snmf {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{1} << 16;

/// libarchive converts names to the locale's encoding, and gives no name if it cannot. So use a UTF-8 locale.
int next_header_in_utf8(archive* reader, archive_entry** entry) {
  static auto* const utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  auto* const before = uselocale(utf8);
  const int status = archive_read_next_header(reader, entry);
  if (status >= ARCHIVE_WARN && status != ARCHIVE_EOF) {
    archive_entry_pathname(*entry);
    archive_entry_hardlink(*entry);
  }
  uselocale(before);
  return status;
}

}  // namespace

Unzipped::Unzipped(std::filesystem::path path) : path_(std::move(path)), file_(nullptr, gzclose) {
  open_file(path_);
  file_.reset(gzopen(path_.c_str(), "rb"));
  if (!file_) refuse_file(path_, "cannot be read");
}

std::size_t Unzipped::read(char* out, std::size_t count) {
  const std::size_t got = gzfread(out, 1, count, file_.get());
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status != Z_OK)
    refuse_file(path_, status == Z_BUF_ERROR ? "is truncated" : "is damaged, or could not be read");
  check_expansion(path_, static_cast<double>(gzoffset(file_.get())),
                  static_cast<double>(gztell(file_.get())));
  return got;
}

bool is_archive(const std::filesystem::path& path, std::string_view start) {
  constexpr std::size_t kTarMarkPlace = 257;
  const std::string extension = lowercase_extension(path);
  for (const char* known : {".zip", ".tar", ".tgz", ".tbz2", ".txz", ".tzst"}) {
    if (extension == known) return true;
  }
  if (lowercase_extension(path.stem()) == ".tar") return true;
  return start.starts_with("PK\3\4") ||
         start.substr(std::min(start.size(), kTarMarkPlace)).starts_with({"ustar\0", 6});
}

Archive::Archive(std::filesystem::path path)
    : path_(std::move(path)),
      packed_bytes_(static_cast<double>(size_of_file(path_))),
      reader_(archive_read_new(), archive_read_free) {
  for (const auto support :
       {archive_read_support_format_zip_seekable, archive_read_support_format_tar,
        archive_read_support_filter_bzip2, archive_read_support_filter_xz, archive_read_support_filter_zstd})
    support(reader_.get());
  const auto read_gzipped = [](archive*, void* self, const void** block) -> la_ssize_t {
    Archive& source = *static_cast<Archive*>(self);
    *block = source.buffer_.data();
    try {
      return static_cast<la_ssize_t>(source.gzipped_->read(source.buffer_.data(), source.buffer_.size()));
    } catch (...) {
      source.fault_ = std::current_exception();
      return -1;
    }
  };
  if (std::ifstream file = open_file(path_); file.get() == 0x1f && file.get() == 0x8b) {
    gzipped_ = std::make_unique<Unzipped>(path_);
    buffer_.resize(kBlockBytes);
  }
  const int status = gzipped_ ? archive_read_open(reader_.get(), this, nullptr, read_gzipped, nullptr)
                              : archive_read_open_filename(reader_.get(), path_.c_str(), kBlockBytes);
  if (status != ARCHIVE_OK) refuse(path_, "is truncated or damaged, or is no zip or tar archive");
}

bool Archive::next() {
  while (true) {
    archive_entry* entry = nullptr;
    const int status = next_header_in_utf8(reader_.get(), &entry);
    if (status < ARCHIVE_WARN) refuse(path_, "is truncated or damaged");
    if (status == ARCHIVE_EOF) return check_end(), false;
    unread_ = size_ = archive_entry_size(entry);
    // A compressed tar file must be unpacked even to pass over a member.
    if (archive_filter_count(reader_.get()) > 1)
      check_expansion(
          path_, packed_bytes_,
          static_cast<double>(archive_filter_bytes(reader_.get(), 0)) + static_cast<double>(size_));
    const char* const name = archive_entry_pathname(entry);
    name_ = name != nullptr ? name : "";
    const bool is_folder = archive_entry_filetype(entry) == AE_IFDIR;
    if (name_.empty() || (is_folder && size_ > 0 && archive_format(reader_.get()) == ARCHIVE_FORMAT_ZIP))
      refuse(path_, "is damaged");
    if (is_folder) continue;
    const char* const original = archive_entry_hardlink(entry);
    original_ = original != nullptr ? original : "";
    is_file_ = archive_entry_filetype(entry) == AE_IFREG && original == nullptr;
    return true;
  }
}

/// A tar archive has no index, so a missing end shows only in its final block of zeros.
void Archive::check_end() {
  if ((archive_format(reader_.get()) & ARCHIVE_FORMAT_BASE_MASK) != ARCHIVE_FORMAT_TAR) return;
  const la_int64_t end = archive_filter_bytes(reader_.get(), 0);
  if (end == archive_read_header_position(reader_.get())) refuse(path_, "is truncated");
  // gzip's checksum comes after the padding.
  while (gzipped_ && gzipped_->read(buffer_.data(), buffer_.size()) > 0) {
  }
  if (gzipped_ || archive_filter_count(reader_.get()) > 1) return;
  constexpr double kMostPadding = 1 << 20;
  std::ifstream file = open_file(path_);
  file.seekg(end);
  if (packed_bytes_ - static_cast<double>(end) > kMostPadding ||
      std::any_of(std::istreambuf_iterator(file), {}, [](char byte) { return byte != 0; }))
    refuse(path_, "is damaged: part of it is zeros, as after a download that did not finish");
}

void Archive::check_member_size() const {
  check_expansion(path_, packed_bytes_, unpacked_bytes_ + static_cast<double>(unread_));
}

std::size_t Archive::read(char* out, std::size_t count, const std::filesystem::path& shown) {
  check_member_size();
  count = std::min<std::uintmax_t>(count, unread_);
  unread_ -= count;
  unpacked_bytes_ += static_cast<double>(count);
  // The checksum is tested only by reading past the end.
  char more = 0;
  if (archive_read_data(reader_.get(), out, count) != static_cast<la_ssize_t>(count) ||
      (unread_ == 0 && archive_read_data(reader_.get(), &more, 1) != 0)) {
    refuse(shown, archive_read_has_encrypted_entries(reader_.get()) > 0
                      ? "is encrypted; unpack the archive first"
                      : kDamaged);
  }
  return count;
}

void Archive::refuse(const std::filesystem::path& shown, std::string_view fault) const {
  if (fault_) std::rethrow_exception(fault_);
  refuse_file(shown, fault);
}

}  // namespace snmf
