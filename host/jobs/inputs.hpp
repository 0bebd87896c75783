// Opening, checking and loading a job's inputs. Errors name the file.
#pragma once

#include "host/core/checks.hpp"
#include "host/io/dataset.hpp"
#include "host/jobs/context.hpp"
#include "host/jobs/settings/job_config.hpp"

namespace snmf {

/// True only if the rows have an image's length and the columns do not. Throws InputError if neither does.
bool images_are_rows(const ImageLayout& image, Shape matrix);

/// Throws InputError if the input is a vector, is empty, or looks like a list of entries.
Input open_data(const InputSettings& settings, const JobContext& context);

/// kOnDisk if a dense input would take more than half of the job's memory.
Storage storage_for(const Input& input, const Resources& resources, std::size_t more_entry_bytes = 0);

/// A given W or H.
struct Factor {
  Matrix values;
  Labels labels;
};
Input open_factor(const char* key, const std::filesystem::path& path, const JobContext& context);
/// A W that has no H to check its shape against.
Input open_lone_factor(const char* key, const std::filesystem::path& path, const JobContext& context);
Factor load_factor(const std::filesystem::path& path, const Input& input, const Resources& resources);

/// Such as "3 x 4 (table; split at commas; ...)".
std::string describe_input(const Input& input, Index missing);

struct Needs {
  bool dense = false;
  /// The whole matrix must be in memory.
  bool memory = false;
  Allowed allowed = {};
  /// False for a given W or H, to which reading settings such as `negative` do not apply.
  bool is_data = true;
};

/// A job's input. It is opened first, so that a job too big is refused before it is loaded.
class DatasetSource {
 public:
  DatasetSource(const InputSettings& settings, const JobContext& context, const Needs& needs);
  DatasetSource(const InputSettings& settings, const Needs& needs, Input opened);

  /// As if Needs::dense had been set.
  void hold_densely();

  /// The size after transposing and normalizing. Missing entries are not counted yet.
  [[nodiscard]] DataSize size() const;

  /// The labels after any transposing.
  [[nodiscard]] Labels labels() const;

  /// An entry to which `weights` give none becomes missing, whatever it holds. With a `network`, each rank
  /// reads only its part of a mapped file.
  [[nodiscard]] Dataset load(const Matrix& weights = {}, Network* network = nullptr) const;

  /// The line that says what was read.
  [[nodiscard]] std::string describe(const Dataset& dataset) const;

 private:
  InputSettings settings_;
  Needs needs_;
  Input input_;
  Storage keep_;
  std::optional<ImageLayout> images_;
};

}  // namespace snmf
