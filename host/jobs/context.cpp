#include "host/jobs/context.hpp"

#include <cmath>
#include <thread>

#include "host/core/duration.hpp"
#include "host/core/input_watch.hpp"
#include "host/core/memory.hpp"
#include "host/core/names.hpp"
#include "host/core/spelling.hpp"
#include "snmf/errors.hpp"

namespace snmf {

Input JobContext::open(const char* key, const std::filesystem::path& path, const ReadOptions& options) const {
  const auto array = arrays.find(key);
  if (array == arrays.end()) {
    if (std::error_code absent; path.filename() == kArrayName && !std::filesystem::exists(path, absent)) {
      throw InputError(
          fmt::format("this job's {} was an array in Python, which is not saved; give it again with {}", key,
                      setting(key, "PATH")));
    }
    return open_input(path, options);
  }
  return with_options_applied(array->second, options);
}

Resources JobContext::own_share_of(Resources resources) const {
  resources.process = place().local_rank;
  resources.processes = place().local_ranks;
  if (resources.threads == 0 && resources.processes > 1) {
    const int share = static_cast<int>(std::thread::hardware_concurrency()) / resources.processes;
    resources.threads = std::clamp(share, 1, thread_count(resources));
  }
  return resources;
}

Device JobContext::device_of_rank_zero(Device own) const {
  return network == nullptr ? own : static_cast<Device>(gather(*network, static_cast<int>(own)).front());
}

void JobContext::require_same_data(const std::string& hash) const {
  if (network != nullptr && std::ranges::count(network->exchange(hash), hash) != place().ranks)
    throw InputError("the input differs between the ranks' machines");
}

void JobContext::warn(const std::string& warning) const {
  shared_->warnings.push_back(warning);
  say("note: {}\n", warning);
}

void JobContext::warn_of(const std::vector<std::string>& warnings) const {
  for (const std::string& warning : warnings) {
    if (place().rank == 0 && std::ranges::count(shared_->warnings, warning) == 0) warn(warning);
  }
}

bool JobContext::goes_on(const Progress& progress, const std::function<std::string()>& status) const {
  constexpr double kStatusSeconds = 0.05;
  shared_->progress = progress;
  const bool is_wanted = !monitor_.on_progress || monitor_.on_progress(progress);
  if (shared_->since_status.seconds() >= kStatusSeconds) {
    shared_->since_status = {};
    InputWatch::require_unchanged();
    if (on_status) on_status(status());
  }
  return is_wanted;
}

Monitor JobContext::monitor(Loss loss) const {
  return {[this, loss](const Progress& progress) {
            return goes_on(progress, [&] { return describe(progress, loss); });
          },
          {}};
}

std::function<bool(const std::string&)> JobContext::on_wait() const {
  return [this](const std::string& note) {
    const bool is_wanted = !monitor_.on_progress || monitor_.on_progress(shared_->progress);
    if (!note.empty()) say("{}", note);
    return is_wanted;
  };
}

JobContext JobContext::inside(const char* folder) const {
  JobContext inner = *this;
  inner.out /= folder;
  return inner;
}

std::string describe_time_left(std::optional<double> seconds) {
  // An estimate that has run out says nothing.
  return seconds > 0 ? "about " + describe_duration(std::ceil(*seconds)) + " left"
                     : "time left not yet known";
}

std::string describe(const Progress& progress, Loss loss) {
  return fmt::format("{}/{} restarts{}{}, {}", progress.finished, progress.restarts,
                     progress.iteration > 0 ? fmt::format(", iteration {}", progress.iteration) : "",
                     std::isfinite(progress.best_error)
                         ? fmt::format(", {} {:.4g}", kernels::is_least_squares(loss) ? "error" : "misfit",
                                       progress.best_error)
                         : "",
                     describe_time_left(progress.seconds_left));
}

std::string describe_device(const Plan& plan) {
  const std::string threads = fmt::format(", {} thread{}", plan.threads, plan.threads == 1 ? "" : "s");
  return fmt::format(
      "device: {} ({}{}){}\n", name_of(plan.device), plan.device_description,
      plan.device == Device::kCuda ? (plan.gpus > 1 ? fmt::format(", {} cards", plan.gpus) : "") : threads,
      plan.reason.empty() ? "" : ", chosen by auto: " + plan.reason);
}

std::string describe_memory(const Plan& plan) {
  return fmt::format(
      "memory: {}{}{}", format_bytes(plan.host_bytes),
      plan.device == Device::kCuda ? " and " + format_bytes(plan.gpu_bytes) + " on the GPU" : "",
      plan.working_copies == 0 ? ", with X passing through in tiles" : "");
}

}  // namespace snmf
