// The fixture of the one suite that every back end must pass, in both precisions.
#pragma once

#include <cstdlib>

#include "host/engine/engine.hpp"
#include "host/solve/backends.hpp"
#include "tests/reference/reference.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/matrices.hpp"

namespace snmf::test {

/// A CPU instruction set, or "cuda" for whatever the CUDA module offers: a GPU or the stand-in.
using Variant = std::tuple<std::string, Precision, Path>;

inline std::string variant_name(const testing::TestParamInfo<Variant>& info) {
  std::string name = std::get<0>(info.param);
  std::erase(name, '-');
  return name + (std::get<1>(info.param) == Precision::kFloat32 ? "_float32" : "_float64") +
         (std::get<2>(info.param) == Path::kFused ? "_fused" : "");
}

class OnBackend : public testing::TestWithParam<Variant> {
 protected:
  void SetUp() override {
    const std::string& name = std::get<0>(GetParam());
    for (const auto& cpu : cpus()) {
      if (cpu->description() == name) backend_ = cpu.get();
    }
    if (name == "cuda" && !gpus().backends.empty()) backend_ = gpus().backends.front().get();
    if (backend_ != nullptr) return;
    if (name != "cuda") GTEST_SKIP() << "this processor has no " << name;
    ASSERT_EQ(std::getenv("SNMF_CUDA_MODULE"), nullptr) << gpus().why_none;
    GTEST_SKIP() << "no GPU: " << gpus().why_none;
  }

  [[nodiscard]] const kernels::Backend& backend() const { return *backend_; }
  static Precision precision() { return std::get<1>(GetParam()); }
  static Path path() { return std::get<2>(GetParam()); }
  static double by_precision(double for_float32, double for_float64) {
    return precision() == Precision::kFloat32 ? for_float32 : for_float64;
  }

  static Options options_for(Index rank, std::optional<double> sparseness_w = {},
                             std::optional<double> sparseness_h = {}) {
    Options options;
    options.rank = rank;
    options.sparseness_w = sparseness_w;
    options.sparseness_h = sparseness_h;
    options.precision = precision();
    options.path = path();
    // The reference and the fused path take plain steps.
    options.momentum = false;
    options.refine = false;
    options.verdict = Judge::kNever;
    return options;
  }

  [[nodiscard]] Result solve(const Matrix& x, const Options& options) const {
    return factorize_on(place_on(backend(), {x.shape()}, options), x.view(), options);
  }

  [[nodiscard]] Result solve(const SparseMatrix& x, const Options& options) const {
    return factorize_on(place_on(backend(), DataView(x).size(), options), x, options);
  }

 private:
  const kernels::Backend* backend_ = nullptr;
};

/// On the paths that follow the suite's name.
#define SNMF_ON_EVERY_BACKEND(Suite, ...)                                                              \
  using Suite = OnBackend; /* NOLINT(bugprone-macro-parentheses) */                                    \
  INSTANTIATE_TEST_SUITE_P(, Suite,                                                                    \
                           testing::Combine(testing::Values("AVX-512", "AVX2", "baseline", "cuda"),    \
                                            testing::Values(Precision::kFloat32, Precision::kFloat64), \
                                            testing::Values(__VA_ARGS__)),                             \
                           variant_name)

}  // namespace snmf::test
