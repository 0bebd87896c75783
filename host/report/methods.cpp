#include "host/report/methods.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace snmf {
namespace {

/// Each work's short citation, as the methods paragraph has it, and its full reference.
constexpr std::array<std::pair<const char*, const char*>, 13> kWorks{
    {{"Ang and Gillis 2019",
      "A. M. S. Ang and N. Gillis. Accelerating nonnegative matrix factorization algorithms using "
      "extrapolation. Neural Computation 31, 2019."},
     {"Arthur and Vassilvitskii 2007",
      "D. Arthur and S. Vassilvitskii. k-means++: the advantages of careful seeding. SODA, 2007."},
     {"Boutsidis and Gallopoulos 2008",
      "C. Boutsidis and E. Gallopoulos. SVD based initialization: a head start for nonnegative matrix "
      "factorization. Pattern Recognition 41, 2008."},
     {"Brunet et al. 2004",
      "J.-P. Brunet, P. Tamayo, T. R. Golub and J. P. Mesirov. Metagenes and molecular pattern discovery "
      "using matrix factorization. PNAS 101, 2004."},
     {"Cichocki and Phan 2009",
      "A. Cichocki and A.-H. Phan. Fast local algorithms for large scale nonnegative matrix and tensor "
      "factorizations. IEICE Transactions on Fundamentals E92-A, 2009."},
     {"Hien et al. 2025",
      "L. T. K. Hien, V. Leplat and N. Gillis. Block majorization minimization with extrapolation and "
      "application to β-NMF. SIAM Journal on Mathematics of Data Science, 2025."},
     {"Hoyer 2004",
      "P. O. Hoyer. Non-negative matrix factorization with sparseness constraints. Journal of Machine "
      "Learning Research 5, 2004."},
     {"Huang et al. 2014",
      "K. Huang, N. D. Sidiropoulos and A. Swami. Non-negative matrix factorization revisited: uniqueness "
      "and "
      "algorithm for symmetric decomposition. IEEE Transactions on Signal Processing 62, 2014."},
     {"Krone and Kubjas 2021",
      "R. Krone and K. Kubjas. Uniqueness of nonnegative matrix factorizations by rigidity theory. SIAM "
      "Journal on Matrix Analysis and Applications 42, 2021."},
     {"Lee and Seung 1999",
      "D. D. Lee and H. S. Seung. Learning the parts of objects by non-negative matrix factorization. Nature "
      "401, 1999."},
     {"Lee and Seung 2001",
      "D. D. Lee and H. S. Seung. Algorithms for non-negative matrix factorization. NIPS 13, 2001."},
     {"Potluru et al. 2013",
      "V. K. Potluru, S. M. Plis, J. Le Roux, B. A. Pearlmutter, V. D. Calhoun and T. P. Hayes. Block "
      "coordinate descent for sparse NMF. ICLR, 2013."},
     {"Theis et al. 2005",
      "F. J. Theis, K. Stadlthanner and T. Tanaka. First results on uniqueness of sparse non-negative matrix "
      "factorization. EUSIPCO, 2005."}}};

std::string solver_methods(const ResultFacts& facts) {
  const std::string name = facts.text("solver");
  if (name == "hoyer") return "projected gradient descent (Hoyer 2004)";
  if (name == "multiplicative") return "multiplicative updates (Lee and Seung 2001)";
  if (name == "extrapolated")
    return "multiplicative updates (Lee and Seung 2001) with extrapolation (after Hien et al. 2025)";
  return facts.has("sparseness_w") || facts.has("sparseness_h")
             ? "exact block coordinate descent (Potluru et al. 2013)"
             : "hierarchical alternating least squares (Cichocki and Phan 2009)";
}

/// Such as "0.1 times the sum of H's entries".
std::vector<std::string> penalties_in(const Json& config) {
  std::vector<std::string> terms;
  for (const auto& [key, term] :
       {std::pair("l1_w", "the sum of W's entries"), std::pair("l2_w", "half the sum of W's squares"),
        std::pair("l1_h", "the sum of H's entries"), std::pair("l2_h", "half the sum of H's squares")}) {
    if (config.value(key, Json(0)) > 0) terms.push_back(fmt::format("{} times {}", plain(config[key]), term));
  }
  return terms;
}

}  // namespace

