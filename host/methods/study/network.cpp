#include "host/methods/study/network.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>
#include <string_view>

#include "snmf/errors.hpp"
#include "snmf/version.hpp"

namespace snmf {
namespace {

long number_in(const char* variable, long otherwise) {
  const char* const text = std::getenv(variable);
  return text == nullptr ? otherwise : std::strtol(text, nullptr, 10);
}

bool has_companions() {
  if (number_in("SNMF_MPI", 1) == 0) return false;
  const long from_slurm = std::getenv("PMIX_RANK") != nullptr ? number_in("SLURM_STEP_NUM_TASKS", 1) : 1;
  return number_in("OMPI_COMM_WORLD_SIZE", number_in("PMI_SIZE", from_slurm)) > 1;
}

}  // namespace

std::unique_ptr<Network> join_network() {
  if (!has_companions()) return nullptr;
  // RTLD_GLOBAL, because Open MPI's plug-ins need its symbols.
  void* const library = dlopen("libsnmf_mpi.so", RTLD_NOW | RTLD_GLOBAL);
  const auto* const module =
      static_cast<const MpiModule*>(library != nullptr ? dlsym(library, kMpiModuleSymbol) : nullptr);
  if (module == nullptr || std::string_view(module->version) != kVersion) {
    throw InputError(
        fmt::format("this is one of several MPI ranks, but the MPI module did not load ({}); install "
                    "libopenmpi-dev and build again",
                    module == nullptr ? dlerror() : "it is of another version"));
  }
  return module->join();
}

}  // namespace snmf
