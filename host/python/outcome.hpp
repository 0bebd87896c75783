// A job that ran in memory, and the files that its result folder would hold.
#pragma once

#include "host/io/dataset.hpp"
#include "host/jobs/context.hpp"
#include "host/results/output_folder.hpp"
#include "snmf/factorize.hpp"

namespace snmf::python {

using FileBytes = std::map<std::string, std::string>;

struct Outcome {
  Json config;
  Result result;
  /// Its matrix may refer to the caller's array, without a copy.
  Dataset dataset;
  std::vector<std::string> warnings = {};
  /// The files that show the data's entries. They are made at once, since the caller may change its array.
  FileBytes from_data = {};

  /// The file named `wanted`, or all files if that is empty. report.html is drawn only on saving.
  [[nodiscard]] FileBytes files(const std::string& wanted) const;
};

/// Before it throws Interrupted, it puts the best factors so far in `so_far`.
Outcome factorize_in_memory(const Json& config, const JobContext& context, std::optional<Outcome>& so_far);
Outcome certify_in_memory(Json config, Matrix w, Matrix h, const Monitor& monitor);

/// Writes a result folder with its report, by the command's rules on what may be replaced.
void save_files(const std::filesystem::path& folder, const FileBytes& files, bool overwrite);

}  // namespace snmf::python
