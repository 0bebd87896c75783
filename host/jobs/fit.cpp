#include "host/jobs/fit.hpp"

#include <fmt/format.h>

#include "host/core/hash.hpp"
#include "host/core/names.hpp"
#include "host/engine/engine.hpp"
#include "host/jobs/folders.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/report/result_files.hpp"
#include "host/results/fit_store.hpp"
#include "host/results/verdict_files.hpp"

namespace snmf {
namespace {

void print_outcome(const Result& result, const Options& options, const JobContext& context) {
  if (result.finished > options.restarts)
    context.say("note: the folder had already begun {} restarts, and all are kept\n", result.finished);
  if (result.best.status == Status::kMaxIter && options.tol > 0) {
    context.say("note: the best restart reached max_iter before it converged\n");
  }
  if (result.best.dead_components > 0) {
    context.say("note: {} of the {} components have no part in the fit\n", result.best.dead_components,
                options.rank);
  }
  if (!kernels::is_least_squares(options.loss)) context.print("divergence {:.6g}, ", result.loss);
  context.print("relative error {:.6g} ({}, {} iterations; restart {}, best of {}) in {:.3g} s\n{}{}",
                result.best.relative_error, name_of(result.best.status), result.best.iterations,
                result.best.restart, result.finished, result.solve_seconds,
                result.verdict ? describe(*result.verdict) : "", where_to_look(context));
}

/// Every MPI rank calls this. All then use the kind of device that rank 0 chose, and rank 0 learns what they
/// can run.
Peers meet_peers(FitJob& job, const JobContext& context) {
  Resources& resources = job.options.resources;
  const Device chosen = context.device_of_rank_zero(job.plan.device);
  if (resources.device == Device::kAuto && (chosen == Device::kCpu || job.plan.device != chosen))
    resources.device = chosen;
  if (context.network == nullptr) return {};
  DataSize size = job.dataset.matrix.data().size();
  size.missing = job.dataset.missing;
  const Plan plan = plan_factorization(size, job.options);
  context.require_same_data(job.dataset.hash);
  return {context.network, gather(*context.network, std::max(1, plan.gpus)),
          std::ranges::min(gather(*context.network, static_cast<int>(plan.wave_size)))};
}

Result solve(const FitJob& job, const Peers& peers, FitStore& store, const JobContext& context) {
  const std::string checkpoint = store.checkpoint();
  if (!checkpoint.empty())
    context.say("resuming from the checkpoint, with {} restart{} done\n", store.finished(),
                store.finished() == 1 ? "" : "s");
  const auto save = [&](const std::string& state, std::span<const RestartRecord> finished) {
    store.save(state, finished);
  };
  const DataView x = job.dataset.matrix.data();
  DataSize size = x.size();
  size.missing = job.dataset.missing;
  Result result = factorize_on(place(size, job.options), x, job.options,
                               {context.monitor(job.options.loss).on_progress, save}, checkpoint, peers);
  if (peers.network != nullptr) peers.network->dismiss_others();
  store.compact();
  return result;
}

}  // namespace

Result run_fit(FitJob& job, const JobContext& context) {
  const Peers peers = meet_peers(job, context);
  if (context.place().rank > 0) {
    if (!context.dry_run) help_factorize(job.dataset.matrix.data(), job.options, *context.network);
    return {};
  }
  const int ranks = context.place().ranks;
  const std::string outline =
      fmt::format("{}{}{}, on the {} path, in waves of {}{}\n", job.description, describe_device(job.plan),
                  describe_memory(job.plan), name_of(job.plan.path), job.plan.wave_size,
                  ranks > 1 ? fmt::format(", on each of {} ranks", ranks) : "");
  if (context.dry_run) {
    context.print("{}job: rank {}, {} restart{}; nothing was run\n", outline, job.options.rank,
                  job.options.restarts, job.options.restarts == 1 ? "" : "s");
    return {};
  }
  OutputFolder::Claim claim =
      claim_for(job.config, job.dataset.hash, result_names(job.config, job.dataset), context);
  claim.names.insert(claim.names.end(), job.names.begin(), job.names.end());
  claim.job["init_w_hash"] = hash_of_matrix(job.options.init_w.view());
  claim.job["init_h_hash"] = hash_of_matrix(job.options.init_h.view());
  keep_settings_begun_with(context, job.config, claim);
  const Options kept = factorize_options(job.config);
  job.options.refine = kept.refine;
  job.options.shrinkage = kept.shrinkage;
  // Version 0.1.0 had no momentum on the fused path, whatever its settings said.
  if (!claim.job.contains("refine") && job.plan.path == Path::kFused)
    job.options.momentum = false, job.summary["momentum"] = "off";
  OutputFolder folder(context.out, claim);
  context.say("{}", outline);
  FitStore store(folder, context.on_wait());
  Result result = solve(job, peers, store, context);

  if (ranks > 1) job.summary["ranks"] = ranks;
  job.config["restarts"] = result.finished;
  Files files = result_files(
      result, job.config, job.dataset, [&](const auto& f) { store.for_each_record(f); }, job.summary);
  if (job.files) files.merge(job.files(result));
  publish(folder, files);
  print_outcome(result, job.options, context);
  return result;
}

}  // namespace snmf
