// Where a process's time goes. If SNMF_TRACE names a file, the totals of every phase and kernel are written
// there when the process ends. docs/development.md describes the file.
#pragma once

#include <cstddef>

#include "kernels/trace.hpp"

namespace snmf {

/// Counts a scope's time under this name, within the phases that the thread is already in.
class Phase {
 public:
  explicit Phase(const char* name);
  Phase(const Phase&) = delete;
  Phase& operator=(const Phase&) = delete;
  ~Phase();

 private:
  std::size_t outer_length_ = 0;
  double start_ = 0;
  double shared_at_start_ = 0;
};

template <class F>
decltype(auto) in_phase(const char* name, F f) {
  const Phase phase(name);
  return f();
}

}  // namespace snmf
