#include <fmt/format.h>
#include <fmt/ranges.h>

#include "host/core/hash.hpp"
#include "host/jobs/jobs.hpp"
#include "host/results/output_folder.hpp"
#include "host/results/study_store.hpp"

namespace snmf {

void run_witness(const std::filesystem::path& study, Index cell, Index instance, const JobContext& context) {
  Files files;
  OutputFolder::Claim claim{{{"job", "witness"}}, {}, {study / kStoreName}, context.overwrite};
  for (auto& [name, bytes] : stored_evidence(study, cell, instance)) {
    claim.names.push_back(name + ".npy");
    claim.job[name + "_hash"] = hash_of_bytes(bytes);
    files[claim.names.back()] = std::move(bytes);
  }
  OutputFolder(context.out, claim).write(files);
  context.print("wrote {} into {}\n", fmt::join(claim.names, ", "), context.out.string());
}

}  // namespace snmf
