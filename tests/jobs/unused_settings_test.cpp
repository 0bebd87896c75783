// A setting that the others leave without a use is refused, and one that the data does is noted.
#include "host/jobs/settings/job_config.hpp"
#include "host/jobs/settings/unused.hpp"
#include "tests/support/tiny_jobs.hpp"

namespace snmf::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct Idle {
  const char* job;
  const char* key;
  Json value;
  /// Changes to the job's tiny config, which leave the setting no use.
  const char* given;
  const char* reason;
};

constexpr const char* kAllFixed = R"("init_w": "w.csv", "fixed_w": 2)";
constexpr const char* kNoRestarts = R"("restarts": 0)";

std::vector<Idle> ruled_out() {
  return {{"factorize", "refine", "on", R"("tol": 0, "max_iter": 50)", "a tol of 0"},
          {"factorize", "momentum", "on", R"("solver": "hoyer")", "the hoyer solver"},
          {"factorize", "momentum", "on", R"("loss": "kl")", "the extrapolated solver"},
          {"factorize", "momentum", "off", R"("loss": "kl")", "the extrapolated solver"},
          {"factorize", "momentum", "on", kAllFixed, "every column of W fixed"},
          {"compare", "momentum", "on", "", "the extrapolated solver"},
          {"rank", "momentum", "on", R"("loss": "kl")", "the extrapolated solver"},
          {"factorize", "tol", 0.1, R"("max_iter": 0)", "a max_iter of 0"},
          {"factorize", "unit_norm", "on", "", "without a penalty"},
          {"factorize", "unit_norm", "on", R"("l1_h": 1, "l2_w": 1)", "on both factors"},
          {"factorize", "unit_norm", "on", R"("l1_h": 1, "init_w": "w.csv", "fixed_w": 2)", "of W fixed"},
          {"factorize", "sparseness_w", 0.5, kAllFixed, "of W fixed"},
          {"factorize", "scale_w", "sum", kAllFixed, "of W fixed"},
          {"factorize", "polish", 3, "", "more than one restart"},
          {"factorize", "polish", 3, R"("restarts": 2, "l1_h": 1)", "with penalties"},
          {"factorize", "rival_t", 3, "", "without a verdict"},
          {"factorize", "rival_loss", 0.5, R"("restarts": 2, "verdict": "never")", "turned off"},
          {"factorize", "rival_cosine", 0.5, "", "without a verdict"},
          {"factorize", "init_h", "h.csv", R"("init_w": "w.csv", "path": "blocks")", "the blocks path"},
          {"rank", "image_shape", "4x3", "", "without normalize"},
          {"topics", "stop_words", "none", R"("stop_words_file": "w.csv")", "with stop_words_file"},
          {"certify", "seed", 1, kNoRestarts, "restarts at 0"},
          {"study", "device", "cuda", kNoRestarts, "restarts at 0"},
          {"study", "max_iter", 1, kNoRestarts, "restarts at 0"},
          {"study", "tol", 0.5, kNoRestarts, "restarts at 0"},
          {"study", "precision", "float64", kNoRestarts, "restarts at 0"},
          {"study", "path", "general", kNoRestarts, "restarts at 0"},
          {"study", "polish", 1, kNoRestarts, "restarts at 0"},
          {"study", "rival_t", 1, kNoRestarts, "restarts at 0"},
          {"study", "rival_loss", 0, kNoRestarts, "restarts at 0"},
          {"study", "recovery_tolerance", 1, kNoRestarts, "restarts at 0"},
          {"study", "timed", true, kNoRestarts, "restarts at 0"},
          {"study", "grid.init", "nndsvd", kNoRestarts, "restarts at 0"},
          {"study", "grid.solver", "hoyer", kNoRestarts, "restarts at 0"},
          {"study", "grid.momentum", "on", R"("grid": {"loss": "kl"})", "no cell has the coordinate solver"},
          {"study", "grid.noise_kind", "poisson", "", "without grid.noise"},
          {"study", "recovery_tolerance", 1, R"("grid": {"planted_rank": 3})", "of its own rank"},
          {"study", "drop_rows", "1", "", "without an input"},
          {"simulation", "paper_accepted", 50, "", "without paper_count"}};
}

