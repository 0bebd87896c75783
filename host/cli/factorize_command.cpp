#include "host/cli/fit.hpp"
#include "host/cli/inputs.hpp"
#include "host/config/job_config.hpp"
#include "host/io/manifest.hpp"

namespace snmf {

Result run_factorize(const Json& given, const Destination& destination) {
  Json config = given;
  // Leaving the flag out must not delete what it gave before, nor leave it behind the factors.
  if (!destination.overwrite && files_written_in(destination.out).contains("filled.npy"))
    config["save_filled"] = true;
  Options options = factorize_options(config);
  const DatasetSource source(config, {.dense = config["save_filled"], .allowed = {.missing = true}});
  if (options.init == Init::kGiven) {
    options.init_w = load_factor(config["init_w"].get<std::string>(), options.resources);
    options.init_h = load_factor(config["init_h"].get<std::string>(), options.resources);
  }
  DataSize size = source.size();
  plan_factorization(size, options);
  FitJob job{config, std::move(options), {}, source.load(), ""};
  size.missing = job.dataset.missing;
  job.plan = plan_factorization(size, job.options);
  job.description = source.describe(job.dataset);
  return run_fit(job, destination);
}

}  // namespace snmf
