#pragma once

#include "host/jobs/context.hpp"

namespace snmf {

/// Shows a job's messages and progress on standard error, and turns a signal into a request to stop. Progress
/// is one line that rewrites itself on a terminal; in a log, it is a new line at growing intervals.
class Console {
 public:
  Console();
  ~Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

  /// The console must outlive the context.
  JobContext context_for(JobOptions options);

 private:
  void clear_line();
  void show_status(const std::string& status);
  bool is_wanted();

  Stopwatch watch_;
  bool on_terminal_;
  double next_seconds_;
  bool has_line_ = false;
  bool catches_signals_ = false;
};

}  // namespace snmf
