// Inputs as the jobs take them, with faults named by file.
#pragma once

#include "host/core/checks.hpp"
#include "host/core/json.hpp"
#include "host/io/dataset.hpp"
#include "host/jobs/context.hpp"
#include "host/results/output_folder.hpp"

namespace snmf {

/// Only if the columns cannot be. Throws InputError if neither can.
bool images_are_rows(const ImageLayout& image, Shape matrix);

/// The config's `input`, which must have two dimensions.
Input open_data(const Json& config, const JobContext& context);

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
Input open_factor(const Json& config, const char* key, const JobContext& context);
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

/// A config's `input`, with the settings for reading it and its `transpose`, `image_shape` and `normalize`.
/// It is opened first, so that a job too big is refused before it is loaded.
class DatasetSource {
 public:
  DatasetSource(const Json& config, const JobContext& context, const Needs& needs);
  DatasetSource(const Json& config, const Needs& needs, Input opened);

  /// As the job will see it, but for missing entries.
  [[nodiscard]] DataSize size() const;

  /// As the job will see them.
  [[nodiscard]] Labels labels() const;

  [[nodiscard]] Dataset load() const;

  /// The line that says what was read.
  [[nodiscard]] std::string describe(const Dataset& dataset) const;

 private:
  std::filesystem::path path_;
  bool transpose_;
  bool normalize_;
  Needs needs_;
  Resources resources_;
  Input input_;
  Keep keep_;
  std::optional<ImageLayout> images_;
};

/// Files count by what they hold. How many restarts run, and on how much of the machine, does not count.
OutputFolder::Claim claim_for(const Json& config, const std::string& data_hash,
                              std::vector<std::string> names, const JobContext& context);

/// A folder that 0.1.0 began goes on as it began, without refinement or shrinkage. If the context's folder
/// holds this job from then, `config` gets those settings and `claim` is made to match.
void keep_settings_begun_with(const JobContext& context, Json& config, OutputFolder::Claim& claim);

}  // namespace snmf