class UnusedSettings : public WithTinyJobs {
 protected:
  /// Without what only repeats the settings or the plan, as a study's tables and figures do with its grid.
  static Products results_of(const TinyRun& run, const std::string& key) {
    Products results = run.products;
    std::erase_if(results, [&](const auto& product) {
      return product.first == "messages" || (key.starts_with("grid.") && product.first != "text");
    });
    return results;
  }
};

TEST_F(UnusedSettings, AreRefusedByNameIfTheOthersRuleThemOut) {
  for (const auto& [job, key, value, given, reason] : ruled_out()) {
    EXPECT_THAT(
        run(with(tiny(job, given), key, value)).refusal,
        AllOf(testing::StartsWith(fmt::format("{} is ", key)), HasSubstr("has no use"), HasSubstr(reason)));
    EXPECT_FALSE(fs::exists("r")) << key;
  }
}

// This also fails if a setting is refused where it would have had an effect.
TEST_F(UnusedSettings, ChangeNothingInASavedConfigWhichStillRuns) {
  for (const auto& [job, key, value, given, reason] : ruled_out()) {
    SCOPED_TRACE(fmt::format("{} {} with {}", job, key, given));
    const Json saved = settle_config(tiny(job, given));
    const bool is_default = with(saved, key, value) == saved;
    const TinyRun plain = run(saved);
    const TinyRun changed = run(with(saved, key, is_default ? "off" : value));
    EXPECT_EQ(plain.refusal + changed.refusal, "");
    EXPECT_THAT(plain.notes, IsEmpty());
    EXPECT_TRUE(is_default ||
                (changed.notes.size() == 1 && changed.notes[0].find(reason) != std::string::npos));
    EXPECT_TRUE(results_of(changed, key) == results_of(plain, key));
  }
}

TEST_F(UnusedSettings, AreNotFoundInTheConfigsThatReleasesSavedOrShip) {
  int count = 0;
  for (const char* root : {SNMF_STORES, SNMF_CONFIGS}) {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root)) {
      const fs::path& path = entry.path();
      const bool is_shipped = path.string().starts_with(SNMF_CONFIGS) && path.extension() == ".json";
      if (path.filename() != "config.json" && (!is_shipped || path.filename() == "schema.json")) continue;
      EXPECT_THAT(notes_on_unused(load_config(path, {})), IsEmpty()) << path;
      ++count;
    }
  }
  EXPECT_GE(count, 29);
}

TEST_F(UnusedSettings, AreNotedIfOnlyTheDataOrTheMachineLeavesThemSo) {
  write("texts/a.txt", "cat dog");
  write("texts/b.txt", "cat dog");
  write("texts/c.txt", "heron");
  write("large.npy", npy_bytes(random_matrix(700, 700, 1)));
  for (const auto& [job, key, value, given, reason] : std::vector<Idle>{
           {"factorize", "shrinkage", 1, "", "no entry is missing"},
           {"factorize", "tf32", true, "", "on the CPU"},
           {"factorize", "polish", 3, R"("input": "large.npy", "rank": 4, "restarts": 2, "max_iter": 1)",
            "size"},
           {"factorize", "init", "nndsvd", R"("first_restart": 1)", "restart 0"},
           {"factorize", "init_w", "w.csv", R"("first_restart": 1)", "restart 0"},
           {"topics", "text_field", "body", R"("input": "texts", "rank": 1)", "a folder of documents"}}) {
    const TinyRun noted = run(with(tiny(job, given), key, value));
    EXPECT_EQ(noted.refusal, "");
    EXPECT_THAT(noted.notes,
                ElementsAre(AllOf(HasSubstr(fmt::format("{} has no use", key)), HasSubstr(reason))));
  }
}

