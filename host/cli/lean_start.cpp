// On loading, OpenBLAS starts a thread with a large buffer for each core. Under ulimit -v this kills the
// program or hangs those threads. Only OPENBLAS_NUM_THREADS=1 prevents it, so the program re-executes itself
// with that variable set, before any library is initialised.
#include <sys/auxv.h>
#include <unistd.h>

#include <cmath>
#include <string_view>
#include <vector>

#include "host/core/memory.hpp"

namespace snmf {
namespace {

void start_again_if_limited(int /*count*/, char** arguments, char** environment) {
  static char setting[] = "OPENBLAS_NUM_THREADS=1";
  if (std::isinf(address_space_limit())) return;
  std::vector<char*> entries{setting};
  for (; *environment != nullptr; ++environment) {
    if (std::string_view(*environment) == setting) return;
    entries.push_back(*environment);
  }
  entries.push_back(nullptr);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the system gives the program's path
  execve(reinterpret_cast<const char*>(getauxval(AT_EXECFN)), arguments, entries.data());
}

[[gnu::used, gnu::section(".preinit_array")]] constexpr auto kBeforeLibraries = start_again_if_limited;

}  // namespace
}  // namespace snmf
