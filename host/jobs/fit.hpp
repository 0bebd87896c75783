// What `factorize` and `topics` share: a factorization into a result folder, with progress and checkpoints.
#pragma once

#include "host/io/dataset.hpp"
#include "host/jobs/jobs.hpp"
#include "host/results/output_folder.hpp"

namespace snmf {

struct FitJob {
  Json config;
  Options options;
  Plan plan;
  Dataset dataset;
  /// What the input is, as a line.
  std::string description;
  /// The job's own part of summary.json, and its own files.
  Json summary = Json::object();
  std::vector<std::string> names = {};
  std::function<Files(const Result&)> files = nullptr;
};

/// A dry run returns an empty result.
Result run_fit(FitJob& job, const JobContext& context);

}  // namespace snmf
