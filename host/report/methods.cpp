#include "host/report/methods.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace snmf {
namespace {

/// How the paragraph cites a work, and the work.
constexpr std::array<std::pair<const char*, const char*>, 12> kWorks{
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

constexpr const char* kTests =
    "up to permutation and scaling, by the conditions of Theis et al. 2005, a first-order rigidity test "
    "(after Krone and "
    "Kubjas 2021) and a search for a second solution; solutions count as different beyond a distance of "
    "0.001 between unit "
    "components, and as equally good within 1e-9 in relative error";

class Writer {
 public:
  Writer(const Json& config, const Json& summary) : fields_(config) { fields_.update(summary); }

  [[nodiscard]] std::string paragraph() const {
    const std::string job = get("job");
    if (job == "pca")
      return preparation() +
             fill(
                 "The leading {rank} principal components of the {rows} × {columns} matrix were computed "
                 "with snmf {version}, by a singular value decomposition (LAPACK) about the mean sample.");
    if (job == "vq")
      return preparation() + fill(
                                 "The {columns} samples were quantised to {rank} centres with snmf "
                                 "{version}, by Lloyd's algorithm from k-means++ starts (Arthur and "
                                 "Vassilvitskii 2007); the best of {restarts} runs was kept (seed {seed}).");
    if (job == "compare")
      return preparation() +
             fill(
                 "As in Lee and Seung 1999, the {rows} × {columns} matrix was approximated at rank {rank} by "
                 "non-negative matrix factorization, vector quantisation and principal components, with snmf "
                 "{version}. The report in each method's folder has its details.");
    if (job == "certify")
      return fill(
                 "The uniqueness of a rank {rank} factorization of a {rows} × {columns} matrix, with the "
                 "sparseness (Hoyer 2004) of {held} fixed, was assessed with snmf {version} and up to "
                 "{restarts} restarts, ") +
             kTests + ".";
    if (job == "simulation") return simulation();
    if (job == "study") return study();
    if (job == "rank")
      return preparation() +
             fill(
                 "The rank of the {rows} × {columns} matrix was surveyed with snmf {version} under the "
                 "{objective} loss (seed {seed}). In each of {folds} folds, another tenth of the entries was "
                 "left out of the fit and then predicted. {preference} Stability is the mean cosine between "
                 "optimally "
                 "matched components of {restarts} runs on all entries. Samples were clustered by average "
                 "linkage on their consensus over those runs (Brunet et al. 2004).");
    if (job == "transform")
      return preparation() +
             fill(
                 "The {columns} samples were encoded one by one against a fixed basis of rank {rank} with "
                 "snmf {version}, each by the non-negative code with the least {objective} loss.");
    return (job == "topics" ? vocabulary() : preparation()) + fit();
  }

 private:
  [[nodiscard]] std::string get(const std::string& key) const { return plain(fields_.value(key, Json())); }
  [[nodiscard]] bool has(const std::string& key) const { return !fields_.value(key, Json()).is_null(); }

  /// Replaces each {key} by its value.
  [[nodiscard]] std::string fill(std::string_view text) const {
    std::string result;
    for (std::size_t open = text.find('{'); open != std::string_view::npos; open = text.find('{')) {
      const std::size_t close = text.find('}');
      result.append(text.substr(0, open)).append(get(std::string(text.substr(open + 1, close - open - 1))));
      text.remove_prefix(close + 1);
    }
    return result.append(text);
  }

  [[nodiscard]] std::string preparation() const {
    if (get("normalize") != "lee_seung") return "";
    return "Each sample was scaled to a mean and a standard deviation of 0.25, and clipped to [0, 1] (Lee "
           "and Seung 1999). ";
  }

  [[nodiscard]] std::string vocabulary() const {
    const std::string stop_list =
        has("stop_words_file") ? "a custom stop list"
                               : (get("stop_words") == "none" ? "no stop list" : "an English stop list");
    return fill("The {columns} documents were split into case-folded words by Unicode's rules (ICU), with ") +
           stop_list +
           fill(
               ". Of the words in at least {min_documents} documents and at most a share of "
               "{max_document_share} of them, {rows} were kept") +
           (get("weighting") == "tfidf" ? ", weighted by tf-idf. " : ", as counts. ");
  }

  [[nodiscard]] std::string solver() const {
    const std::string name = get("solver");
    if (name == "hoyer") return "projected gradient descent (Hoyer 2004)";
    if (name == "multiplicative") return "multiplicative updates (Lee and Seung 2001)";
    if (name == "extrapolated")
      return "multiplicative updates (Lee and Seung 2001) with extrapolation (after Hien et al. 2025)";
    return has("sparseness_w") || has("sparseness_h")
               ? "exact block coordinate descent (Potluru et al. 2013)"
               : "hierarchical alternating least squares (Cichocki and Phan 2009)";
  }

  [[nodiscard]] std::string fit() const {
    std::string text = fill(
        "The {rows} × {columns} matrix X was factorized as WH, with W and H non-negative and of rank {rank} "
        "(Lee and Seung 1999), using snmf {version}. ");
    const Loss loss = choice_in(fields_, "objective", Loss::kFrobenius);
    const Method method = method_for(loss, choice_in(fields_, "solver", Solver::kAuto),
                                     get("momentum") == "on", fields_.value("missing", Index{0}));
    const bool has_momentum = method.has_momentum && get("path") == "general";
    text += fmt::format(
        "The {} was minimised by {} in {}. ", loss_traits(loss).full_name,
        solver() + (has_momentum ? " with extrapolation (after Ang and Gillis 2019)" : ""),
        get("tf32") == "true" && get("device") == "cuda" ? "float32 with TF32 products" : get("precision"));
    if (fields_.value("missing", Json(0)) > 0)
      text += fill("The {missing} missing entries were left out of the loss. ");
    if (fields_.value("shrinkage", Json(0)) > 0) {
      text += fill(
          "At each of them WH was drawn, with a weight of {shrinkage}, toward the value that the means of "
          "its row and column predict. ");
    }
    if (get("refine") == "on" && get("tol") != "0") {
      text +=
          "A run that stopped was tried again with its least useful component replaced, from a fit to evenly "
          "scaled data if scales differed much, and in float64 if its fit was close. ";
    }
    if (has("sparseness_w"))
      text += fill("Every column of W was held at a sparseness of {sparseness_w} (Hoyer 2004). ");
    if (has("sparseness_h"))
      text += fill("Every row of H was held at a sparseness of {sparseness_h} (Hoyer 2004). ");
    if (get("init") == "nndsvd") text += "The first start was NNDSVD (Boutsidis and Gallopoulos 2008). ";
    if (get("init") == "given") text += "The first start was given. ";
    text += fill(get("restarts") == "1" ? "The run" : "The best of {restarts} runs");
    text += fill(
        " (seed {seed}, tolerance {tol}) took {iterations} of at most {max_iter} iterations, and reached a "
        "relative error of {relative_error}.");
    if (has("verdict_scope")) text += fmt::format(" Uniqueness was assessed {}.{}", kTests, rivals());
    return text;
  }

  [[nodiscard]] std::string study() const {
    return fill(has("input") ? "One matrix was factorized with snmf {version} in each of {cells} settings"
                             : "In each of {cells} settings, snmf {version} planted {instances} matrices "
                               "with uniformly drawn factors and factorized each") +
           fill(
               ", from {restarts} random starts (seed {seed}, at most {max_iter} iterations), with "
               "sparseness as defined by Hoyer 2004. Uniqueness was assessed ") +
           kTests + "." + rivals() + " Shares are of instances, with Wilson's 95% intervals." + sources();
  }

  [[nodiscard]] std::string rivals() const {
    if (!has("rival_t")) return "";
    return fill(
        " A converged run counted as a rival within the noise if one of its matched components had a cosine "
        "below "
        "{rival_cosine}, its loss was within a share of {rival_loss} of the best, and its extra loss over "
        "the "
        "samples had a paired t below {rival_t}.");
  }

  [[nodiscard]] std::string sources() const {
    const Json grid = fields_.value("grid", Json::object());
    const auto is_planted = [&](const char* key) {
      return grid.value(key, Json::array({nullptr})) != Json::array({nullptr});
    };
    if (!is_planted("planted_sparseness_w") && !is_planted("planted_sparseness_h")) return "";
    return " Planted vectors were given their sparseness by Hoyer's projection, which sets entries to "
           "exactly zero. "
           "The shares hold for such sources only: those of equal sparseness without zeros can be far less "
           "often unique.";
  }

  [[nodiscard]] std::string simulation() const {
    return fill(
               "The simulation in section 4 of Theis et al. 2005 was repeated with snmf {version} at rank "
               "{rank} "
               "with {samples} samples, until {accepted} of {draws} draws were accepted (seed {seed}). Delta "
               "and rho "
               "correlated at {correlation} over all accepted draws") +
           (has("correlation_below_threshold") ? fill(", but at {correlation_below_threshold} among those "
                                                      "below the threshold, which are the ones plotted.")
                                               : ".");
  }

  Json fields_;
};

}  // namespace

std::string plain(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  return value.is_number_float() ? fmt::format("{:.6g}", value.get<double>())
                                 : value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string spaced(std::string name) {
  std::ranges::replace(name, '_', ' ');
  return name;
}

Methods methods_of(const Json& config, const Json& summary) {
  Json settings = config;
  // The summary has the loss's value under the name by which the config has its kind.
  settings["objective"] = config.value("loss", Json());
  if (config.contains("fixed")) {
    const Json names{
        {"none", "neither factor"}, {"w", "W's columns"}, {"h", "H's rows"}, {"both", "both factors"}};
    settings["held"] = names.value(plain(config["fixed"]), "");
  }
  // A folder says which rules it was judged by through the settings that it has.
  settings["preference"] =
      config.contains("refine")
          ? "The simplest setting was preferred whose errors, paired by fold, were not above the lowest by "
            "more than two standard errors."
          : "The simplest setting within one standard error of the lowest mean error was preferred.";
  Methods methods{Writer(settings, summary).paragraph(), {}};
  for (const auto& [citation, work] : kWorks) {
    if (methods.paragraph.find(citation) != std::string::npos) methods.references.emplace_back(work);
  }
  return methods;
}

}  // namespace snmf
