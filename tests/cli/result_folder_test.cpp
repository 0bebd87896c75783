// Whatever happens, a result folder loses nothing.
#include "host/jobs/context.hpp"
#include "host/results/output_folder.hpp"
#include "tests/support/command.hpp"

namespace snmf::test {
namespace {

class ResultFolder : public WithCommand {
 protected:
  void SetUp() override {
    WithCommand::SetUp();
    write("x.npy", npy_bytes(random_matrix(40, 30, 1)));
  }

  const std::string job = "snmf factorize x.npy --rank 3 --device cpu --out r ";
};

TEST_F(ResultFolder, MoreRestartsResumeAndFewerKeepAll) {
  ASSERT_TRUE(ends(0, job + "--restarts 8 && mv r whole && " + job + "--restarts 3"));
  EXPECT_TRUE(ends(0, job + "--restarts 8 --threads 1", "with 3 restarts done"));
  EXPECT_TRUE(ends(0, job + "--restarts 2", "with 8 restarts done"));
  for (const std::string name :
       {"W.npy", "H.npy", "restarts.csv", "classes.csv", "stability.csv", "config.json"}) {
    EXPECT_EQ(text("r/" + name), text("whole/" + name)) << name;
  }
}

TEST_F(ResultFolder, AChangedResultIsWrittenAgainFromTheStore) {
  ASSERT_TRUE(ends(0, job));
  const std::string w = text("r/W.npy");
  write("r/W.npy", npy_bytes(Matrix(40, 3)));
  EXPECT_TRUE(ends(0, job, "resuming"));
  EXPECT_EQ(text("r/W.npy"), w);
}

TEST_F(ResultFolder, ADifferentJobNeedsOverwriteWhichSparesOtherFiles) {
  ASSERT_TRUE(ends(0, job + "--image-shape 8x5"));
  write("r/notes.txt", "mine");
  EXPECT_TRUE(ends(2, job + "--seed 1", "its seed is 0, not 1"));
  write("x.npy", npy_bytes(random_matrix(40, 30, 2)));
  EXPECT_TRUE(ends(2, job, "its data differs"));
  EXPECT_TRUE(ends(0, job + "--overwrite"));
  EXPECT_EQ(text("r/notes.txt"), "mine");
  EXPECT_FALSE(fs::exists(folder / "r/basis.png"));
}

TEST_F(ResultFolder, AUsersFileOrAnInputIsNeverReplaced) {
  write("r/config.json", "mine");
  EXPECT_TRUE(ends(2, job + "--overwrite", "was not written by snmf"));
  EXPECT_EQ(text("r/config.json"), "mine");
  ASSERT_TRUE(ends(0, "rm r/config.json && " + job));
  EXPECT_TRUE(ends(2, job + "--overwrite --init-w r/W.npy --init-h r/H.npy", "is an input"));
}

TEST_F(ResultFolder, TheCommentsInItsConfigOutliveEveryRun) {
  ASSERT_TRUE(ends(0, "mkdir a && mv x.npy 'a/*x*.npy' && snmf factorize a/*.npy --rank 3 --out r"));
  std::string config = "// Why: \"a test\"\n" + text("r/config.json");
  const auto put_after = [&](const std::string& place, const std::string& comment) {
    config.insert(config.find(place) + place.size(), comment);
  };
  put_after("\"rank\": 3,", " // from the survey");
  put_after("\"fixed_w\": 0,\n", "  /* more,\n     later */\n");
  put_after("\"restarts\": 1,", " /* too few */");
  put_after("\"utf-8\"\n", "// the end\n");
  write("r/config.json", config);
  ASSERT_TRUE(ends(0, "snmf run r/config.json --out r", "resuming"));
  EXPECT_EQ(text("r/config.json"), config);
  ASSERT_TRUE(ends(0, "snmf run r/config.json --set restarts=10 --out r && snmf report r", "resuming"));
  put_after("\"restarts\": 1", "0");
  EXPECT_EQ(text("r/config.json"), config);
  ASSERT_TRUE(ends(0, "snmf pca a/*.npy --rank 2 --overwrite --out r"));
  EXPECT_THAT(text("r/config.json"), testing::HasSubstr("/* too few */"));
  EXPECT_EQ(read_json_object(folder / "r/config.json")["job"], "pca");
}

TEST_F(ResultFolder, AManifestCannotReachOutside) {
  write("precious", "mine");
  write("r/.snmf.json", R"({"format_version": 1, "job": {}, "files": ["../precious"]})");
  EXPECT_TRUE(ends(0, job + "--overwrite"));
  EXPECT_EQ(text("precious"), "mine");
}

TEST_F(ResultFolder, AFailedWriteLeavesTheEarlierResultWhole) {
  const std::string listing = "ls -A r && cat r/*.npy r/*.json r/*.csv";
  ASSERT_TRUE(ends(0, job));
  const std::string before = shell(listing).out;
  EXPECT_TRUE(ends(1, "ulimit -f 2 && " + job + "--seed 1 --restarts 100 --overwrite", "cannot write"));
  EXPECT_EQ(shell(listing).out, before);
  // This time some of the new results have been written when the limit is reached.
  EXPECT_TRUE(ends(1, "ulimit -f 200 && " + job + "--restarts 2500", "cannot write r/restarts.csv"));
  EXPECT_EQ(shell(listing).out, before);
}

TEST_F(ResultFolder, ASecondProcessIsRefused) {
  const OutputFolder held(folder / "r", {});
  EXPECT_TRUE(ends(2, job, "in use"));
}

TEST_F(ResultFolder, AnInterruptSavesWhatHasFinished) {
  // The first progress line that counts a finished restart says when to interrupt.
  EXPECT_TRUE(ends(
      130, job + "--restarts 1e9 2>log & " + until("grep -q '^[1-9][0-9]*/' log") + "kill -INT $!; wait $!"));
  EXPECT_TRUE(ends(0, job, "resuming"));
  const Index restarts = json("r/summary.json")["restarts"];
  EXPECT_GT(restarts, 1);
  EXPECT_EQ(std::ranges::count(text("r/restarts.csv"), '\n'), restarts + 1);
}

TEST_F(ResultFolder, OneLongRestartGoesOnFromItsCheckpointAfterAKill) {
  const std::string endless = job + "--sparseness-w 0.5 --tol 0 --max-iter 2e9 2>log & ";
  const Outcome outcome =
      shell(endless + until("[ $(grep -c iteration log) -ge 3 ]") + "kill -9 $!; wait $!; " + endless +
            until("grep -q resuming log") + "kill -9 $! && ! wait $!");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(text("log"), testing::HasSubstr("resuming from the checkpoint, with 0 restarts done"));
  const Json config{
      {"rank", 3}, {"device", "cpu"}, {"sparseness_w", 0.5}, {"tol", 0}, {"max_iter", 2'000'000'000}};
  EXPECT_GT(first_iteration(config, "x.npy", "r"), 1000);
}

TEST_F(ResultFolder, AStoreOfAnotherVersionOrADamagedOneIsRefusedAndKept) {
  ASSERT_TRUE(ends(0, job));
  std::string store = text("r/store.sqlite");
  store[63] = 3;  // the last byte of SQLite's user_version
  write("r/store.sqlite", store);
  EXPECT_TRUE(ends(2, job, "has format version 3"));
  EXPECT_EQ(text("r/store.sqlite"), store);
  write("r/store.sqlite", std::string(5000, 'x'));
  EXPECT_TRUE(ends(2, job, "is damaged"));
}

TEST(ProgressText, ShowsTheTimeLeft) {
  EXPECT_EQ(describe({3, 16, 200, 0.19712, 600}),
            "3/16 restarts, iteration 200, error 0.1971, about 10 min left");
  EXPECT_EQ(describe({0, 1, 2, HUGE_VAL, {}}), "0/1 restarts, iteration 2, time left not yet known");
}

}  // namespace
}  // namespace snmf::test
