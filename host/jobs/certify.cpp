#include <fmt/format.h>

#include "host/core/hash.hpp"
#include "host/core/scan.hpp"
#include "host/jobs/folders.hpp"
#include "host/jobs/inputs.hpp"
#include "host/jobs/jobs.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/report/report.hpp"
#include "host/report/result_files.hpp"
#include "host/results/verdict_files.hpp"

namespace snmf {
namespace {

constexpr const char* kCertifySettings = R"json({
  "w": {"description": "A file with W, m x r", "type": "string", "format": "path"},
  "h": {"description": "A file with H, r x n", "type": "string", "format": "path"},
  "fixed": {"description": "Whose vectors a second solution must keep at their sparseness",
      "type": "string", "enum": ["none", "w", "h", "both"]},
  "restarts": {"description": "How many starts to run in search of a second solution", "type": "integer",
      "minimum": 0, "maximum": 1000000000, "default": 256},
  "bands": {}, "slack": {}, "seed": {}, "device": {}, "threads": {}, "memory_limit": {}
})json";

void run_certify(const Json& config, const JobContext& context) {
  const CertifyOptions options = certify_options(config);
  const std::filesystem::path w_path = path_in(config, "w");
  const std::filesystem::path h_path = path_in(config, "h");
  const Input w_input = open_factor("w", w_path, context);
  const Input h_input = open_factor("h", h_path, context);
  check_certification(w_input.shape, h_input.shape, options);
  const Matrix w = load_factor(w_path, w_input, options.resources).values;
  const Matrix h = load_factor(h_path, h_input, options.resources).values;
  if (context.dry_run) {
    return context.print("job: certify {} x {} at rank {}; nothing was run\n", w.rows(), h.columns(),
                         w.columns());
  }

  const Json hashes{{"w_hash", hash_of_matrix(w.view())}, {"h_hash", hash_of_matrix(h.view())}};
  std::vector<std::string> names = verdict_names();
  names.insert(names.end(), {"W.npy", "H.npy"});
  OutputFolder folder(context.out,
                      claim_for(config, hash_of_bytes(hashes.dump()), with_common_names(names), context));

  const Verdict verdict = certify(w.view(), h.view(), options, context.monitor());
  publish(folder, certificate_files(verdict, config, w, h));
  context.print("{}{}", describe(verdict), where_to_look(context));
}

std::string certify_methods(const ResultFacts& facts) {
  const Json held{
      {"none", "neither factor"}, {"w", "W's columns"}, {"h", "H's rows"}, {"both", "both factors"}};
  return facts.fill(
             "The uniqueness of a rank {rank} factorization of a {rows} × {columns} matrix, with the "
             "sparseness (Hoyer 2004) of ") +
         held.value(facts.text("fixed"), "") +
         facts.fill(" fixed, was assessed with snmf {version} and up to {restarts} restarts, ") +
         uniqueness_methods(facts);
}

}  // namespace

JobKind certify_job() {
  return {.name = "certify",
          .description = "Say whether given factors are the only ones with their product",
          .settings = kCertifySettings,
          .examples = {"--w W.npy --h H.npy --fixed h --out out/verdict"},
          .run = run_certify,
          .may_change = {"bands", "slack"},
          .report = {"Uniqueness of given factors", certify_methods}};
}

}  // namespace snmf
