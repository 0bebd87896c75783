// What the back ends report to a job's trace (see host/core/trace.hpp).
#pragma once

namespace snmf::kernels {

class Trace {
 public:
  virtual ~Trace() = default;
  /// In seconds.
  [[nodiscard]] virtual double now() const = 0;
  /// `name` may be a type's, as typeid gives it.
  virtual void add_kernel(const char* name, double seconds) = 0;
  /// Time in which the calling thread shared its work with others, or waited for a card.
  virtual void add_shared_time(double seconds) = 0;
};

/// Null unless a trace was asked for. The CUDA module has a pointer of its own, which the host sets.
inline Trace* active_trace = nullptr;

/// Times a scope by the host's clock: as the kernel of that name or, without one, as shared time.
class TracedScope {
 public:
  explicit TracedScope(const char* kernel = nullptr)
      : trace_(active_trace), kernel_(kernel), start_(trace_ != nullptr ? trace_->now() : 0) {}
  TracedScope(const TracedScope&) = delete;
  TracedScope& operator=(const TracedScope&) = delete;
  ~TracedScope() {
    if (trace_ == nullptr) return;
    const double seconds = trace_->now() - start_;
    kernel_ != nullptr ? trace_->add_kernel(kernel_, seconds) : trace_->add_shared_time(seconds);
  }

 private:
  Trace* trace_;
  const char* kernel_;
  double start_;
};

}  // namespace snmf::kernels
