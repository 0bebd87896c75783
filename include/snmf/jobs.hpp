// Runs any job of the `snmf` command, given its JSON config as text.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "snmf/factorize.hpp"

namespace snmf {

/// What a job needs besides its config.
struct JobOptions {
  /// The result folder, or for `project` the output file. A job resumes from its own earlier work there.
  std::filesystem::path out = {};
  /// Whether another job's results there may be replaced.
  bool overwrite = false;
  /// Checks the job and describes its plan, but runs nothing.
  bool dry_run = false;
  /// Gets whole lines for the user: what was read, where the job runs, and notes.
  std::function<void(const std::string&)> on_message = nullptr;
  /// Gets the job's progress in words, up to twenty times a second.
  std::function<void(const std::string&)> on_status = nullptr;
};

struct JobResult {
  /// The folder's summary.json. Empty if the job wrote no folder.
  std::string summary;
  /// The result in a few lines, as the command prints it.
  std::string text;
  /// Why the result may not be what was meant, such as labels that could not be matched.
  std::vector<std::string> warnings;
};

/// `config` is a JSON object, with paths relative to the current folder. Throws InputError for bad settings
/// or data. If Monitor::on_progress returns false, the job saves its work and throws Interrupted. It keeps
/// its own checkpoints, so Monitor::on_checkpoint is not called.
SNMF_API JobResult run_job(std::string_view config, const JobOptions& options, const Monitor& monitor = {});

}  // namespace snmf
