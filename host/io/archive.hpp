// Compressed files and archives.
#pragma once

#include <exception>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

struct archive;
struct gzFile_s;

namespace snmf {

/// Reads a file, gzipped or not. Throws InputError for damage or a decompression bomb.
class Unzipped {
 public:
  explicit Unzipped(std::filesystem::path path);

  /// Returns fewer than `count` only at the end.
  std::size_t read(char* out, std::size_t count);

 private:
  std::filesystem::path path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
};

/// Judged by the file's name, such as faces.tar.gz, or else by its first bytes.
bool is_archive(const std::filesystem::path& path, std::string_view start = {});

/// Reads the members of a zip or tar file in turn. Nothing is extracted, so their names are never used as
/// paths. Throws InputError for damage or a decompression bomb.
class Archive {
 public:
  static constexpr std::string_view kDamaged = "is damaged: its checksum or its compression is wrong";

  explicit Archive(std::filesystem::path path);
  Archive(const Archive&) = delete;
  Archive& operator=(const Archive&) = delete;
  ~Archive() = default;

  /// Passes over folders. Returns false at the end.
  bool next();

  [[nodiscard]] const std::string& name() const { return name_; }
  /// False for a link, a device or the like.
  [[nodiscard]] bool is_file() const { return is_file_; }
  /// The earlier member that this one is a hard link to. Otherwise empty.
  [[nodiscard]] const std::string& original() const { return original_; }
  /// The member's unpacked size, according to its header.
  [[nodiscard]] std::uintmax_t size() const { return size_; }

  /// The member's next bytes. Returns fewer than `count` only at its end, and tests its checksum on getting
  /// there. `shown` names it in messages.
  std::size_t read(char* out, std::size_t count, const std::filesystem::path& shown);

  /// Throws InputError if unpacking this member would pass the expansion limit. `read` also checks this.
  void check_member_size() const;

 private:
  void check_end();
  [[noreturn]] void refuse(const std::filesystem::path& shown, std::string_view fault) const;

  std::filesystem::path path_;
  double packed_bytes_;
  /// zlib unpacks a tar.gz, since libarchive does not test its checksum.
  std::unique_ptr<Unzipped> gzipped_;
  std::vector<char> buffer_;
  /// An exception from reading `gzipped_`, kept here because it cannot be thrown through libarchive.
  std::exception_ptr fault_;
  std::unique_ptr<archive, int (*)(archive*)> reader_;
  std::string name_;
  std::string original_;
  bool is_file_ = false;
  std::uintmax_t size_ = 0;
  std::uintmax_t unread_ = 0;
  double unpacked_bytes_ = 0;
};

}  // namespace snmf
