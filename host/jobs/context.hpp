// What a running job needs from its caller: where to write, where to send messages, and whether to stop.
#pragma once

#include <fmt/format.h>

#include <map>
#include <memory>

#include "host/core/json.hpp"
#include "host/core/network.hpp"
#include "host/core/stopwatch.hpp"
#include "host/io/input.hpp"
#include "host/solve/backends.hpp"
#include "snmf/jobs.hpp"

namespace snmf {

/// What a saved config has in place of a path, where the input was in memory.
inline constexpr const char* kArrayName = "an array";

class JobContext : public JobOptions {
 public:
  JobContext(JobOptions options, Monitor monitor)
      : JobOptions(std::move(options)), monitor_(std::move(monitor)) {}

  /// The other processes of a study, or null.
  Network* network = nullptr;
  /// In-memory inputs that take the place of files, by config key.
  std::map<std::string, Input> arrays;

  [[nodiscard]] Network::Place place() const {
    return network != nullptr ? network->place() : Network::Place{};
  }
  /// MPI ranks on one machine divide its GPUs and its memory, and its cores unless the launcher already has.
  [[nodiscard]] Resources own_share_of(Resources resources) const;
  /// Every rank must call these two. The second throws InputError unless all have the same hash.
  [[nodiscard]] Device device_of_rank_zero(Device own) const;
  void require_same_data(const std::string& hash) const;

  /// Opens `arrays[key]` if there is one, and else the file at `path`.
  [[nodiscard]] Input open(const char* key, const std::filesystem::path& path,
                           const ReadOptions& options) const;

  /// Lines that the user should see now.
  template <class... Values>
  void say(fmt::format_string<Values...> format, Values&&... values) const {
    if (on_message) on_message(fmt::format(format, std::forward<Values>(values)...));
  }

  /// Says that the result may not be what the user meant, and keeps that for JobResult::warnings.
  void warn(const std::string& warning) const;
  /// Gives each of these warnings that the job has not given yet, from rank 0 only.
  void warn_of(const std::vector<std::string>& warnings) const;
  [[nodiscard]] const std::vector<std::string>& warnings() const { return shared_->warnings; }

  /// Appends to the job's final output, `text()`.
  template <class... Values>
  void print(fmt::format_string<Values...> format, Values&&... values) const {
    shared_->text += fmt::format(format, std::forward<Values>(values)...);
  }
  [[nodiscard]] const std::string& text() const { return shared_->text; }

  /// Reports progress, and returns whether to go on. `status` is called only when it is to be shown.
  bool goes_on(const Progress& progress, const std::function<std::string()>& status) const;
  /// A Monitor that reports the progress of restarts through `goes_on`.
  [[nodiscard]] Monitor monitor(Loss loss = Loss::kFrobenius) const;
  /// See Store::OnWait.
  [[nodiscard]] std::function<bool(const std::string&)> on_wait() const;

  /// For a job within this one, whose results go to a folder inside this one's.
  [[nodiscard]] JobContext inside(const char* folder) const;

 private:
  struct Shared {
    std::string text;
    std::vector<std::string> warnings;
    Progress progress;
    Stopwatch since_status;
    GpuUse gpu_use;
  };

  Monitor monitor_;
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

std::string describe(const Progress& progress, Loss loss = Loss::kFrobenius);
std::string describe_time_left(std::optional<double> seconds);
/// The line that names the device.
std::string describe_device(const Plan& plan);
std::string describe_memory(const Plan& plan);

}  // namespace snmf
