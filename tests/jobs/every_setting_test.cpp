// No setting is accepted and then ignored: each one in the schema changes what its job produces, or is
// refused.
#include "host/jobs/jobs.hpp"
#include "tests/support/tiny_jobs.hpp"

namespace snmf::test {
namespace {

enum class Effect {
  /// In the job's files or in what it prints, its plan included. It may also let the job run at all.
  kSeen,
  /// By a message that names the setting.
  kRefused,
  /// The job prints no plan, and its results never depend on the threads. OpenMP itself reports them.
  kMoreThreads
};

struct Trial {
  Json value;
  /// Changes to the job's tiny config, for both runs.
  std::string given = {};
  Effect effect = Effect::kSeen;
};

constexpr const char* kSlow = R"("rank": 4, "tol": 0.2, "max_iter": 200)";
constexpr const char* kWithRivals =
    R"("rank": 5, "sparseness_w": 0.6, "restarts": 16, "refine": "off", "rival_loss": 1, "rival_t": 1000)";
constexpr const char* kStudyWithRivals =
    R"("grid": {"rows": 10, "columns": 14, "rank": 5, "noise": 1}, "restarts": 16, "rival_loss": 1, "rival_t": 1000)";
constexpr const char* kStudyOfInput = R"("input": "x.csv", "grid": {"rows": null, "columns": null})";
constexpr const char* kStudyOfStacks =
    R"("planted_w": "w.csv", "planted_h": "h.csv", "grid": {"rows": null, "columns": null})";

/// By "JOB KEY", or by "KEY" for all the other jobs that have it.
const std::map<std::string, Trial>& trials() {
  static const std::map<std::string, Trial> all{
      {"input", {"other.csv"}},
      {"topics input", {"other.jsonl"}},
      {"study input", {"other.csv", kStudyOfInput}},
      {"transpose", {true}},
      {"compare transpose", {true, R"("input": "square.csv")"}},
      {"study transpose", {true, kStudyOfInput}},
      {"image_shape", {"3x4"}},
      {"rank image_shape", {"2x7", R"("normalize": "lee_seung")"}},
      {"normalize", {"lee_seung"}},
      {"rank", {3}},
      {"sparseness_w", {0.4}},
      {"sparseness_h", {0.4}},
      {"loss", {"kl"}},
      {"topics loss", {"frobenius"}},
      {"compare loss", {"frobenius"}},
      {"beta", {0.5, R"("loss": "beta", "beta": 1.5)"}},
      {"huber_delta", {2, R"("loss": "huber")"}},
      {"weights", {"other.csv"}},
      {"l1_w", {1}},
      {"l1_h", {1}},
      {"l2_w", {1}},
      {"l2_h", {1}},
      {"unit_norm", {"off", R"("l1_h": 1, "max_iter": 20)"}},
      {"scale_w", {"sum"}},
      {"solver", {"multiplicative"}},
      {"momentum", {"off", R"("loss": "frobenius")"}},
      {"refine", {"off", kSlow}},
      {"rank refine", {"off", R"("ranks": 4, "tol": 0.2, "max_iter": 200)"}},
      {"init", {"nndsvd"}},
      {"init_w", {"w.csv"}},
      {"init_h", {"h.csv", R"("init_w": "w.csv")"}},
      {"fixed_w", {1, R"("init_w": "w.csv")"}},
      {"rank init_w", {"other_w.csv", R"("init_w": "w.csv", "fixed_w": 2, "ranks": 3)"}},
      {"rank fixed_w", {2, R"("init_w": "w.csv", "ranks": 3)"}},
      {"topics init_w", {"other_words.csv", R"("init_w": "words.csv", "fixed_w": 1)"}},
      {"topics fixed_w", {1, R"("init_w": "words.csv")"}},
      {"study init_w", {"other_w.csv", R"("input": "x.csv", "init_w": "w.csv", "fixed_w": 2)"}},
      {"study fixed_w", {2, R"("input": "x.csv", "init_w": "w.csv")"}},
      {"study weights", {"other.csv", kStudyOfInput}},
      {"restarts", {4}},
      {"first_restart", {1}},
      {"instance", {1}},
      {"seed", {1}},
      {"max_iter", {1}},
      {"vq max_iter", {0}},
      {"tol", {1, R"("max_iter": 200)"}},
      {"study tol", {1, R"("grid": {"rank": 4, "noise": 0.1})"}},
      {"precision", {"float64"}},
      {"project precision", {"float32"}},
      {"tf32", {true, R"("device": "cpu")", Effect::kRefused}},
      {"path", {"general"}},
      {"time_limit", {0.01, R"("rank": 9, "tol": 0, "max_iter": 30000)"}},
      {"verdict", {"always"}},
      {"polish", {0, R"("rank": 3, "sparseness_w": 0.6, "restarts": 4, "max_iter": 4)"}},
      {"study polish",
       {0, R"("grid": {"rank": 3, "noise": 0.1, "sparseness_w": 0.6}, "restarts": 4, "max_iter": 4)"}},
      {"rival_t", {0, kWithRivals}},
      {"rival_loss", {0, kWithRivals}},
      {"rival_cosine", {0, kWithRivals}},
      {"study rival_t", {0, kStudyWithRivals}},
      {"study rival_loss", {0, kStudyWithRivals}},
      {"study rival_cosine", {0, kStudyWithRivals}},
      {"shrinkage", {5, R"("input": "holes.csv", "shrinkage": 0.1)"}},
      {"bands", {true}},
      {"slack", {0.1, R"("bands": true)"}},
      {"bootstrap", {2}},
      {"save_filled", {true}},

      {"device", {"cuda:999", "", Effect::kRefused}},
      {"memory_limit", {1, "", Effect::kRefused}},
      {"inspect memory_limit", {1, R"("input": "sparse.mtx")", Effect::kRefused}},
      {"topics memory_limit", {8192, "", Effect::kRefused}},
      {"threads", {2}},
      {"transform threads", {3, "", Effect::kMoreThreads}},
      {"pca threads", {3, R"("input": "large.npy")", Effect::kMoreThreads}},
      {"vq threads", {3, R"("input": "large.npy")", Effect::kMoreThreads}},
      {"project threads", {3, R"("input": "large.npy")", Effect::kMoreThreads}},
      {"certify threads", {3, R"("restarts": 64)", Effect::kMoreThreads}},

      {"json", {false}},
      {"ranks", {3}},
      {"folds", {4}},
      {"model", {"other_w.csv"}},
      {"outlier_cut", {2}},
      {"text_field", {"body"}},
      {"title_field", {"name"}},
      {"stop_words", {"none"}},
      {"stop_words_file", {"stop.txt"}},
      {"min_length", {3}},
      {"min_documents", {7}},
      {"max_document_share", {0.6}},
      {"max_words", {4}},
      {"weighting", {"tfidf"}},
      {"top_words", {1}},
      {"sample", {1}},
      {"along", {"columns"}},
      {"sparseness", {0.7}},
      {"l1", {3, R"("sparseness": null, "l1": 2, "l2": 1)"}},
      {"l2", {1.5, R"("sparseness": null, "l1": 2, "l2": 1)"}},
      {"w", {"other_w.csv"}},
      {"h", {"other_h.csv"}},
      {"fixed", {"h"}},
      {"samples", {5}},
      {"accepted", {30}},
      {"threshold", {0.2}},
      {"paper_count", {5}},
      {"paper_accepted", {50, R"("paper_count": 5)"}},

      {"planted_w", {"other_w.csv", kStudyOfStacks}},
      {"planted_h", {"other_h.csv", kStudyOfStacks}},
      {"instances", {2}},
      {"recovery_tolerance", {1}},
      {"timed", {true}},
      {"grid.rows", {7}},
      {"grid.columns", {10}},
      {"grid.rank", {3}},
      {"grid.planted_rank", {3}},
      {"grid.generator", {"lognormal"}},
      {"grid.planted_sparseness_w", {0.4}},
      {"grid.planted_sparseness_h", {0.4}},
      {"grid.noise", {0.1}},
      {"grid.sparseness_w", {0.4}},
      {"grid.sparseness_h", {0.4}},
      {"grid.solver", {"multiplicative"}},
      {"grid.planted_zeros_w", {0.3}},
      {"grid.planted_zeros_h", {0.3}},
      {"grid.correlation", {0.5, R"("grid": {"generator": "lognormal"})"}},
      {"grid.noise_kind", {"poisson", R"("grid": {"noise": 0.1})"}},
      {"grid.init", {"nndsvdar"}},
      {"grid.momentum", {"on"}},
      {"grid.loss", {"kl"}},
      {"grid.beta", {0.5, R"("grid": {"loss": "beta", "beta": 1.5, "noise": 0.1})"}},
      {"grid.huber_delta", {0.001, R"("grid": {"loss": "huber", "noise": 0.1})"}},
      {"grid.l1_w", {0.1}},
      {"grid.l1_h", {0.1}},
      {"grid.l2_w", {0.1}},
      {"grid.l2_h", {0.1}},

      {"variable", {"a", R"("input": "x.csv")", Effect::kRefused}},
      {"resize", {"4x3", R"("input": "larger_images")"}},
      {"color", {"rgb", R"("input": "images")"}},
      {"image_order", {"row", R"("input": "images")"}},
      {"skip_unreadable", {true, R"("input": "damaged_images")"}},
      {"header", {"yes", R"("input": "tall.csv")"}},
      {"row_labels", {"yes", R"("input": "x.csv")"}},
      {"label_columns", {2, R"("input": "x.csv")"}},
      {"skip_lines", {1, R"("input": "tall.csv")"}},
      {"keep_columns", {"1:10", R"("input": "x.csv")"}},
      {"drop_columns", {"1:2", R"("input": "x.csv")"}},
      {"keep_rows", {"1:12", R"("input": "tall.csv")"}},
      {"drop_rows", {"13:13", R"("input": "tall.csv")"}},
      {"delimiter", {"comma", R"("input": "x.csv", "delimiter": "tab")"}},
      {"decimal", {"comma", R"("input": "thousands.csv")"}},
      {"totals", {"drop", R"("input": "totals.csv")"}},
      {"negative", {"zero", R"("input": "signed.csv")"}},
      {"encoding", {"latin1", R"("input": "latin1.csv")"}}};
  return all;
}

/// With those inside a grid, such as grid.rank.
std::vector<std::string> settings_in(const Json& rules, const std::string& prefix = "") {
  std::vector<std::string> keys;
  for (const auto& [key, rule] : rules.items()) {
    if (rule.contains("properties")) {
      std::ranges::copy(settings_in(rule["properties"], key + "."), std::back_inserter(keys));
    } else if (key != "job" && key != "$schema") {
      keys.push_back(prefix + key);
    }
  }
  return keys;
}

class EverySetting : public WithTinyJobs, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    WithTinyJobs::SetUp();
    const std::string x = table(12, 14);
    const std::string with_tabs = std::regex_replace(x, std::regex(","), "\t");
    write("other.csv", table(12, 14, 4));
    write("other_w.csv", table(12, 2, 5));
    write("other_h.csv", table(2, 14, 6));
    write("other.jsonl", documents(2));
    write("words.csv", "word,pets\ncat,2\ndog,1\n");
    write("other_words.csv", "word,river\notter,2\nheron,1\n");
    write("stop.txt", "cat\n");
    write("square.csv", table(12, 12));
    write("tall.csv", table(13, 14));
    write("signed.csv", "-" + x);
    write("thousands.csv", std::regex_replace(with_tabs, std::regex("\\d"), "$&,125"));
    write("latin1.csv", "\xe9,b,c,d,e,f,g,h,i,j,k,l,m,n\n" + x);
    write("totals.csv", with_totals(random_matrix(12, 14, 1)));
    write("sparse.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 1\n");
    write("large.npy", npy_bytes(random_matrix(200, 1000, 1)));
    write_images("images", 4, 3);
    write_images("larger_images", 8, 6);
    write_images("damaged_images", 4, 3);
    write("damaged_images/cut.ppm", "P6 3 4 255\n");
  }

