// A store knows its job, and damage to it never changes a result.
#include <SQLiteCpp/SQLiteCpp.h>
#include <fcntl.h>

#include <random>

#include "host/engine/codec.hpp"
#include "snmf/factorize.hpp"
#include "tests/support/command.hpp"

namespace snmf::test {
namespace {

class Stores : public WithCommand {
 protected:
  void SetUp() override {
    WithCommand::SetUp();
    write("x.npy", npy_bytes(random_matrix(40, 30, 1)));
    write("study.json",
          R"({"job": "study", "instances": 2, "restarts": 2, "grid": {"rows": 4, "columns": 8, "rank": 2}})");
  }

  const std::string fit = "snmf factorize x.npy --rank 3 --restarts 3 --device cpu ";
  const std::string study = "snmf run study.json ";
};

TEST_F(Stores, AFlippedBitIsRefusedByNameOrChangesNothing) {
  std::mt19937 random(1);
  for (const auto& [job, table] : {std::pair(fit, "r/restarts.csv"), std::pair(study, "r/instances.csv")}) {
    ASSERT_TRUE(ends(0, "rm -rf r; " + job + "--out r"));
    const std::string store = text("r/store.sqlite");
    const std::string results = text(table);
    int refused = 0;
    for (int trial = 0; trial < 25; ++trial) {
      std::string damaged = store;
      // Most of a small store is unused, and zero.
      std::size_t place = 0;
      while (store[place = random() % store.size()] == 0) {
      }
      damaged[place] = static_cast<char>(store[place] ^ 1 << random() % 8);
      write("r/store.sqlite", damaged);
      const Outcome outcome = shell(job + "--out r");
      refused += outcome.status == 2 ? 1 : 0;
      EXPECT_TRUE(outcome.status == 0 ||
                  (outcome.status == 2 && outcome.err.find("store.sqlite") != std::string::npos))
          << place << ": " << outcome.err;
      EXPECT_EQ(text(table), results) << place;
    }
    EXPECT_GT(refused, 15);
  }
}

TEST_F(Stores, AnotherJobsOrACutOneIsRefused) {
  ASSERT_TRUE(ends(0, fit + "--out r && " + fit + "--seed 1 --out other && " + study + "--out s"));
  const std::string store = text("r/store.sqlite");
  EXPECT_TRUE(
      ends(2, "cp other/store.sqlite r && " + fit + "--out r", "store.sqlite is the store of another job"));
  EXPECT_TRUE(ends(2, "cp s/store.sqlite r && " + fit + "--out r", "another kind of job"));
  EXPECT_TRUE(
      ends(2, "cp " SNMF_STORES "/0.1.0/tied/store.sqlite r && " + fit + "--out r", "of another job"));
  for (const std::size_t cut : {std::size_t{100}, store.size() / 2}) {
    write("r/store.sqlite", store.substr(0, store.size() - cut));
    EXPECT_TRUE(ends(2, fit + "--out r", "store.sqlite is damaged"));
  }
}

TEST_F(Stores, AJobSaysThatAReaderHoldsItUpAndStopsWhenTold) {
  ASSERT_TRUE(ends(0, fit + "--out r"));
  SQLite::Database reader((folder / "r/store.sqlite").string());
  reader.exec("BEGIN; SELECT count(*) FROM restarts");
  const std::string more = "snmf factorize x.npy --rank 3 --restarts 4 --device cpu --out r ";
  EXPECT_TRUE(ends(130, more + "2>log & " + until("grep -q 'waiting for another program' log") +
                            "kill -TERM $!; wait $!"));
  reader.exec("COMMIT");
  EXPECT_TRUE(ends(0, more, "with 3 restarts done"));
}

TEST_F(Stores, TheFoldersLockIsOfTheKindThatNfsPassesOn) {
  const int file = open(write("r/.snmf.lock", "").c_str(), O_RDWR);
  ASSERT_EQ(lockf(file, F_TLOCK, 0), 0);
  EXPECT_TRUE(ends(2, fit + "--out r", "in use"));
  close(file);
  EXPECT_TRUE(ends(0, fit + "--out r"));
  EXPECT_FALSE(fs::exists(folder / "r/.snmf.lock"));
}

TEST(Checkpoints, KeepLargeFactorsWholeInLessRoom) {
  RestartTally tally;
  tally.best_factors = {random_matrix(3000, 7, 1), random_matrix(5000, 7, 2)};
  Matrix& floats = tally.best_factors[1];
  std::ranges::transform(floats.values(), floats.data(),
                         [](double value) { return static_cast<float>(value); });
  const std::string bytes = to_bytes(tally);
  EXPECT_LT(bytes.size(), 0.9 * to_bytes(tally.best_factors).size());
  for (const int side : {0, 1})
    EXPECT_TRUE(all_near(from_bytes<RestartTally>(bytes).best_factors[side], tally.best_factors[side], 0));
  EXPECT_THROW(from_bytes<RestartTally>(std::string(bytes).replace(bytes.size() / 2, 4, "flip")),
               BadCheckpoint);
}

TEST(Checkpoints, AreOfOneJobAndShowDamage) {
  const Matrix x = random_matrix(9, 7, 1);
  Options options;
  options.rank = 2;
  std::string checkpoint;
  const Result first =
      factorize(x.view(), options, {{}, [&](const std::string& state, auto) { checkpoint = state; }});
  EXPECT_TRUE(all_near(factorize(x.view(), options, {}, checkpoint).w, first.w, 0));
  for (const Matrix& other : {random_matrix(9, 7, 2), random_matrix(20, 7, 1)})
    EXPECT_TRUE(is_refused([&] { factorize(other.view(), options, {}, checkpoint); }, "its data differs"));
  for (std::size_t place = 0; place < checkpoint.size(); place += 3) {
    std::string damaged = checkpoint;
    damaged[place] ^= 1;
    EXPECT_TRUE(is_refused([&] { factorize(x.view(), options, {}, damaged); }, "damaged"));
    EXPECT_TRUE(
        is_refused([&] { factorize(x.view(), options, {}, checkpoint.substr(0, place + 1)); }, "damaged"));
  }
  options.seed = 1;
  EXPECT_TRUE(is_refused([&] { factorize(x.view(), options, {}, checkpoint); }, "its seed differs"));
}

}  // namespace
}  // namespace snmf::test
