// Inputs as the jobs take them, with faults named by file.
#pragma once

#include "host/core/checks.hpp"
#include "host/io/dataset.hpp"
#include "host/jobs/context.hpp"
#include "host/jobs/settings/job_config.hpp"

namespace snmf {

/// Only if the columns cannot be. Throws InputError if neither can.
bool images_are_rows(const ImageLayout& image, Shape matrix);

/// It must have two dimensions.
Input open_data(const InputSettings& settings, const JobContext& context);

/// On disk if a dense input would take more than half of the job's memory. One that is larger than the
/// machine's is an InputError, unless the user has set a limit.
Keep keep_for(const Input& input, const Resources& resources, std::size_t more_entry_bytes = 0);

/// Faults are placed as the file has them, before any transposing.
LoadedMatrix load_checked(const std::filesystem::path& path, const Input& input);

/// A given W or H.
struct Factor {
  Matrix values;
  Labels labels;
};
Input open_factor(const char* key, const std::filesystem::path& path, const JobContext& context);
Factor load_factor(const std::filesystem::path& path, const Input& input, const Resources& resources);

/// Such as "3 x 4 (table: split at commas, ...)".
std::string describe_input(const Input& input, Index missing);

struct Needs {
  bool dense = false;
  /// All of it, at once.
  bool memory = false;
  /// Whether it may have no positive entry.
  bool may_be_zero = false;
  Allowed allowed = {};
  /// A factor is not read by the job's settings.
  bool is_data = true;
};

/// A job's input. It is opened first, so that a job too big is refused before it is loaded.
class DatasetSource {
 public:
  DatasetSource(const InputSettings& settings, const JobContext& context, const Needs& needs);
  DatasetSource(const InputSettings& settings, const Needs& needs, Input opened);

  /// As the job will see it, but for missing entries.
  [[nodiscard]] DataSize size() const;

  /// As the job will see them.
  [[nodiscard]] Labels labels() const;

  [[nodiscard]] Dataset load() const;

  /// The line that says what was read.
  [[nodiscard]] std::string describe(const Dataset& dataset) const;

 private:
  InputSettings settings_;
  Needs needs_;
  Input input_;
  Keep keep_;
  std::optional<ImageLayout> images_;
};

}  // namespace snmf