  static std::string with_totals(const Matrix& x) {
    std::string text = "a,b,c,d,e,f,g,h,i,j,k,l,m,n,total\n";
    for (Index i = 0; i < x.rows(); ++i) {
      double sum = 0;
      for (Index j = 0; j < x.columns(); ++j) {
        text += fmt::format("{},", x(i, j));
        sum += x(i, j);
      }
      text += fmt::format("{}\n", sum);
    }
    return text;
  }

  void write_images(const std::string& name, Index height, Index width) {
    std::mt19937 random(1);
    for (int number = 0; number < 14; ++number) {
      std::string pixels(3 * height * width, '\0');
      std::ranges::generate(pixels, [&] { return static_cast<char>(random()); });
      write(fmt::format("{}/{}.ppm", name, number), fmt::format("P6 {} {} 255\n{}", width, height, pixels));
    }
  }

  /// The most threads that OpenMP ran together for the command.
  [[nodiscard]] int threads_seen(const Json& config) {
    write("job.json", config.dump());
    const Outcome outcome = shell(
        "rm -rf r.npy; OMP_DISPLAY_AFFINITY=true OMP_AFFINITY_FORMAT='team of %N' snmf run job.json --out "
        "r.npy");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    int most = 1;
    for (int count = 2; count < 10; ++count)
      most = outcome.err.find(fmt::format("team of {}", count)) != std::string::npos ? count : most;
    return most;
  }

