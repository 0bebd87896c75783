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

bool has_companions() {
  if (number_in_environment("SNMF_MPI", 1) == 0) return false;
  const long from_slurm =
      std::getenv("PMIX_RANK") != nullptr ? number_in_environment("SLURM_STEP_NUM_TASKS", 1) : 1;
  return number_in_environment("OMPI_COMM_WORLD_SIZE", number_in_environment("PMI_SIZE", from_slurm)) > 1;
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

std::deque<int> ranks_in_turn(const std::vector<int>& counts) {
  std::deque<int> ranks;
  for (int turn = 0; turn < std::ranges::max(counts); ++turn) {
    for (int rank = 0; rank < std::ssize(counts); ++rank) {
      if (turn < counts[rank]) ranks.push_back(rank);
    }
  }
  return ranks;
}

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
