// The commands. Results go to standard output and everything else to standard error; faults are thrown.
#pragma once

#include <filesystem>

#include "host/baselines/baselines.hpp"
#include "host/config/json.hpp"
#include "host/study/network.hpp"
#include "snmf/factorize.hpp"

namespace snmf {

/// What the command line says that a config does not.
struct Destination {
  std::filesystem::path out;
  bool overwrite = false;
  bool dry_run = false;
};

/// These take a settled config. A dry run returns an empty result.
Result run_factorize(const Json& given, const Destination& destination);
void run_project(const Json& config, const Destination& destination);

void run_topics(const Json& config, const Destination& destination);
/// `pca` or `vq`.
Baseline run_baseline(const Json& config, const Destination& destination);
void run_rank(Json config, const Destination& destination);
void run_transform(const Json& config, const Destination& destination);
void run_inspect(const Json& config);
void run_compare(const Json& config, const Destination& destination);
void run_certify(const Json& config, const Destination& destination);
void run_simulation(const Json& config, const Destination& destination);
/// `network` may be null.
void run_study(const Json& config, const Destination& destination, Network* network);

/// Copies an instance's evidence out of a study's store.
void run_witness(const std::filesystem::path& study, Index cell, Index instance,
                 const Destination& destination);
struct BenchSettings {
  int threads = 1;
  double seconds = 0.3;
  bool as_json = false;
};

void run_bench(const BenchSettings& settings);
void run_devices();
void run_demo(const std::filesystem::path& out);

}  // namespace snmf
