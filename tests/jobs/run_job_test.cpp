// Jobs as library calls.
#include "host/core/spelling.hpp"
#include "host/jobs/jobs.hpp"
#include "host/jobs/settings/schema.hpp"
#include "snmf/files.hpp"
#include "snmf/jobs.hpp"
#include "tests/support/command.hpp"

namespace snmf::test {
namespace {

using testing::HasSubstr;
using RunJob = WithCommand;

constexpr const char* kSmallStudy =
    R"({"job": "study", "instances": 40, "restarts": 8, "threads": 1, "grid": {"rows": 4, "columns": 8, "rank": 2}})";

TEST_F(RunJob, GivesWhatTheCommandGives) {
  const Json config{
      {"input", write("x.npy", npy_bytes(random_matrix(20, 15, 1))).string()}, {"rank", 2}, {"restarts", 3}};
  std::string messages;
  const JobResult result = run_job(
      config.dump(),
      {.out = folder / "library", .on_message = [&](const std::string& lines) { messages += lines; }});
  write("job.json", config.dump());
  ASSERT_TRUE(ends(0, "snmf run job.json --threads 1 --device cpu --out command", "1 thread)"));
  EXPECT_EQ(text("library/W.npy"), text("command/W.npy"));
  EXPECT_EQ(result.summary, text("library/summary.json"));
  EXPECT_THAT(result.text, HasSubstr("best of 3"));
  EXPECT_THAT(messages, HasSubstr("input: 20 x 15"));
}

TEST_F(RunJob, AMonitorInterruptsAStudyWhichThenGoesOn) {
  Index finished = 0;
  const auto until_some_are_done = [&](const Progress& progress) {
    return (finished = progress.finished) == 0;
  };
  EXPECT_THROW(run_job(kSmallStudy, {.out = folder / "broken"}, {until_some_are_done, {}}), Interrupted);
  ASSERT_GT(finished, 0);
  ASSERT_LT(finished, 320);
  std::string messages;
  run_job(kSmallStudy,
          {.out = folder / "broken", .on_message = [&](const std::string& lines) { messages += lines; }});
  EXPECT_THAT(messages, HasSubstr("resuming: " + std::to_string(finished) + " of 320"));
  run_job(kSmallStudy, {.out = folder / "whole"});
  EXPECT_EQ(text("broken/instances.csv"), text("whole/instances.csv"));
}

TEST_F(RunJob, BadConfigsAreRefusedAndADryRunWritesNothing) {
  EXPECT_TRUE(is_refused([] { run_job("{", {}); }, "not valid JSON"));
  EXPECT_TRUE(is_refused([] { run_job(R"({"job": "studdy"})", {}); }, "did you mean \"study\""));
  EXPECT_TRUE(is_refused([] { run_job(kSmallStudy, {}); }, "out is missing"));
  EXPECT_THAT(run_job(kSmallStudy, {.out = folder / "r", .dry_run = true}).text,
              HasSubstr("nothing was saved"));
  EXPECT_FALSE(fs::exists(folder / "r"));
}

TEST_F(RunJob, ItsInputAndItsFolderCanBeRead) {
  const fs::path path = write("t.csv", "gene;a;b;c\n=x;1,5;2;3\ny;3;4;6\n");
  const InputData input = read_input(path, R"({"drop_columns": "c"})");
  EXPECT_TRUE(all_near(Matrix(input.x.dense()), matrix({{1.5, 2}, {3, 4}}), 0));
  EXPECT_EQ(input.row_labels, (std::vector<Label>{{"=x"}, {"y"}}));
  EXPECT_EQ(Json::parse(input.reading)["decimal_mark"], ",");
  EXPECT_TRUE(
      is_refused([&] { read_input(path, R"({"drop_colums": "c"})"); }, "did you mean \"drop_columns\""));

  const JobResult job = run_job(Json{{"input", path.string()}, {"rank", 1}}.dump(), {.out = folder / "r"});
  write("r/mine.csv", "a\n1\n");
  const ResultFolder result(folder / "r");
  EXPECT_EQ(result.bytes("summary.json"), job.summary);
  EXPECT_TRUE(all_near(result.matrix("W"), array("r/W.npy"), 0));
  EXPECT_EQ(result.table("W").at(0).at("label"), "=x");
  EXPECT_THAT(result.names(), testing::AllOf(testing::Contains("report.html"),
                                             testing::Not(testing::Contains("store.sqlite"))));
  for (const std::string name : {"mine", "../t", "absent"})
    EXPECT_TRUE(is_refused([&] { static_cast<void>(result.table(name)); }, "has no result named"));
  EXPECT_TRUE(is_refused([&] { const ResultFolder unfinished(folder); }, "no finished result"));
}

TEST_F(RunJob, AMessageSpellsASettingAsItsReaderTypesIt) {
  const auto spelt = [](Spelling spelling) {
    spell_settings_as(spelling);
    std::vector texts{setting("row_labels", "yes"), setting("label_columns", 2), setting_on("overwrite")};
    spell_settings_as(Spelling::kFlags);
    return texts;
  };
  using testing::ElementsAre;
  EXPECT_THAT(spelt(Spelling::kFlags), ElementsAre("--row-labels yes", "--label-columns 2", "--overwrite"));
  EXPECT_THAT(spelt(Spelling::kPython),
              ElementsAre("row_labels=\"yes\"", "label_columns=2", "overwrite=True"));
  EXPECT_THAT(spelt(Spelling::kConfig),
              ElementsAre(R"("row_labels": "yes")", R"("label_columns": 2)", R"("overwrite": true)"));
  write("t.csv", "1,-1\n2,3\n");
  write("job.json", R"({"input": "t.csv", "rank": 1})");
  EXPECT_TRUE(ends(2, "snmf run job.json --out r", "use --set negative=keep"));
  for (const std::string key : {"keep_rows", "drop_rows", "keep_columns", "drop_columns"})
    EXPECT_TRUE(
        ends(2, "snmf run job.json --out r --set " + key + "=1,absent", "which --set " + key + " lists"));
  EXPECT_TRUE(ends(0, "snmf run job.json --out r --set negative=zero"));
  EXPECT_TRUE(
      ends(2, "snmf run job.json --out r --set negative=zero --set seed=1", "another --out, or --overwrite"));
}

TEST(Registry, GivesTheShippedSchemaAndAReportForEveryFolder) {
  EXPECT_EQ(read_file(fs::path(SNMF_CONFIGS) / "schema.json"), json_file_text(whole_schema()))
      << "run: snmf schema > configs/schema.json";
  for (const JobKind& kind : job_kinds())
    EXPECT_EQ(kind.report.methods != nullptr, kind.writes == JobKind::kFolder) << kind.name;
  EXPECT_EQ(rules_of("factorize")["loss"]["enum"], Json(names_of(Loss{})));
  EXPECT_EQ(rules_of("factorize")["solver"]["enum"], Json(names_of(Solver{})));
}

}  // namespace
}  // namespace snmf::test
