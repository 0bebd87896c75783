#include <fmt/format.h>
#include <fmt/ranges.h>

#include "host/cli/commands.hpp"
#include "host/engine/hash.hpp"
#include "host/report/output_folder.hpp"
#include "host/store/study_store.hpp"

namespace snmf {

void run_witness(const std::filesystem::path& study, Index cell, Index instance,
                 const Destination& destination) {
  Files files;
  OutputFolder::Claim claim{{{"job", "witness"}}, {}, {study / kStoreName}, destination.overwrite};
  for (auto& [name, bytes] : stored_evidence(study, cell, instance)) {
    claim.names.push_back(name + ".npy");
    claim.job[name + "_hash"] = hash_of_bytes(bytes);
    files[claim.names.back()] = std::move(bytes);
  }
  OutputFolder(destination.out, claim).write(files);
  fmt::print("wrote {} into {}\n", fmt::join(claim.names, ", "), destination.out.string());
}

}  // namespace snmf
