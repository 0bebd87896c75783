#include <fmt/format.h>

#include "host/cli/commands.hpp"
#include "host/cli/inputs.hpp"
#include "host/cli/progress_line.hpp"
#include "host/config/job_config.hpp"
#include "host/engine/hash.hpp"
#include "host/report/report.hpp"
#include "host/report/result_files.hpp"
#include "host/report/verdict_files.hpp"

namespace snmf {

void run_certify(const Json& config, const Destination& destination) {
  const CertifyOptions options = certify_options(config);
  const std::filesystem::path w_path = config["w"].get<std::string>();
  const std::filesystem::path h_path = config["h"].get<std::string>();
  check_certification(open_factor(w_path).shape, open_factor(h_path).shape, options);
  const Matrix w = load_factor(w_path, options.resources).values;
  const Matrix h = load_factor(h_path, options.resources).values;
  if (destination.dry_run) {
    return fmt::print("job: certify {} x {} at rank {}; nothing was run\n", w.rows(), h.columns(),
                      w.columns());
  }

  const Json hashes{{"w_hash", hash_of_matrix(w.view())}, {"h_hash", hash_of_matrix(h.view())}};
  OutputFolder folder(destination.out, claim_for(config, hash_of_bytes(hashes.dump()),
                                                 with_common_names(verdict_names()), destination.overwrite));

  const Verdict verdict = [&] {
    ProgressLine line;
    const auto on_progress = [&](const Progress& progress) {
      line.show([&] { return describe(progress); });
      return true;
    };
    return certify(w.view(), h.view(), options, {on_progress, {}});
  }();
  publish(folder, certificate_files(verdict, config, w, h));
  fmt::print("{}results in {}\n", describe(verdict), destination.out.string());
}

}  // namespace snmf
