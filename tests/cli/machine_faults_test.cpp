// What goes wrong around a job: its input is overwritten, its disk has no locks, or its launcher is foreign.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <csignal>
#include <thread>

#include "host/core/input_watch.hpp"
#include "tests/support/command.hpp"

namespace snmf::test {
namespace {

class MappedInput : public WithCommand {
 protected:
  void SetUp() override {
    WithCommand::SetUp();
    write("x.npy", npy_bytes(random_matrix(kShape.rows, kShape.columns, 1)));
  }

  /// Just large enough to be mapped.
  static constexpr Shape kShape{2048, 2049};
};

TEST_F(MappedInput, ThatIsCutOrRewrittenEndsTheJobByNameAndTheStoreIsKept) {
  const std::string job = "snmf factorize x.npy --rank 1 --tol 0 --max-iter 2 --verdict never --out r ";
  ASSERT_TRUE(ends(0, "cp x.npy first.npy && " + job));
  const std::string w = text("r/W.npy");
  write("other.npy", npy_bytes(random_matrix(kShape.rows, kShape.columns, 2)));
  for (const char* change : {": >x.npy", "dd if=other.npy of=x.npy bs=1M conv=notrunc"}) {
    const std::string endless = job + "--restarts 1e9 2>log & " + until("grep -q resuming log");
    EXPECT_TRUE(ends(2, "rm -f log; cp first.npy x.npy; " + endless + change + "; wait $!"));
    EXPECT_THAT(text("log"), testing::HasSubstr("x.npy was changed"));
    EXPECT_EQ(text("r/W.npy"), w);
  }
  EXPECT_TRUE(ends(0, "cp first.npy x.npy && " + job, "resuming"));
}

TEST_F(MappedInput, ThatIsReplacedUnderItsNameIsStillWhole) {
  const double corner = InputWatch::during([&] {
    const LoadedMatrix x = open_npy(folder / "x.npy").load();
    fs::rename(write("new.npy", "short"), folder / "x.npy");
    return x.view()(kShape.rows - 1, 0);
  });
  EXPECT_EQ(corner, random_matrix(kShape.rows, 1, 1)(kShape.rows - 1, 0));
}

TEST_F(MappedInput, GivesALibrarysCallerAnErrorAndItsOwnHandlerBack) {
  const auto own_handler = +[](int) { std::_Exit(7); };
  const auto earlier_handler = std::signal(SIGBUS, own_handler);
  const auto read_after_a_cut = [&] {
    const LoadedMatrix x = open_npy(folder / "x.npy").load();
    fs::resize_file(folder / "x.npy", 0);
    return Matrix(x.view());
  };
  EXPECT_TRUE(is_refused([&] { InputWatch::during(read_after_a_cut); }, "x.npy was changed"));
  EXPECT_EQ(std::signal(SIGBUS, earlier_handler), own_handler);
}

using WithoutLocks = WithCommand;

/// From now on this thread and what it starts get ENOLCK for every lock, as from NFS without its lock
/// service.
bool break_locks() {
  std::array<sock_filter, 7> rules{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fcntl, 0, 4),
                                    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[1])),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, F_SETLK, 1, 0),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, F_OFD_SETLK, 0, 1),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOLCK),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog filter{rules.size(), rules.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

TEST_F(WithoutLocks, AJobWithAStoreNamesTheCauseAtOnceAndAnyOtherRuns) {
  write("x.npy", npy_bytes(random_matrix(6, 5, 1)));
  write("study.json", R"({"job": "study", "instances": 1, "grid": {"rows": 4, "columns": 8, "rank": 2}})");
  const std::string fit = "timeout 20 snmf factorize x.npy --rank 2 ";
  ASSERT_TRUE(ends(0, fit + "--out r && snmf run study.json --out study"));
  const std::string store = text("r/store.sqlite");
  std::thread([&] {
    if (!break_locks()) GTEST_SKIP() << "no seccomp";
    const std::string cause = "whose locks do not work (No locks available)";
    EXPECT_TRUE(ends(2, fit + "--out new", cause));
    EXPECT_TRUE(ends(2, fit + "--seed 1 --overwrite --out r", cause));
    EXPECT_TRUE(ends(2, "timeout 20 snmf instance study --cell 0 --instance 0 --out one", cause));
    EXPECT_TRUE(ends(0, "snmf pca x.npy --rank 2 --out pca"));
  }).join();
  EXPECT_EQ(text("r/store.sqlite"), store);
}

using ForeignLauncher = WithCommand;

// Whichever MPI snmf is built with, the variable without its launcher leaves each process alone.
TEST_F(ForeignLauncher, IsNamedWithSnmfsOwnMpi) {
  if (shell("test -e $(dirname $(command -v snmf))/libsnmf_mpi.so").status != 0) GTEST_SKIP() << "no MPI";
  write("x.npy", npy_bytes(random_matrix(6, 5, 1)));
  const std::string job = " snmf factorize x.npy --rank 2 --out r";
  for (const auto& [variables, launcher] :
       {std::pair("PMI_SIZE=2 PMI_RANK=0", "MPICH's"),
        {"OMPI_COMM_WORLD_SIZE=2 OMPI_COMM_WORLD_RANK=1", "Open MPI's mpirun"}}) {
    const Outcome outcome = shell(variables + job);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err,
                testing::AllOf(testing::HasSubstr(launcher),
                               testing::ContainsRegex("snmf's MPI library, .*MPI.*, does not see")));
    EXPECT_FALSE(fs::exists(folder / "r"));
  }
  EXPECT_TRUE(ends(0, "SNMF_MPI=0 PMI_SIZE=2" + job));
}

}  // namespace
}  // namespace snmf::test
