#include "host/engine/checkpoint.hpp"

#include <fmt/format.h>

#include "host/core/hash.hpp"
#include "host/core/scan.hpp"
#include "host/engine/codec.hpp"
#include "host/solve/recheck.hpp"

namespace snmf {

// The keys "census" and "underway" are part of the stored format, so they must not follow the fields' names.
void to_json(nlohmann::json& json, const JobState& state) {
  json = {{"census", state.tally},
          {"underway", state.in_progress},
          {"solve_seconds", state.solve_seconds},
          {"analysis_seconds", state.analysis_seconds},
          {"refines", state.refines},
          {"shrinkage", state.shrinkage},
          {"job", state.job},
          {"is_in_blocks", state.is_in_blocks},
          {"is_close_in_blocks", state.is_close_in_blocks},
          {"leaves_out_weightless", state.leaves_out_weightless},
          {"is_compared", state.is_compared},
          {"continues_best", state.continues_best},
          {"has_lower_tol", state.has_lower_tol},
          {"continued", state.continued},
          {"recasting", state.recasting}};
}

void from_json(const nlohmann::json& json, JobState& state) {
  state = {json.at("census"),
           json.at("underway"),
           json.at("solve_seconds"),
           json.at("analysis_seconds"),
           json.value("refines", false),
           json.value("shrinkage", 0.0),
           json.value("job", JobIdentity{}),
           json.value("is_in_blocks", false),
           json.value("is_close_in_blocks", false),
           json.value("leaves_out_weightless", false),
           json.value("is_compared", true),
           json.value("continues_best", false),
           json.value("has_lower_tol", false),
           json.value("continued", std::deque<RunningRestart>{}),
           json.value("recasting", Recasting::kNone)};
}

namespace {

/// A checkpoint's prefix. Those of version 0.1.0 are bare CBOR, which never starts with these bytes.
constexpr std::string_view kMark = "snmf";

[[noreturn]] void refuse_other_job(std::string_view difference) {
  throw BadCheckpoint(fmt::format("the checkpoint is of another job (its {} differs)", difference));
}

/// A checkpoint of version 0.1.0 has no JobIdentity. Instead, its factors must have this job's shape, and
/// reproduce their recorded error on this job's data.
void check_factors(const JobState& state, const kernels::ScaledData& data, Index rank) {
  const auto check_shape = [&](const Factors& factors) {
    const Shape shape = data.x.shape();
    if (!factors[0].values().empty() &&
        (factors[0].shape() != Shape{shape.rows, rank} || factors[1].shape() != Shape{shape.columns, rank}))
      refuse_other_job("shape or rank");
  };
  for (const RunningRestart& restart : state.in_progress) check_shape(restart.image.factors);
  const RestartTally& tally = state.tally;
  for (const Group& group : tally.groups) check_shape(group.factors);
  if (tally.best_factors[0].values().empty()) return;
  check_shape(tally.best_factors);
  // Well above what a device's float32 sums are off by.
  constexpr double kSlack = 2e-3;
  const double error = measure_fit(tally.best_factors, data, 1).error();
  if (!(std::abs(error - tally.best.relative_error) <= kSlack * std::max(1.0, error)))
    refuse_other_job("data");
}

}  // namespace

JobIdentity identity_of(const std::string& data_hash, const Options& options,
                        const kernels::Problem& problem) {
  const auto text = [](auto value) { return fmt::format("{}", value); };
  const auto choice = [&](auto value) { return text(static_cast<int>(value)); };
  const auto if_set = [&](std::optional<double> value) { return value ? text(*value) : ""; };
  // This stops compiling when Options gains a field, so none can be forgotten. Those that go unused below may
  // change when a job is resumed.
  const auto& [rank, sparseness_w, sparseness_h, loss, solver, momentum, refine, shrinkage, init, init_w,
               init_h, restarts, first_restart, seed, max_iter, tol, precision, tf32, path, verdict, polish,
               rival, resources, bands, bootstrap, instance, time_limit, beta, huber_delta, weights,
               penalty_w, penalty_h, unit_norm, fixed_w, w_sums_to_one, keeps_negatives] = options;
  return {{"data", data_hash},
          {"rank", text(rank)},
          {"sparseness_w", if_set(sparseness_w)},
          {"sparseness_h", if_set(sparseness_h)},
          {"loss", choice(loss)},
          {"solver", choice(problem.solver)},
          {"momentum", text(momentum)},
          {"refine", text(refine)},
          {"shrinkage", if_set(shrinkage)},
          {"init", choice(init)},
          {"init_w", hash_of_matrix(init_w.view())},
          {"init_h", hash_of_matrix(init_h.view())},
          {"first_restart", text(first_restart)},
          {"instance", instance > 0 ? text(instance) : ""},
          {"seed", text(seed)},
          {"max_iter", text(max_iter)},
          {"tol", text(tol)},
          {"precision", choice(precision)},
          {"tf32", text(tf32)},
          {"verdict", text(verdict != Judge::kNever)},
          {"polish", text(polish)},
          {"path", choice(path)},
          {"beta", if_set(beta)},
          {"huber_delta", if_set(huber_delta)},
          {"weights", problem.has_weights ? hash_of_matrix(weights.view()) : ""},
          {"penalty", problem.scale == kernels::Scale::kFree
                          ? ""
                          : fmt::format("{} {} {} {} {}", penalty_w.l1, penalty_w.l2, penalty_h.l1,
                                        penalty_h.l2, unit_norm)},
          {"fixed_w", fixed_w > 0 ? text(fixed_w) : ""}};
}

std::string encode_checkpoint(const JobState& state, bool is_last, int threads) {
  std::string bytes = [&] {
    nlohmann::json json = state;
    if (is_last) compress_tally(json["census"], threads);
    return cbor_of(json);
  }();
  bytes.insert(0, std::string(kMark) + hash_of_bytes(bytes));
  return bytes;
}

JobState decode_checkpoint(std::string_view bytes, const JobIdentity& job, const kernels::ScaledData& data,
                           Index rank) {
  if (!bytes.starts_with(kMark)) {
    auto state = from_bytes<JobState>(bytes);
    check_factors(state, data, rank);
    return state;
  }
  const std::string_view checksum = bytes.substr(kMark.size(), kHashDigits);
  bytes.remove_prefix(kMark.size() + checksum.size());
  if (checksum != hash_of_bytes(bytes))
    throw BadCheckpoint("the checkpoint is damaged (its checksum is wrong)");
  auto state = from_bytes<JobState>(bytes);
  for (const auto& [name, value] : job) {
    const std::string& before = state.job[name];
    if (before == value) continue;
    const bool lowers_tol = name == "tol" && std::stod(value) < std::stod(before);
    if (!lowers_tol && !(name == "max_iter" && std::stod(value) > std::stod(before))) refuse_other_job(name);
    state.continues_best = true;
    state.has_lower_tol = state.has_lower_tol || lowers_tol;
  }
  return state;
}

}  // namespace snmf
