#include "host/core/network.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <thread>

#include "snmf/errors.hpp"
#include "snmf/version.hpp"

namespace snmf {
namespace {

long number_in_environment(const char* variable, long otherwise) {
  const char* const text = std::getenv(variable);
  return text == nullptr ? otherwise : std::strtol(text, nullptr, 10);
}

struct Launch {
  const char* launcher;
  long processes;
};

/// How this process was started, by the variables that each launcher sets.
Launch launch_in_environment() {
  if (const long count = number_in_environment("OMPI_COMM_WORLD_SIZE", 0); count > 0)
    return {"Open MPI's mpirun", count};
  if (const long count = number_in_environment("PMI_SIZE", 0); count > 0)
    return {"a PMI launcher, such as MPICH's or Intel MPI's mpiexec", count};
  return {"Slurm's srun",
          std::getenv("PMIX_RANK") != nullptr ? number_in_environment("SLURM_STEP_NUM_TASKS", 1) : 1};
}

}  // namespace

Network::Message await_message(Network& network) {
  // MPI's own waits would spin on a core that another rank may need.
  for (;; std::this_thread::sleep_for(std::chrono::microseconds(100))) {
    if (auto message = network.receive()) return std::move(*message);
  }
}

std::vector<int> gather(Network& network, int own) {
  std::vector<int> all;
  for (const std::string& text : network.exchange(fmt::format("{:12}", own))) all.push_back(std::stoi(text));
  return all;
}

std::unique_ptr<Network> join_network() {
  const Launch launch = launch_in_environment();
  if (launch.processes <= 1 || number_in_environment("SNMF_MPI", 1) == 0) return nullptr;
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
  std::unique_ptr<Network> network = module->join();
  if (network->place().ranks > 1) return network;
  // Under a launcher that it does not know, MPI tells each process that it is alone.
  network->close();
  throw InputError(
      fmt::format("this is one of {} processes started by {}, but snmf's MPI library, {}, does not see the "
                  "others; use that "
                  "library's own launcher, build snmf with this launcher's MPI, or set SNMF_MPI=0 to let "
                  "each run its own job",
                  launch.processes, launch.launcher, module->library_name()));
}

}  // namespace snmf
