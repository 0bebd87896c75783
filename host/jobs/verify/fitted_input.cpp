#include "host/jobs/verify/fitted_input.hpp"

#include "host/core/sparseness.hpp"
#include "host/core/spelling.hpp"
#include "host/io/arrays/npy.hpp"
#include "host/jobs/fit.hpp"
#include "host/jobs/inputs.hpp"
#include "host/jobs/stored_reading.hpp"
#include "host/solve/model_terms.hpp"
#include "host/solve/plan.hpp"
#include "host/solve/recheck.hpp"
#include "host/solve/shrinkage.hpp"
#include "host/solve/steady_loss.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

/// The data, and the options that its loss depends on.
std::pair<LoadedMatrix, Options> load_fitted(const Claims& claims, const std::filesystem::path& path) {
  const std::filesystem::path& folder = claims.folder();
  if (claims.summary().empty()) return {open_npy(path.empty() ? folder / "X.npy" : path).load(), {}};
  Json config = claims.config();
  const std::filesystem::path input = path.empty() ? folder / path_in(config, "input") : path;
  if (std::error_code absent; input == folder / "" || !std::filesystem::exists(input, absent))
    throw InputError("the job's input was not found; give it with " + setting("input", "PATH"));
  const Monitor monitor;
  const JobContext context({}, monitor);
  // The starts and the limits of the machine that made the fit do not matter here.
  config.update({{"input", input.string()},
                 {"init", "random"},
                 {"init_w", nullptr},
                 {"init_h", nullptr},
                 {"fixed_w", 0},
                 {"device", "cpu"},
                 {"tf32", false},
                 {"memory_limit", nullptr}});
  config = as_it_was_read(config, claims.summary(), input_format(input));
  if (config["weights"].is_string()) config["weights"] = (folder / path_in(config, "weights")).string();
  FitJob job = load_fit(settle_config(config), context);
  if (claims.stated("data_hash") != job.dataset.hash)
    throw InputError("the input is not the data that was fitted: its hash differs");
  // In a folder of version 0.2.0, the errors cover the entries of no weight too.
  if (job.dataset.with_weightless && claims.stated("missing") != job.dataset.missing)
    return {std::move(*job.dataset.with_weightless), std::move(job.options)};
  return {std::move(job.dataset.matrix), std::move(job.options)};
}

}  // namespace

FittedInput::FittedInput(const Claims& claims, const std::filesystem::path& path)
    : FittedInput(load_fitted(claims, path), claims.summary().value("shrinkage", 0.0)) {}

FittedInput::FittedInput(std::pair<LoadedMatrix, Options> loaded, double shrinkage)
    : matrix_(std::move(loaded.first)),
      options_(std::move(loaded.second)),
      data_(with_shrinkage(with_model(scale_data(matrix_.data(), 1), options_), shrinkage)) {}

bool FittedInput::is_known_to(const Claims& claims) {
  return claims.summary().empty() || claims.config().value("job", Json()) == "factorize";
}

checker::Sides FittedInput::in_solver_units(checker::Sides factors) const {
  require_claim(data_.x.shape() == Shape{factors[0].rows(), factors[1].rows()},
                "its shape is not the input's");
  const int for_w = data_.terms.is_penalised() ? data_.terms.w_exponent : 0;
  scale(entries_of(factors[0]), 1, for_w);
  scale(entries_of(factors[1]), 1, data_.exponent - for_w);
  return factors;
}

double FittedInput::relative_error(const checker::Sides& factors) const {
  return measure_fit(in_solver_units(factors), data_, 1, working_loss(options_)).error();
}

double FittedInput::share_in_noise(const checker::Sides& factors) const {
  return snmf::share_in_noise(in_solver_units(factors), data_, problem_of(data_.x.shape(), options_));
}

std::vector<double> FittedInput::losses_by_sample(const checker::Sides& factors) const {
  return sample_losses(in_solver_units(factors), data_, 1, working_loss(options_));
}

}  // namespace snmf