  void expect_effect(const std::string& key, const Trial& trial) {
    Json plain = tiny(GetParam(), trial.given);
    if (GetParam() == "study" && plain.contains("input")) plain["grid"] = {{"rank", 2}};
    const Json changed = with(plain, key, trial.value);
    if (trial.effect == Effect::kMoreThreads) {
      EXPECT_EQ(threads_seen(plain), 1);
      EXPECT_GT(threads_seen(changed), 1);
      return;
    }
    const auto [place, is_new] = plain_runs_.try_emplace(plain.dump());
    const TinyRun& before = is_new ? place->second = run(plain) : place->second;
    const TinyRun after = run(changed);
    if (trial.effect == Effect::kRefused) {
      EXPECT_EQ(before.refusal, "");
      EXPECT_THAT(after.refusal, testing::ContainsRegex(std::regex_replace(key, std::regex("_"), "[-_]")));
      return;
    }
    EXPECT_EQ(after.refusal, "");
    EXPECT_THAT(after.notes, testing::IsEmpty());
    EXPECT_TRUE(after.products != before.products) << "it changed nothing";
  }

 private:
  std::map<std::string, TinyRun> plain_runs_;
};

TEST_P(EverySetting, ChangesWhatTheJobProducesOrIsRefused) {
  const std::string& job = GetParam();
  const TinyRun first = run(tiny(job));
  ASSERT_EQ(first.refusal, "");
  ASSERT_TRUE(run(tiny(job)).products == first.products) << "any setting would seem to change this job";
  for (const std::string& key : settings_in(rules_of(job))) {
    SCOPED_TRACE(key);
    const std::string own = fmt::format("{} {}", job, key);
    const auto trial = trials().find(trials().contains(own) ? own : key);
    if (trial == trials().end()) {
      ADD_FAILURE() << "add a trial that shows what this setting does";
    } else {
      expect_effect(key, trial->second);
    }
  }
}

std::vector<std::string> job_names() {
  std::vector<std::string> names;
  for (const JobKind& kind : job_kinds()) names.emplace_back(kind.name);
  return names;
}

INSTANTIATE_TEST_SUITE_P(Jobs, EverySetting, testing::ValuesIn(job_names()),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace snmf::test
