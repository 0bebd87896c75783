#include "host/core/memory.hpp"

#include <cmath>

#include "tests/support/scratch.hpp"

namespace snmf::test {
namespace {

using ControlGroups = InScratch;

TEST_F(ControlGroups, TheTightestAncestorCounts) {
  EXPECT_EQ(control_group_limit(folder), HUGE_VAL);
  write("proc/self/cgroup", "0::/job/step\n");
  write("sys/fs/cgroup/job/step/memory.max", "max\n");
  write("sys/fs/cgroup/job/memory.max", "4096\n");
  write("sys/fs/cgroup/memory.max", "8192\n");
  EXPECT_EQ(control_group_limit(folder), 4096);
}

TEST_F(ControlGroups, VersionOneIsReadToo) {
  write("proc/self/cgroup", "5:cpu:/a\n4:memory:/slurm\n");
  write("sys/fs/cgroup/memory/slurm/memory.limit_in_bytes", "1024\n");
  EXPECT_EQ(control_group_limit(folder), 1024);
}

}  // namespace
}  // namespace snmf::test
