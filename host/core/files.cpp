#include "host/core/files.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <random>

#include "snmf/errors.hpp"

namespace snmf {

namespace fs = std::filesystem;

void refuse_file(const fs::path& path, std::string_view fault) {
  throw InputError(fmt::format("{} {}", path.string(), fault));
}

std::uintmax_t size_of_file(const fs::path& path) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (error == std::errc::not_supported) refuse_file(path, "is not a regular file");
  if (error) refuse_file(path, "cannot be read: " + error.message());
  return size;
}

std::ifstream open_file(const fs::path& path) {
  size_of_file(path);
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse_file(path, fmt::format("cannot be read: {}", std::strerror(errno)));
  return file;
}

std::string read_file(const fs::path& path) {
  std::string content(size_of_file(path), '\0');
  if (!open_file(path).read(content.data(), std::ssize(content)))
    refuse_file(path, "could not be read to its end");
  return content;
}

std::string lowercase_extension(const fs::path& path) {
  std::string extension = path.extension();
  std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
  return extension;
}

StagedFile::StagedFile(fs::path path, const Content& content)
    : path_(std::move(path)),
      temporary_(path_.parent_path() / fmt::format(".{:08x}{}", std::random_device{}(), kExtension)) {
  const auto require = [&](bool has_worked) {
    if (!has_worked)
      throw std::system_error(errno, std::generic_category(), "cannot write " + path_.string());
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(temporary_.c_str(), "wbx"),
                                                             std::fclose);
  require(file != nullptr);
  try {
    content.write_to([&](std::string_view piece) {
      require(std::fwrite(piece.data(), 1, piece.size(), file.get()) == piece.size());
    });
    require(std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0);
  } catch (...) {
    unlink(temporary_.c_str());
    throw;
  }
}

StagedFile::~StagedFile() { unlink(temporary_.c_str()); }

void StagedFile::publish() const { fs::rename(temporary_, path_); }

}  // namespace snmf