ResultFacts::ResultFacts(const Json& config, const Json& summary) : fields_(config) {
  fields_["objective"] = config.value("loss", Json());
  fields_.update(summary);
}

std::string ResultFacts::text(const std::string& key) const { return plain(value(key)); }

std::string ResultFacts::fill(std::string_view pattern) const {
  std::string result;
  for (std::size_t open = pattern.find('{'); open != std::string_view::npos; open = pattern.find('{')) {
    const std::size_t close = pattern.find('}');
    result.append(pattern.substr(0, open))
        .append(text(std::string(pattern.substr(open + 1, close - open - 1))));
    pattern.remove_prefix(close + 1);
  }
  return result.append(pattern);
}

Loss working_loss_of(const Json& config) {
  const Json beta = config.value("beta", Json());
  return working_loss(choice_in(config, "loss", Loss::kFrobenius),
                      beta.is_number() ? std::optional(beta.get<double>()) : std::nullopt,
                      !config.value("weights", Json()).is_null());
}

bool minimises_the_error(const Json& config) {
  return kernels::is_least_squares(working_loss_of(config)) && penalties_in(config).empty();
}

std::string model_methods(const ResultFacts& facts) {
  const Json& all = facts.all();
  std::string text = facts.has("beta") ? facts.fill("Its beta was {beta}. ") : "";
  if (facts.has("huber_delta")) text += facts.fill("It was quadratic up to a residual of {huber_delta}. ");
  if (facts.has("weights")) text += "Its terms had given weights, scaled to a mean of 1. ";
  const auto is_penalised = [&](const std::string& side) {
    return all.value("l1_" + side, Json(0)) > 0 || all.value("l2_" + side, Json(0)) > 0;
  };
  if (const std::vector<std::string> terms = penalties_in(all); !terms.empty()) {
    const bool holds_norm = is_penalised("w") != is_penalised("h") && facts.text("unit_norm") == "on";
    text += fmt::format("A penalty of {} was added{}. ", fmt::join(terms, " plus "),
                        holds_norm ? fmt::format(", with {} held at unit norm",
                                                 is_penalised("w") ? "H's rows" : "W's columns")
                                   : "");
  }
  if (all.value("fixed_w", Json(0)) > 0)
    text += facts.fill("The first {fixed_w} columns of W were given, and held fixed. ");
  return text;
}

std::string preparation_methods(const ResultFacts& facts) {
  if (facts.text("normalize") != "lee_seung") return "";
  return "Each sample was scaled to a mean and a standard deviation of 0.25, and clipped to [0, 1] (Lee "
         "and Seung 1999). ";
}

