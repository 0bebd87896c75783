#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <string>
#include <string_view>

namespace snmf {

/// Throws InputError with "PATH FAULT".
[[noreturn]] void refuse_file(const std::filesystem::path& path, std::string_view fault);

// These three throw InputError if the path is not a readable file.
std::uintmax_t size_of_file(const std::filesystem::path& path);
std::ifstream open_file(const std::filesystem::path& path);
std::string read_file(const std::filesystem::path& path);

std::string lowercase_extension(const std::filesystem::path& path);

/// What a file holds: a string, or a function that hands it over in pieces, so that it is never whole in
/// memory.
class Content {
 public:
  using Sink = std::function<void(std::string_view)>;

  Content() = default;
  Content(std::string bytes) : write_([bytes = std::move(bytes)](const Sink& sink) { sink(bytes); }) {}
  explicit Content(std::function<void(const Sink&)> write) : write_(std::move(write)) {}

  void write_to(const Sink& sink) const { write_(sink); }

 private:
  std::function<void(const Sink&)> write_;
};

/// A file written and flushed under a temporary name. It is renamed by `publish`, or else deleted.
class StagedFile {
 public:
  static constexpr std::string_view kExtension = ".snmf-partial";

  StagedFile(std::filesystem::path path, const Content& content);
  ~StagedFile();
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  [[nodiscard]] const std::filesystem::path& temporary() const { return temporary_; }
  void publish() const;

 private:
  std::filesystem::path path_;
  std::filesystem::path temporary_;
};

}  // namespace snmf
