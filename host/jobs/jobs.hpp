// The jobs. Each takes a settled config, and throws its faults. A dry run returns an empty result.
#pragma once

#include <span>

#include "host/jobs/context.hpp"
#include "host/methods/baselines/baselines.hpp"

namespace snmf {

Result run_factorize(const Json& given, const JobContext& context);
/// `pca` or `vq`.
Baseline run_baseline(const Json& config, const JobContext& context);
void run_certify(const Json& config, const JobContext& context);
void run_compare(const Json& config, const JobContext& context);
void run_inspect(const Json& config, const JobContext& context);
void run_project(const Json& config, const JobContext& context);
void run_rank(Json config, const JobContext& context);
void run_simulation(const Json& config, const JobContext& context);
void run_study(const Json& config, const JobContext& context);
void run_topics(const Json& config, const JobContext& context);
void run_transform(const Json& config, const JobContext& context);

struct JobKind {
  enum Writes { kFolder, kFile, kNothing };

  /// As a config's `job` has it. The schema has its settings under the same name.
  const char* name;
  std::function<void(const Json&, const JobContext&)> run;
  Writes writes = kFolder;
  /// Otherwise it needs a config.
  bool is_command = true;
};

/// In the order in which the command's help lists them.
std::span<const JobKind> job_kinds();
const JobKind& kind_of(const Json& config);

/// Any job. With other MPI ranks, a study is shared out, and any other job falls to rank 0.
JobResult run_settled(const Json& config, const JobContext& context);

// These two have no config.
/// Copies an instance's evidence out of a study's store.
void run_witness(const std::filesystem::path& study, Index cell, Index instance, const JobContext& context);
/// Returns whether every part was found.
bool run_demo(const JobContext& context);

}  // namespace snmf
