// The jobs that fit a model, declared here for the jobs that reuse them.
#pragma once

#include "host/engine/spread.hpp"
#include "host/io/dataset.hpp"
#include "host/jobs/context.hpp"
#include "host/methods/baselines/baselines.hpp"
#include "host/results/output_folder.hpp"

namespace snmf {

/// A factorization that is ready to run.
struct FitJob {
  /// What config.json will hold.
  Json config;
  Options options;
  Plan plan;
  Dataset dataset;
  /// A line that describes the input, for the user.
  std::string description;
  /// Whether the ranks may share out the samples. Then each has scanned only its own part of the data.
  bool may_split = false;
  /// The job's own part of summary.json, and its own files.
  Json summary = Json::object();
  std::vector<std::string> names = {};
  std::function<Files(const Result&)> files = nullptr;
};

/// Reads the data and the starts of a `factorize` config.
FitJob load_fit(const Json& config, const JobContext& context);

/// Only solves, with what loading has learnt of the data.
Result solve_fit(const FitJob& job, const Monitor& monitor, std::string_view checkpoint = {},
                 const Peers& peers = {});

// These write a result folder. A dry run returns an empty result.
/// Runs the factorization with progress reports and checkpoints.
Result run_fit(FitJob& job, const JobContext& context);
Result run_factorize(const Json& config, const JobContext& context);
Baseline run_pca(const Json& config, const JobContext& context);
Baseline run_vq(const Json& config, const JobContext& context);

}  // namespace snmf
