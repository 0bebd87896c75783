// The host's loops over all its threads.
#pragma once

#include <omp.h>

#include <exception>

#include "kernels/trace.hpp"
#include "snmf/matrix.hpp"

namespace snmf {

/// Calls f(0) to f(count - 1), each in turn on whichever thread is free. Inside another such loop, it stays
/// on one. If some calls throw, the others still run, and the first one's exception is thrown again.
template <class F>
void in_parallel(Index count, int threads, F f) {
  if (threads < 2 || count < 2 || omp_in_parallel() != 0) {
    for (Index i = 0; i < count; ++i) f(i);
    return;
  }
  const kernels::TracedScope shared;
  std::exception_ptr failure;
  Index first_failed = count;
#pragma omp parallel for num_threads(threads) schedule(monotonic : dynamic)
  for (Index i = 0; i < count; ++i) {
    try {
      f(i);
    } catch (...) {
#pragma omp critical(snmf_first_failure)
      if (i < first_failed) {
        first_failed = i;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

/// The threads for a loop whose calls could each use them all. So few calls that most would idle go one by
/// one.
inline int outer_threads(Index count, int threads) { return 4 * count > threads ? threads : 1; }

}  // namespace snmf
