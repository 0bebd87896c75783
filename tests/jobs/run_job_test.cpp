// Jobs as library calls.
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

}  // namespace
}  // namespace snmf::test
