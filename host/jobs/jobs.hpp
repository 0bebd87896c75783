// The registry of jobs. To add one, describe it as a JobKind in a source file here, and list it in jobs.cpp.
#pragma once

#include <span>

#include "host/jobs/context.hpp"
#include "host/report/report.hpp"

namespace snmf {

struct JobKind {
  enum Writes { kFolder, kFile, kNothing };

  /// The value of `job` in a config.
  const char* name;
  const char* description;
  /// Its keys and their rules, in the notation of settings/schema.hpp.
  const char* settings;
  /// For --help. A job with no examples gets no subcommand, and runs only from a config.
  std::vector<const char*> examples = {};
  /// Checks what the rules cannot, and fills in the settings that depend on others.
  void (*settle)(Json& config) = nullptr;
  /// Takes a config from settle_config. Throws on any error.
  void (*run)(const Json& config, const JobContext& context);
  Writes writes = kFolder;
  /// Its own settings that may change while its folder still counts as the same job.
  std::vector<const char*> may_change = {};
  /// Whether all MPI ranks work on the job. If not, rank 0 runs it alone.
  bool is_shared_by_ranks = false;
  ReportStyle report = {};
};

/// In the order in which the command's help lists them.
std::span<const JobKind> job_kinds();
/// Throws InputError for an unknown `job`. A config without that key is a `factorize` job.
const JobKind& kind_of(const Json& config);

JobResult run_settled(const Json& config, JobContext context);

// These have no config.
/// Copies an instance's evidence out of a study's store.
void run_witness(const std::filesystem::path& study, Index cell, Index instance, const JobContext& context);
/// Makes an instance again, with its evidence and a config that replays its restarts.
void run_instance(const std::filesystem::path& study, Index cell, Index instance, const JobContext& context);
/// Returns whether every part was found.
bool run_demo(const JobContext& context);

}  // namespace snmf
