#include "host/engine/engine.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/jobs/study_grid.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/scratch.hpp"

namespace snmf::test {
namespace {

class Configs : public InScratch {
 protected:
  Json load(const std::string& text, const std::vector<std::string>& overrides = {}) {
    return load_config(write("jobs/job.json", text), overrides);
  }
  testing::AssertionResult refuses(const std::string& setting, const std::string& why) {
    return is_refused([&] { factorize_options(load(R"({"input": "x.npy", "rank": 2, )" + setting + "}")); },
                      why);
  }
};

TEST_F(Configs, TheSchemasDefaultsAreTheApis) {
  const auto fields = [](const Options& o) {
    return std::tuple(o.sparseness_w, o.sparseness_h, o.loss, problem_of({2, 2}, o).solver, o.init,
                      o.restarts, o.first_restart, o.seed, o.max_iter, o.tol, o.precision, o.path, o.verdict,
                      o.polish, o.momentum, o.tf32, o.resources.device, o.resources.threads,
                      o.resources.memory_limit, o.refine, o.shrinkage, o.rival.t, o.rival.loss,
                      o.rival.cosine);
  };
  EXPECT_EQ(fields(factorize_options(load(R"({"input": "x", "rank": 2})"))), fields({}));
  EXPECT_EQ(project_options(load(R"({"job": "project", "input": "x", "along": "rows"})")).precision,
            ProjectOptions{}.precision);
  EXPECT_EQ(certify_options(load(R"({"job": "certify", "w": "w", "h": "h", "fixed": "h"})")).restarts,
            CertifyOptions{}.restarts);
}

TEST_F(Configs, PathsAreRelativeToTheFileButOverridesAreNot) {
  EXPECT_EQ(load(R"({"input": "../x.npy", "rank": 2})")["input"], (folder / "x.npy").string());
  EXPECT_EQ(load(R"({"input": "../x.npy", "rank": 2})", {"input=7"})["input"],
            (fs::current_path() / "7").string());
}

TEST_F(Configs, AreReadAsPeopleSaveThem) {
  const Json clean = load(R"({"input": "x", "rank": 2, "restarts": 1000000})");
  EXPECT_EQ(
      load("\xef\xbb\xbf{\r\n// mine\r\n\"restarts\": 1e6, \"rank\": 2.0, \"input\": \"x\"\r\n}\r\n").dump(),
      clean.dump());
  EXPECT_EQ(load(R"({"input": "x"})", {"rank=2", "restarts=1e6", "sparseness_w=null"}).dump(), clean.dump());
  EXPECT_EQ(load(clean.dump()).dump(), clean.dump());
  EXPECT_EQ(factorize_options(load(clean.dump(), {"seed=18446744073709551615"})).seed, UINT64_MAX);
}

TEST_F(Configs, FaultsAreNamedWithTheNearestValidChoice) {
  EXPECT_TRUE(refuses(R"("sparsness_w": 0.5)", R"(unknown key "sparsness_w"; did you mean "sparseness_w"?)"));
  EXPECT_TRUE(refuses(R"("sparseness-H": 0.5)", R"(did you mean "sparseness_h"?)"));
  EXPECT_TRUE(refuses(R"("iterations": 5)", R"(did you mean "max_iter"?)"));
  EXPECT_TRUE(refuses(R"("solver": "hoyre")", R"(solver is "hoyre"; did you mean "hoyer"?)"));
  EXPECT_TRUE(refuses(R"("job": "factorise")", R"(did you mean "factorize"?)"));
  EXPECT_TRUE(refuses(R"("precision": 64)", R"(did you mean "float64"?)"));
  EXPECT_TRUE(refuses(R"("sparseness_w": 1.3)", "sparseness_w is 1.3; use a value from 0 to 1"));
  EXPECT_TRUE(refuses(R"("restarts": 2.5)", "restarts is 2.5; use a whole number"));
  EXPECT_TRUE(refuses(R"("restarts": "8")", "without quotes"));
  EXPECT_TRUE(refuses(R"("seed": -1)", "seed is -1"));
  EXPECT_TRUE(refuses(R"("seed": 18446744073709551616)", "seed is"));
  EXPECT_TRUE(refuses(R"("transpose": "yes")", "true or false"));
  EXPECT_TRUE(refuses(R"("memory_limit": "lots")", "such as 512M"));
  EXPECT_TRUE(refuses(R"("init_h": "h.npy")", "init_w is missing"));
  EXPECT_TRUE(refuses(R"("rank": 3)", R"(the key "rank" twice)"));
  EXPECT_TRUE(refuses("", "line 1, column 31"));
  EXPECT_TRUE(refuses(R"("a": )" + std::string(10000, '['), "nested"));
  EXPECT_TRUE(is_refused([&] { load(R"({"input": "x"})"); }, "rank is missing"));
  EXPECT_TRUE(is_refused([&] { load("[]"); }, "one JSON object"));
}

TEST_F(Configs, VeryLongValuesAreRefusedLikeAnyOther) {
  const std::string digits(200'000, '1');
  EXPECT_TRUE(refuses(R"("memory_limit": ")" + digits + '"', "memory_limit is"));
  EXPECT_TRUE(refuses('"' + digits + R"(": 1)", "unknown key"));
}

constexpr const char* kStudy = R"({"job": "study", "grid": {"rows": 4, "columns": 10, "rank": [2, 3]}})";

TEST_F(Configs, AGridGivesEveryCombinationWithTheLastKeyFastest) {
  const Json config = load(kStudy, {"grid.planted_sparseness_h=[0.2, 0.4]",
                                    "grid.sparseness_h=planted,null,0.3", "grid.solver=hoyer"});
  EXPECT_EQ(load(config.dump()).dump(), config.dump());
  const Study study = study_of(config, {}).study;
  ASSERT_EQ(study.cells.size(), 12);
  const auto of = [&](int cell) {
    return std::tuple(study.cells[cell].options.rank, study.cells[cell].options.sparseness_h);
  };
  EXPECT_EQ(of(0), std::tuple(2, 0.2));
  EXPECT_EQ(of(1), std::tuple(2, std::nullopt));
  EXPECT_EQ(of(3), std::tuple(2, 0.4));
  EXPECT_EQ(of(11), std::tuple(3, 0.3));
  EXPECT_EQ(study.cells[11].options.solver, Solver::kHoyer);
}

TEST_F(Configs, AStudysFaultsAreNamed) {
  std::string many = "1";
  for (int i = 2; i < 200; ++i) many += "," + std::to_string(i);
  for (const auto& [overrides, why] : std::vector<std::pair<std::vector<std::string>, std::string>>{
           {{"grid.ranks=2"}, R"(unknown key "grid.ranks"; did you mean "rank"?)"},
           {{"rank=2"}, R"(it belongs inside "grid")"},
           {{"grid.restarts=2"}, "it belongs at the top level"},
           {{"grid.rank=2,0"}, "grid.rank is 0"},
           {{"grid.rank=2,2.0"}, "grid.rank has 2 twice"},
           {{"grid.rank=[]"}, "empty list"},
           {{"grid=3"}, "use an object"},
           {{"grid.rows=null"}, "grid.rows is missing"},
           {{"grid.sparseness_h=plant"}, R"(null, or "planted")"},
           {{"grid.generator=seperable"}, R"(did you mean "separable"?)"},
           {{"input=x.npy"}, "grid.rows is for planted matrices"},
           {{"grid.generator=separable_w", "grid.rank=2,5"}, "in the cell with rank 5: 5 columns of W"},
           {{"grid.generator=separable_h", "grid.planted_sparseness_h=0.1"}, "sparseness of at least 0.155"},
           {{"grid.rows=" + many, "grid.columns=" + many}, "the limit is 10000"}}) {
    const auto& changes = overrides;
    EXPECT_TRUE(is_refused([&] { study_of(load(kStudy, changes), {}); }, why));
  }
}

TEST(Sizes, AreBinaryUnlessTheyEndInB) {
  EXPECT_EQ(parse_size("1000"), 1000);
  EXPECT_EQ(parse_size("1.5k"), 1536);
  EXPECT_EQ(parse_size("2 MiB"), 2 << 20);
  EXPECT_EQ(parse_size("4GB"), 4'000'000'000);
}

}  // namespace
}  // namespace snmf::test
