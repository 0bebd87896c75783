#include "host/core/trace.hpp"

#include <cxxabi.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <thread>

#include "host/core/json.hpp"
#include "host/core/stopwatch.hpp"

namespace snmf {
namespace {

thread_local std::string phase_path;
/// The time that this thread has spent in loops that it shared with others, or waiting for a card.
thread_local double shared_seconds = 0;

/// A task's type without its namespace. Any other name stays as it is.
std::string kernel_name(const std::string& name) {
  const std::unique_ptr<char, decltype(&std::free)> type(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!type) return name;
  const std::string_view whole = type.get();
  return std::string(whole.substr(whole.rfind(':', whole.find('<')) + 1));
}

class ProcessTrace final : public kernels::Trace {
 public:
  explicit ProcessTrace(const char* path) : path_(std::filesystem::absolute(path)) {}

  /// A forked child leaves the file to its parent.
  void write() noexcept {
    if (getpid() != process_) return;
    try {
      std::ofstream file;
      file.exceptions(std::ios::failbit | std::ios::badbit);
      file.open(path_);
      file << json_file_text(totals()) << std::flush;
    } catch (const std::exception&) {
      std::fprintf(stderr, "snmf: the trace could not be written to %s\n", path_.c_str());
    }
  }

  [[nodiscard]] double now() const override { return watch_.seconds(); }
  void add_kernel(const char* name, double seconds) override { add(kernels_, name, seconds, 0); }
  void add_shared_time(double seconds) override {
    shared_seconds += seconds;
    if (std::this_thread::get_id() == first_thread_) first_thread_shared_ += seconds;
  }
  void add_phase(double seconds, double shared) { add(phases_, phase_path, seconds, shared); }

 private:
  struct Total {
    long calls = 0;
    double seconds = 0;
    double shared_seconds = 0;
  };
  using Totals = std::map<std::string, Total>;

  void add(Totals& totals, const std::string& name, double seconds, double shared) {
    const std::lock_guard lock(mutex_);
    Total& total = totals[name];
    ++total.calls;
    total.seconds += seconds;
    total.shared_seconds += shared;
  }

  Json totals() {
    const std::lock_guard lock(mutex_);
    Json phases = Json::array();
    for (const auto& [name, total] : phases_) {
      phases.push_back({{"name", name},
                        {"calls", total.calls},
                        {"seconds", total.seconds},
                        {"serial_seconds", total.seconds - total.shared_seconds}});
    }
    std::vector<std::pair<std::string, Total>> costliest(kernels_.begin(), kernels_.end());
    std::ranges::sort(costliest, std::greater{}, [](const auto& kernel) { return kernel.second.seconds; });
    Json kernels = Json::array();
    for (const auto& [name, total] : costliest)
      kernels.push_back({{"name", kernel_name(name)}, {"calls", total.calls}, {"seconds", total.seconds}});
    return {{"seconds", now()},
            {"serial_seconds", now() - first_thread_shared_},
            {"phases", phases},
            {"kernels", kernels}};
  }

  std::filesystem::path path_;
  pid_t process_ = getpid();
  Stopwatch watch_;
  std::thread::id first_thread_ = std::this_thread::get_id();
  double first_thread_shared_ = 0;
  std::mutex mutex_;
  Totals phases_;
  Totals kernels_;
};

/// Null if none was asked for. It is never destroyed, since other threads may still be at work when the
/// process ends.
ProcessTrace* const process_trace = []() -> ProcessTrace* {
  const char* const path = std::getenv("SNMF_TRACE");
  if (path == nullptr || *path == '\0') return nullptr;
  auto* const trace = new ProcessTrace(path);
  kernels::active_trace = trace;
  const auto write = [] { process_trace->write(); };
  std::atexit(write);
  std::at_quick_exit(write);
  return trace;
}();

}  // namespace

Phase::Phase(const char* name) {
  if (process_trace == nullptr) return;
  outer_length_ = phase_path.size();
  phase_path.append(phase_path.empty() ? "" : "/").append(name);
  start_ = process_trace->now();
  shared_at_start_ = shared_seconds;
}

Phase::~Phase() {
  if (process_trace == nullptr) return;
  process_trace->add_phase(process_trace->now() - start_, shared_seconds - shared_at_start_);
  phase_path.resize(outer_length_);
}

}  // namespace snmf