TEST_F(UnusedSettings, ThatServeSomeCellsOrAskForWhatHoldsAnywayAreAccepted) {
  for (const auto& [job, given] :
       {std::pair("study", R"("grid": {"solver": ["coordinate", "hoyer"], "momentum": "on"})"),
        {"study", R"("grid": {"noise": [0, 0.1], "noise_kind": "poisson"})"},
        {"study", R"("restarts": 0, "device": "cpu", "polish": 16, "grid": {"solver": "auto"})"},
        {"rank", R"("loss": "kl", "shrinkage": 0, "sparseness_w": [null, 0.4], "refine": "on")"},
        {"factorize", R"("solver": "hoyer", "momentum": "off", "tol": 0, "max_iter": 5, "refine": "off")"},
        {"factorize", R"("l1_h": 1, "l1_w": 1, "unit_norm": "off", "shrinkage": 0)"}}) {
    const TinyRun accepted = run(tiny(job, given));
    EXPECT_EQ(accepted.refusal, "");
    EXPECT_THAT(accepted.notes, IsEmpty()) << given;
  }
}

TEST_F(UnusedSettings, AreJudgedAlikeAsFlagsInAFileAndAsOverrides) {
  const std::string refusal =
      R"(refine is "on", but it has no use with a tol of 0, since no restart stops; leave it out)";
  const std::string fit = "snmf factorize x.csv --rank 2 --tol 0 --max-iter 20 --out r ";
  EXPECT_TRUE(ends(2, fit + "--refine on", refusal));
  write("job.json", R"({"input": "x.csv", "rank": 2, "tol": 0, "max_iter": 20, "refine": "on"})");
  EXPECT_TRUE(ends(2, "snmf run job.json --threads 1 --out r", refusal));
  ASSERT_TRUE(ends(0, fit + "&& snmf run r/config.json --out r", "resuming"));
  EXPECT_TRUE(ends(2, "snmf run r/config.json --set refine=on --out r", refusal));
  write("job.json", R"({"input": "x.csv", "rank": 2, "restarts": 4, "polish": 2})");
  EXPECT_TRUE(ends(0, "snmf run job.json --set restarts=1 --out one", "note: polish has no use"));
}

TEST_F(UnusedSettings, TheSummaryRecordsWhatRan) {
  const auto switches_of = [&](const std::string& given) {
    EXPECT_EQ(run(tiny("factorize", given)).refusal, "");
    const Json summary = json("r/summary.json");
    return std::vector<std::string>{summary["momentum"], summary["refine"],
                                    summary.value("unit_norm", "absent")};
  };
  EXPECT_THAT(switches_of(""), ElementsAre("on", "on", "absent"));
  EXPECT_THAT(switches_of(R"("l1_h": 1, "loss": "kl")"), ElementsAre("off", "on", "on"));
  EXPECT_THAT(switches_of(R"("l1_h": 1, "l1_w": 1)"), ElementsAre("on", "on", "off"));
  EXPECT_THAT(switches_of(R"("input": "holes.csv")"), ElementsAre("on", "on", "absent"));
  EXPECT_THAT(switches_of(R"("weights": "x.csv")"), ElementsAre("off", "on", "absent"));
}

TEST_F(UnusedSettings, FlagsOutsideTheSchemaAreRefusedToo) {
  write("inspect.json", tiny("inspect").dump());
  EXPECT_TRUE(ends(2, "snmf run inspect.json --out r", "--out has no use"));
  EXPECT_TRUE(ends(2, "snmf bench x.csv --json --out r", "--json"));
  EXPECT_TRUE(ends(2, "snmf bench x.csv --seconds 1 --out r", "--seconds"));
  EXPECT_TRUE(ends(2, "snmf bench --dry-run", "give its path"));
}

}  // namespace
}  // namespace snmf::test
