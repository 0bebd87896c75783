#include "snmf/verify.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cfloat>

#include "host/checker/second_solution.hpp"
#include "host/core/names.hpp"
#include "host/core/sparseness.hpp"
#include "host/core/spelling.hpp"
#include "host/io/arrays/npy.hpp"
#include "host/jobs/fit.hpp"
#include "host/jobs/inputs.hpp"
#include "host/results/output_folder.hpp"
#include "host/results/verdict_files.hpp"
#include "host/solve/line_scales.hpp"
#include "host/solve/model_terms.hpp"
#include "host/solve/plan.hpp"
#include "host/solve/recheck.hpp"
#include "host/solve/shrinkage.hpp"
#include "host/uniqueness/measured.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

double radius_proved_by(const checker::Sides& factors, const std::string& text, checker::Held held) {
  const double radius = checker::check(factors, checker::from_text(text, factors[0].columns()), held).whole;
  if (!(radius < kSameSolution))
    throw checker::Refusal(fmt::format("it proves only a radius of {:.2g}", radius));
  return radius;
}

class Verifier {
 public:
  Verifier(std::filesystem::path folder, std::filesystem::path input)
      : folder_(std::move(folder)), input_(std::move(input)) {
    // What `snmf witness` writes has no summary.
    if (has("summary.json") || !has("witness_W.npy")) {
      summary_ = read_summary(folder_);
      config_ = read_json_object(folder_ / "config.json", std::uintmax_t{16} << 20);
    }
    held_ = held_sides(config_);
  }

  Verification run() && {
    const Json verdict = summary_.value("verdict", Json());
    const bool has_certificate = has(kCertificateName);
    const bool has_witness = has("witness_W.npy");
    if (verdict == "unique" && !has_certificate)
      refuse_file(folder_, "has no certificate.json for its verdict; run its job again to get one");
    if (verdict == "not_unique" && !has_witness) refuse_file(folder_, "has no witness_W.npy for its verdict");
    if (config_.value("job", Json()) == "study")
      refuse_file(folder_, "is a study's; take one instance out with snmf instance, and verify that");
    if (!has_certificate && !has_witness && !has(kPartialCertificateName))
      refuse_file(folder_, fmt::format("has no certificate or witness to check (its verdict is {})",
                                       verdict.is_string() ? brief(verdict) : "absent"));
    factors_ = sides_named("");
    if (has_certificate) holding(kCertificateName, [&] { check_whole(); });
    if (has(kPartialCertificateName)) holding(kPartialCertificateName, [&] { check_vectors(); });
    if (has_witness) holding("the witness", [&] { check_witness(); });
    return result_;
  }

 private:
  [[nodiscard]] bool has(const char* name) const { return std::filesystem::is_regular_file(folder_ / name); }

  [[nodiscard]] Matrix array_named(const std::string& name) const {
    const std::filesystem::path path = folder_ / (name + ".npy");
    return load_factor(path, open_npy(path), {}).values;
  }
  [[nodiscard]] checker::Sides sides_named(const std::string& prefix) const {
    checker::Sides sides{array_named(prefix + "W"), array_named(prefix + "H").transposed()};
    if (sides[0].columns() != sides[1].columns())
      refuse_file(folder_, fmt::format("has a {0}W.npy and a {0}H.npy of different ranks", prefix));
    return sides;
  }

  template <class F>
  void holding(const char* what, F check) {
    try {
      check();
    } catch (const checker::Refusal& refusal) {
      throw InputError(fmt::format("{} does not hold: {}", what, refusal.what()));
    }
  }

  [[nodiscard]] std::string constraint() const {
    if (!held_[0] && !held_[1]) return "";
    return fmt::format(" that keeps the sparseness of {}",
                       held_[0] ? (held_[1] ? "both factors" : "W's columns") : "H's rows");
  }

  void check_whole() {
    result_.radius = radius_proved_by(factors_, read_file(folder_ / kCertificateName), held_);
    result_.text += fmt::format(
        "the certificate holds: every non-negative factorization of WH{} is within a radius of {:.2g} of W "
        "and H\n",
        constraint(), *result_.radius * 1.05);
  }

  void check_vectors() {
    const checker::Radii radii = checker::check(
        factors_, checker::from_text(read_file(folder_ / kPartialCertificateName), factors_[0].columns()),
        held_);
    std::array<std::vector<Index>, 2> proved;
    for (const int side : {0, 1}) {
      for (Index k = 0; k < factors_[0].columns(); ++k) {
        if (radii.vectors.at(side)[k] < kSameSolution) proved.at(side).push_back(k);
      }
    }
    if (proved[0].empty() && proved[1].empty()) throw checker::Refusal("it proves no vector");
    result_.text += fmt::format(
        "the partial certificate holds: every non-negative factorization of WH{} has W's columns [{}] and "
        "H's rows [{}]\n",
        constraint(), fmt::join(proved[0], ", "), fmt::join(proved[1], ", "));
  }

