#include <fmt/format.h>

#include "host/core/hash.hpp"
#include "host/jobs/inputs.hpp"
#include "host/jobs/jobs.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/report/report.hpp"
#include "host/report/result_files.hpp"
#include "host/results/verdict_files.hpp"

namespace snmf {

void run_certify(const Json& config, const JobContext& context) {
  const CertifyOptions options = certify_options(config);
  const Input w_input = open_factor(config, "w", context);
  const Input h_input = open_factor(config, "h", context);
  check_certification(w_input.shape, h_input.shape, options);
  const Matrix w = load_factor(config["w"].get<std::string>(), w_input, options.resources).values;
  const Matrix h = load_factor(config["h"].get<std::string>(), h_input, options.resources).values;
  if (context.dry_run) {
    return context.print("job: certify {} x {} at rank {}; nothing was run\n", w.rows(), h.columns(),
                         w.columns());
  }

  const Json hashes{{"w_hash", hash_of_matrix(w.view())}, {"h_hash", hash_of_matrix(h.view())}};
  OutputFolder folder(context.out, claim_for(config, hash_of_bytes(hashes.dump()),
                                             with_common_names(verdict_names()), context));

  const Verdict verdict = certify(w.view(), h.view(), options, context.monitor());
  publish(folder, certificate_files(verdict, config, w, h));
  context.print("{}results in {}\n", describe(verdict), context.out.string());
}

}  // namespace snmf
