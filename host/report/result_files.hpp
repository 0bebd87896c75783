// A factorization's result as files.
#pragma once

#include "host/io/dataset.hpp"
#include "host/methods/baselines/baselines.hpp"
#include "host/results/output_folder.hpp"

namespace snmf {

/// Every name that `result_files` and `baseline_files` may use.
std::vector<std::string> result_names(const Json& config, const Dataset& dataset);

/// Hands over every restart's record, in order.
using RecordSource = std::function<void(const std::function<void(const RestartRecord&)>&)>;

/// The result and the dataset must outlive the files. `summary` has extra fields for summary.json.
Files result_files(const Result& result, const Json& config, const Dataset& dataset, RecordSource records,
                   const Json& summary, bool with_pictures = true);

Files certificate_files(const Verdict& verdict, const Json& config, const Matrix& w, const Matrix& h,
                        bool with_pictures = true);
Files baseline_files(const Baseline& baseline, const Json& config, const Dataset& dataset, double seconds);

/// summary.json and config.json, which every job writes.
Files job_files(const Json& config, const Json& summary);

}  // namespace snmf
