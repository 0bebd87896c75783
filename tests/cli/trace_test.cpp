// The trace, and the variants that turn kernels back to their plain forms.
#include "tests/support/command.hpp"
#include "tests/support/planted.hpp"

namespace snmf::test {
namespace {

class Traces : public WithCommand {
 protected:
  void SetUp() override {
    WithCommand::SetUp();
    write("x.npy", npy_bytes(with_noise(planted(140, 30, 3, 1), 0.05, 1)));
  }

  [[nodiscard]] std::map<std::string, Json> by_name(const char* list) const {
    std::map<std::string, Json> entries;
    const Json trace = json("trace.json");
    for (const Json& entry : trace.at(list)) entries[entry["name"]] = entry;
    return entries;
  }

  const std::string job =
      "SNMF_TRACE=trace.json snmf factorize x.npy --rank 3 --sparseness-w 0.5 --max-iter 6 --overwrite --out "
      "r ";
};

TEST_F(Traces, GivePhasesWithinPhasesAndCountTheKernels) {
  ASSERT_TRUE(ends(0, job + "--device cpu --threads 1"));
  const auto phases = by_name("phases");
  EXPECT_LE(phases.at("factorize/solve/advance")["seconds"], phases.at("factorize/solve")["seconds"]);
  EXPECT_LE(phases.at("factorize")["seconds"], json("trace.json")["seconds"]);
  EXPECT_EQ(phases.at("factorize/solve")["serial_seconds"], phases.at("factorize/solve")["seconds"]);
  EXPECT_EQ(by_name("kernels").at("BeginIteration<float>")["calls"], 6);
  EXPECT_TRUE(ends(0, "SNMF_TRACE=absent/trace.json snmf --version", "trace could not be written"));
}

TEST_F(Traces, ShowWhichVariantRan) {
  ASSERT_TRUE(ends(0, job + "--device cpu"));
  EXPECT_TRUE(by_name("kernels").contains("sweep_lagged"));
  ASSERT_TRUE(ends(0, "SNMF_VARIANTS=float_products,exact_sweep " + job + "--device cpu"));
  EXPECT_FALSE(by_name("kernels").contains("sweep_lagged"));
  EXPECT_TRUE(ends(2, "SNMF_VARIANTS=exact " + job, "has \"exact\"; use some of exact_sweep, "));
}

TEST_F(Traces, TimeEveryKernelOnTheCudaBackEnd) {
  if (shell("snmf devices").out.find("cuda  none") != std::string::npos) GTEST_SKIP() << "no GPU";
  ASSERT_TRUE(ends(0, job + "--device cuda"));
  const auto kernels = by_name("kernels");
  EXPECT_EQ(kernels.at("BeginIteration<float>")["calls"], 6);
  EXPECT_EQ(kernels.at("data_gemm")["calls"], 12);
  EXPECT_GT(kernels.at("sweep_lagged")["seconds"], 0);
}

}  // namespace
}  // namespace snmf::test