std::string fit_methods(const ResultFacts& facts) {
  std::string text = facts.fill(
      "The {rows} × {columns} matrix X was factorized as WH, with W and H non-negative and of rank {rank} "
      "(Lee and Seung 1999), using snmf {version}. ");
  const Loss loss = choice_in(facts.all(), "objective", Loss::kFrobenius);
  const Method method =
      method_for(loss, choice_in(facts.all(), "solver", Solver::kAuto), facts.text("momentum") == "on");
  // Whatever their settings said, 0.1.0 had momentum only on the general path, and neither it nor 0.2.0 had
  // any with missing entries.
  const std::string version = facts.text("version");
  const bool is_whole = facts.all().value("missing", Json(0)) == 0;
  const bool has_momentum =
      method.has_momentum &&
      (version == "0.1.0" ? is_whole && facts.text("path") == "general" : is_whole || version != "0.2.0");
  text += fmt::format(
      "The {} was minimised by {} in {}. ", loss_traits(loss).full_name,
      solver_methods(facts) + (has_momentum ? " with extrapolation (after Ang and Gillis 2019)" : ""),
      facts.text("tf32") == "true" && facts.text("device") == "cuda" ? "float32 with TF32 products"
                                                                     : facts.text("precision"));
  text += model_methods(facts);
  if (facts.all().value("missing", Json(0)) > 0)
    text += facts.fill("The {missing} missing entries were left out of the loss. ");
  if (facts.all().value("shrinkage", Json(0)) > 0) {
    text += facts.fill(
        "At each of them WH was drawn, with a weight of {shrinkage}, toward the value that the means of "
        "its row and column predict. ");
  }
  const bool rests_on_restarts =
      !penalties_in(facts.all()).empty() || facts.all().value("fixed_w", Json(0)) > 0;
  // Version 0.2.0 refined only plain least squares and free KL, whatever its settings said.
  Json settings = facts.all();
  settings["loss"] = facts.text("objective");
  const Loss working = working_loss_of(settings);
  const bool is_plain =
      !rests_on_restarts && !kernels::needs_every_entry(working) &&
      (kernels::is_least_squares(working) || !(facts.has("sparseness_w") || facts.has("sparseness_h")));
  const bool can_refine = is_plain || version != "0.2.0";
  if (facts.text("path") == "blocks" && facts.text("tol") != "0" && facts.text("init") != "given") {
    text += fmt::format(
        "{} was first fitted to weighted subsamples of growing size, drawn by their ridge leverage, and the "
        "last iterations, which alone are counted, used every {}. ",
        facts.has("turned") ? "H" : "W", facts.has("turned") ? "feature" : "sample");
  } else if (can_refine && facts.text("path") != "blocks" && facts.text("refine") == "on" &&
             facts.text("tol") != "0") {
    text +=
        "A run that stopped was tried again from modified starts wherever they promised a gain, such as with "
        "its least useful component replaced, and went on in float64 if its fit was close. ";
  }
  if (facts.has("sparseness_w"))
    text += facts.fill("Every column of W was held at a sparseness of {sparseness_w} (Hoyer 2004). ");
  if (facts.has("sparseness_h"))
    text += facts.fill("Every row of H was held at a sparseness of {sparseness_h} (Hoyer 2004). ");
  if (facts.text("init") == "nndsvd") text += "The first start was NNDSVD (Boutsidis and Gallopoulos 2008). ";
  if (facts.text("init") == "nndsvdar")
    text += "Every start was NNDSVD with random numbers for its zeros (Boutsidis and Gallopoulos 2008). ";
  if (facts.text("init") == "given") text += "The first start was given. ";
  text += facts.fill(facts.all().value("restarts", Json(1)) <= 1 ? "The run" : "The best of {restarts} runs");
  text += facts.fill(
      " (seed {seed}, tolerance {tol}) took {iterations} of at most {max_iter} iterations, and reached a "
      "relative error of {relative_error}.");
  if (facts.text("status") == "time_limit" || facts.text("status") == "interrupted")
    text += " The job was stopped before its end, and these are the best factors so far.";
  if (facts.has("sparseness_fits_data")) {
    text +=
        fmt::format(" The data {} that sparseness, as judged by a free fit that started from the solution.",
                    facts.text("sparseness_fits_data") == "true" ? "allowed" : "did not have");
  }
  if (facts.has("verdict_scope") && rests_on_restarts) return text + " " + kAssessedByRuns;
  if (facts.has("verdict_scope")) text += " Uniqueness was assessed " + uniqueness_methods(facts);
  return text;
}

std::string uniqueness_methods(const ResultFacts& facts) {
  constexpr const char* kTests =
      "up to permutation and scaling, by the conditions of Theis et al. 2005, a first-order rigidity test "
      "(after Krone and Kubjas 2021) and a search for a second solution; solutions count as different beyond "
      "a distance of 0.001 between unit components, and as equally good within 1e-9 in relative error.";
  std::string tests =
      std::string(kTests) + (facts.text("version") == "0.1.0"
                                 ? ""
                                 : " Each proof of uniqueness, by those conditions, by the geometry of the "
                                   "sparseness constraint or by "
                                   "sufficient scattering (Huang et al. 2014), was checked from a "
                                   "certificate in outward-rounded arithmetic.");
  if (!facts.has("rival_t")) return tests;
  return tests + facts.fill(
                     " A converged run counted as a rival within the noise if one of its matched components "
                     "had a cosine below {rival_cosine}, its loss was within a share of {rival_loss} of the "
                     "best, and its extra loss over the samples had a paired t below {rival_t}.");
}

std::vector<std::string> references_in(const std::string& paragraph) {
  std::vector<std::string> references;
  for (const auto& [citation, work] : kWorks) {
    if (paragraph.find(citation) != std::string::npos) references.emplace_back(work);
  }
  return references;
}

std::string plain(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  return value.is_number_float() ? fmt::format("{:.6g}", value.get<double>())
                                 : value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string spaced(std::string name) {
  std::ranges::replace(name, '_', ' ');
  return name;
}

std::string sentence(std::string text) {
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

}  // namespace snmf