  void check_witness() {
    const checker::Sides witness = sides_named("witness_");
    const bool is_exact =
        summary_.value("polished", true) && summary_.value("verdict_scope", Json("data")) == "data";
    const double rounding = is_exact ? 1e-10 : 1e-4;
    checker::check_witness(factors_, witness, held_, kSameSolution, rounding);
    for (const int side : {0, 1}) {
      try {
        if (summary_.empty())
          checker::check_witness(factors_, witness, {side == 0, side == 1}, kSameSolution, rounding),
              held_.at(side) = true;
      } catch (const checker::Refusal&) {
        continue;
      }
    }
    const Index fixed = std::min(config_.value("fixed_w", Index{0}), factors_[0].columns());
    if (!std::equal(factors_[0].data(), factors_[0].column(fixed), witness[0].data()))
      throw checker::Refusal("it changes a fixed column of W");
    const std::string fit =
        !summary_.contains("penalty") && checker::have_one_product(factors_, witness, kSameProduct)
            ? "has the same product"
            : fit_of(witness);
    result_.text +=
        fmt::format("the witness holds: it is another non-negative solution{}, and {}\n", constraint(), fit);
  }

  /// The data, and the options that its loss depends on.
  [[nodiscard]] std::pair<LoadedMatrix, Options> load_input() const {
    Options options;
    options.loss = choice_in(config_, "loss", Loss::kFrobenius);
    if (summary_.empty()) return {open_npy(input_.empty() ? folder_ / "X.npy" : input_).load(), options};
    if (!config_.contains("input")) throw checker::Refusal("its product differs");
    Json config = config_;
    config["input"] = (input_.empty() ? folder_ / path_in(config, "input") : input_).string();
    if (std::error_code absent; !std::filesystem::exists(path_in(config, "input"), absent))
      throw InputError(
          "the witness has another product, so checking it needs the job's input; give that with " +
          setting("input", "PATH"));
    const Monitor monitor;
    const JobContext context({}, monitor);
    // The starts and the limits of the machine that made the fit do not matter here.
    config.update({{"init", "random"},
                   {"init_w", nullptr},
                   {"init_h", nullptr},
                   {"fixed_w", 0},
                   {"device", "cpu"},
                   {"tf32", false},
                   {"memory_limit", nullptr}});
    if (config["weights"].is_string()) config["weights"] = (folder_ / path_in(config, "weights")).string();
    if (config["job"] != "factorize") throw checker::Refusal("its product differs");
    FitJob job = load_fit(settle_config(config), context);
    Dataset& dataset = job.dataset;
    if (summary_.value("data_hash", Json()) != dataset.hash)
      throw InputError("the input is not the data that was fitted: its hash differs");
    return {std::move(dataset.matrix), std::move(job.options)};
  }

  /// How the witness's loss on the data compares with the solution's.
  [[nodiscard]] std::string fit_of(const checker::Sides& witness) const {
    const std::pair<LoadedMatrix, Options> input = load_input();
    const LoadedMatrix& x = input.first;
    if (x.shape() != Shape{factors_[0].rows(), factors_[1].rows()})
      throw checker::Refusal("its shape is not the input's");
    const kernels::ScaledData data =
        with_shrinkage(with_model(scale_data(x.data(), 1), input.second), summary_.value("shrinkage", 0.0));
    const auto losses_of = [&](checker::Sides sides) {
      const int for_w = data.terms.is_penalised() ? data.terms.w_exponent : 0;
      scale(entries_of(sides[0]), 1, for_w);
      scale(entries_of(sides[1]), 1, data.exponent - for_w);
      return sample_losses(sides, data, 1, working_loss(input.second));
    };
    const std::vector<double> ours = losses_of(factors_);
    const std::vector<double> theirs = losses_of(witness);
    const double misfit = std::sqrt(std::reduce(ours.begin(), ours.end()));
    const double other = std::sqrt(std::reduce(theirs.begin(), theirs.end()));
    if (std::abs(other - misfit) <=
        std::max(kSameFit, summary_.value("polished", true) ? 0 : FLT_EPSILON * misfit))
      return "fits the input equally well";
    const double extra = std::pow(other / misfit, 2) - 1;
    if (summary_.value("verdict_scope", Json("within_noise")) == "within_noise") {
      if (std::max(misfit, other) <= line_scales(data).exact_misfit())
        return "is exact too, as far as float32 can tell";
      const RivalThresholds usual;
      const double t = ours.size() > 1 ? measured_difference(theirs, ours).in_errors() : HUGE_VAL;
      if (extra <= config_.value("rival_loss", usual.loss) && t < config_.value("rival_t", usual.t))
        return fmt::format("its loss on the input is {:.2g}% higher, which is {:.1f} standard errors",
                           100 * extra, t);
    }
    throw checker::Refusal(fmt::format("its loss on the input differs by {:.2g}%", 100 * extra));
  }

  std::filesystem::path folder_;
  std::filesystem::path input_;
  Json summary_ = Json::object();
  Json config_ = Json::object();
  checker::Held held_{};
  checker::Sides factors_;
  Verification result_;
};

}  // namespace

Verification verify(const std::filesystem::path& folder, const std::filesystem::path& input) {
  try {
    return Verifier(folder, input).run();
  } catch (const Json::exception& error) {
    refuse_file(folder, fmt::format("has a summary or a config that snmf did not write ({})", error.what()));
  }
}

double verify_certificate(const MatrixView& w, const MatrixView& h, std::string_view certificate,
                          bool fixed_w, bool fixed_h) {
  try {
    return radius_proved_by({Matrix(w), Matrix(h.transposed())}, std::string(certificate),
                            {fixed_w, fixed_h});
  } catch (const checker::Refusal& refusal) {
    throw InputError(fmt::format("the certificate does not hold: {}", refusal.what()));
  }
}

}  // namespace snmf
