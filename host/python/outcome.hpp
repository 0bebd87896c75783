// A job that ran in memory, and the files that its result folder would hold.
#pragma once

#include "host/io/dataset.hpp"
#include "host/results/output_folder.hpp"
#include "snmf/factorize.hpp"

namespace snmf::python {

using FileBytes = std::map<std::string, std::string>;

struct Outcome {
  Json config;
  Result result;
  /// Its matrix may be the caller's own.
  Dataset dataset;

  /// Only `wanted`, if that is not empty. The report is drawn when they are saved.
  [[nodiscard]] FileBytes files(const std::string& wanted) const;
};

Outcome factorize_in_memory(Json config, Dataset dataset, Matrix init_w, Matrix init_h,
                            const Monitor& monitor);
Outcome certify_in_memory(Json config, Matrix w, Matrix h, const Monitor& monitor);

/// Writes a result folder with its report, by the command's rules on what may be replaced.
void save_files(const std::filesystem::path& folder, const FileBytes& files, bool overwrite);

}  // namespace snmf::python
