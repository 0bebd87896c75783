// Running a job without Python's global interpreter lock (GIL).
#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <thread>

#include "host/core/input_watch.hpp"
#include "host/jobs/context.hpp"
#include "host/python/fork_gate.hpp"
#include "snmf/errors.hpp"

namespace snmf::python {

/// Counts the running jobs. During shutdown, Python kills any thread that asks for the GIL, which inside a
/// job would abort the process. So at exit, jobs in other threads are first made to raise SystemExit. The GIL
/// guards all members.
class RunningJob {
 public:
  RunningJob() {
    leave_if_exiting();
    ++count_;
    ++own_count_;
  }
  ~RunningJob() { --count_, --own_count_; }
  RunningJob(const RunningJob&) = delete;
  RunningJob& operator=(const RunningJob&) = delete;

  static void leave_if_exiting() {
    if (exiting_.value_or(std::this_thread::get_id()) == std::this_thread::get_id()) return;
    PyErr_SetNone(PyExc_SystemExit);
    throw nanobind::python_error();
  }

  static void end_all() {
    exiting_ = std::this_thread::get_id();
    while (count_ > own_count_) {
      const nanobind::gil_scoped_release unlock;
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }

  /// A forked child has none of its parent's other threads.
  static void forget_others() { count_ = own_count_; }

 private:
  static inline int count_ = 0;
  static inline thread_local int own_count_ = 0;
  static inline std::optional<std::thread::id> exiting_;
};

/// Runs work(context) without the GIL, retaking it now and then to check signals and report progress. A
/// Python exception from either is raised once the job has saved its work.
template <class F>
auto unlocked(const std::optional<nanobind::callable>& progress, F work,
              const std::optional<nanobind::callable>& on_iteration = {}) {
  constexpr double kSecondsBetweenLooks = 0.05;
  Stopwatch since_look;
  Progress latest;
  std::exception_ptr raised;
  const auto with_lock = [&](const auto& f) {
    const ForkGate::Paused paused;
    const nanobind::gil_scoped_acquire lock;
    try {
      f();
    } catch (const nanobind::python_error&) {
      raised = std::current_exception();
    }
  };
  const auto on_progress = [&](const Progress& state) {
    if (on_iteration && !raised && state.iteration > 0 && state.iteration != latest.iteration &&
        std::isfinite(state.best_error))
      with_lock([&] { (*on_iteration)(state.iteration, state.best_error); });
    latest = state;
    { const ForkGate::Paused for_a_fork; }
    if (raised || since_look.seconds() < kSecondsBetweenLooks) return !raised;
    since_look = {};
    with_lock([] {
      RunningJob::leave_if_exiting();
      if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
    });
    return !raised;
  };
  const auto on_status = [&](const std::string& status) {
    if (progress && !raised) with_lock([&] { (*progress)(latest.finished, latest.restarts, status); });
  };
  const RunningJob running;
  try {
    const nanobind::gil_scoped_release unlock;
    const ForkGate::Computing computing;
    auto result = InputWatch::during([&] {
      return work(JobContext({.on_status = on_status}, {on_progress, {}}));
    });
    if (raised) throw Interrupted();
    return result;
  } catch (const Interrupted&) {
    if (raised) std::rethrow_exception(raised);
    throw;
  }
}

}  // namespace snmf::python
