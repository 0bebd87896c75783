// OpenBLAS maps a large buffer for each thread that uses it, and if the system refuses, it asks again for
// ever. So under a limit on the address space (ulimit -v) the buffers are mapped before a job starts.
// OpenBLAS keeps them, and the job's own memory is planned in what is left.
#pragma once

namespace snmf {

/// For this many threads of ours that call OpenBLAS at once, with `own_threads` in each call.
/// Throws InputError if the address space has no room for them.
void reserve_blas_buffers(int callers, int own_threads = 1);

/// The most threads whose buffers leave most of the address space to the job.
int threads_with_room_for_blas();

}  // namespace snmf
