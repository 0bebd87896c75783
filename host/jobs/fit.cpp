#include "host/jobs/fit.hpp"

#include <fmt/format.h>

#include "host/core/names.hpp"
#include "host/core/scan.hpp"
#include "host/core/trace.hpp"
#include "host/engine/engine.hpp"
#include "host/jobs/folders.hpp"
#include "host/jobs/kept_device.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/jobs/settings/unused.hpp"
#include "host/report/result_files.hpp"
#include "host/results/fit_store.hpp"
#include "host/results/verdict_files.hpp"

namespace snmf {
namespace {

bool holds_finished_result(const OutputFolder& folder) {
  const std::filesystem::path summary = folder.own("summary.json");
  if (summary.empty() || !std::filesystem::exists(summary)) return false;
  const Json status = read_summary(folder.path()).value("status", Json());
  return status != name_of(Status::kTimeLimit) && status != name_of(Status::kInterrupted);
}

/// The summary that the folder holds, if its fit ran without momentum. Up to 0.2.0, none had any with missing
/// entries, whatever its settings said.
Json summary_without_momentum(const OutputFolder& folder) {
  if (!holds_finished_result(folder)) return {};
  Json summary = read_summary(folder.path());
  const bool is_early = summary["version"] == "0.1.0" || summary["version"] == "0.2.0";
  return (is_early && summary["missing"] > 0) || summary["momentum"] == "off" ? summary : Json();
}

void print_outcome(const Result& result, const Options& options, const JobContext& context) {
  if (result.finished > options.restarts)
    context.say("note: the folder had already begun {} restarts, and all are kept\n", result.finished);
  if (result.best.status == Status::kMaxIter && options.tol > 0) {
    context.say("note: the best restart reached max_iter before it converged\n");
  }
  if (result.best.status == Status::kTimeLimit)
    context.say("note: the time is up, so these are the best factors so far; the same command goes on\n");
  if (result.best.dead_components > 0) {
    context.say("note: {} of the {} components have no part in the fit{}\n", result.best.dead_components,
                options.rank,
                scale_for(options) != kernels::Scale::kFree ? "; a lower penalty keeps more" : "");
  }
  if (!kernels::is_least_squares(working_loss(options)))
    context.print("{} {:.6g}, ",
                  options.loss == Loss::kHuber || options.loss == Loss::kFrobenius ? "loss" : "divergence",
                  result.loss);
  if (result.penalty > 0) context.print("penalty {:.6g}, ", result.penalty);
  context.print(
      "relative error {:.6g} ({}, {} iterations; restart {}, best of {}) in {:.3g} s\n{}{}",
      result.best.relative_error, name_of(result.best.status), result.best.iterations, result.best.restart,
      std::max(result.finished, result.best.restart - options.first_restart + 1), result.solve_seconds,
      result.verdict ? describe(*result.verdict) : "", where_to_look(context));
}

void go_on_as_begun(FitJob& job, const DataSize& size, const JobContext& context) {
  const Device began = device_begun_on(context, job.plan.device);
  if (!keep_device(began, job.plan.device, job.options.resources, context)) return;
  if (began == Device::kCpu) job.options.tf32 = false;
  job.plan = plan_factorization(size, job.options);
  job.plan.reason = "the job began on it";
}

/// Every MPI rank calls this. All then use the kind of device that rank 0 chose, and rank 0 learns what they
/// can run.
Peers meet_peers(FitJob& job, const DataSize& size, const JobContext& context) {
  Resources& resources = job.options.resources;
  const Device chosen = context.device_of_rank_zero(job.plan.device);
  if (resources.device == Device::kAuto && (chosen == Device::kCpu || job.plan.device != chosen))
    resources.device = chosen;
  if (chosen == Device::kCpu) job.options.tf32 = false;
  if (context.network == nullptr) return {};
  const Plan plan = plan_factorization(size, job.options);
  // Rank 0's check of the result would show any other difference.
  constexpr Index kComparedSamples = 256;
  context.require_same_data(
      job.may_split ? hash_of_matrix(job.dataset.matrix.view().block(
                          0, 0, {size.shape.rows, std::min(kComparedSamples, size.shape.columns)}))
                    : job.dataset.hash);
  const bool ties_samples =
      problem_of(size.shape, job.options).ties_entries(plan.is_turned ? kernels::kW : kernels::kH);
  if (job.options.restarts == 1 && (ties_samples || plan.path != Path::kBlocks) &&
      context.place().rank == 0) {
    context.warn(fmt::format(
        "this restart runs on one rank, and its samples are not split, since {}",
        ties_samples ? "a sparseness or a norm ties them all together" : "it is not on the blocks path"));
  }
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
  Result result =
      solve_fit(job, {context.monitor(working_loss(job.options)).on_progress, save}, checkpoint, peers);
  if (peers.network != nullptr) peers.network->dismiss_others();
  store.compact();
  if (result.plan.path != job.plan.path) {
    context.say("note: the fit ran on the {} path instead, which {}\n", name_of(result.plan.path),
                checkpoint.empty() ? "suits its entries better" : "it began on");
  }
  return result;
}

}  // namespace

Result solve_fit(const FitJob& job, const Monitor& monitor, std::string_view checkpoint, const Peers& peers) {
  const DataView x = job.dataset.to_fit();
  DataSize size = x.size();
  size.missing = job.dataset.missing;
  Placement placement = place_fit(size, job.options);
  // By now the options may name the device that `auto` chose.
  if (placement.plan.reason.empty()) placement.plan.reason = job.plan.reason;
  return factorize_on(std::move(placement), x, job.options, monitor, checkpoint, peers,
                      job.dataset.scan ? &*job.dataset.scan : nullptr);
}

Result run_fit(FitJob& job, const JobContext& context) {
  DataSize size = job.dataset.matrix.data().size();
  size.missing = job.dataset.missing;
  if (context.place().rank == 0) go_on_as_begun(job, size, context);
  const Peers peers = meet_peers(job, size, context);
  if (context.place().rank > 0) {
    if (!context.dry_run) help_factorize(job.dataset.to_fit(), job.options, *context.network);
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
  if (job.options.weights.rows() > 0) claim.job["weights_hash"] = hash_of_matrix(job.options.weights.view());
  const std::optional<Json> wider_limits = claim_with_earlier_limits(context, claim);
  keep_settings_begun_with(context, job.config, claim);
  const Options kept = factorize_options(job.config);
  job.options.refine = kept.refine;
  job.options.shrinkage = kept.shrinkage;
  job.summary.update(switches_in_force(job.config));
  // Version 0.1.0 had no momentum on the fused path, whatever its settings said.
  if (!claim.job.contains("refine") && job.plan.path == Path::kFused)
    job.options.momentum = false, job.summary["momentum"] = "off";
  note_device(job.plan.device, context, claim);
  OutputFolder folder(context.out, claim);
  if (wider_limits) folder.amend_job(*wider_limits);
  context.say("{}", outline);
  FitStore store(folder, context.on_wait());
  if (ranks > 1) job.summary["ranks"] = ranks;
  Json earlier = summary_without_momentum(folder);
  const auto write = [&](const Result& result) {
    const Phase phase("files");
    if (earlier["best_restart"] == result.best.restart && earlier["iterations"] == result.best.iterations)
      job.summary["momentum"] = "off";
    job.config["restarts"] = std::max(job.options.restarts, result.finished);
    Files files = result_files(
        result, job.config, job.dataset, [&](const auto& f) { store.for_each_record(f); }, job.summary);
    if (job.files) files.merge(job.files(result));
    publish(folder, files);
  };
  Result result;
  try {
    result = solve(job, peers, store, context);
  } catch (const Interrupted& interruption) {
    // Finished results are never replaced by unfinished ones that were not asked for.
    if (interruption.so_far && !holds_finished_result(folder)) {
      write(*interruption.so_far);
      context.say("the best factors so far, with relative error {:.6g}, are in {}\n",
                  interruption.so_far->best.relative_error, context.out.string());
    }
    throw;
  }
  write(result);
  print_outcome(result, job.options, context);
  return result;
}

}  // namespace snmf
