#include "host/solve/rates.hpp"

namespace snmf {

using kernels::FusedForm;

/// Of one Zen 3 core, with AVX2. To set them again, copy `rates` from `snmf bench --json`.
Rates shipped_cpu_rates() {
  Rates rates{.loaded_entries = 4e8,
              .read_bytes = 2.5e10,
              .product_operations = 8e10,
              .sweep_operations = 1e11,
              .float64_share = 0.5,
              .thread_gain = 0.9};
  rates.of(FusedForm::kLane) = {5.2e10, 6.5e9};
  rates.of(FusedForm::kThread) = {8e10, 8e10};
  return rates;
}

/// These come from the H100's figures in docs/benchmarks.md, which are for the kernels of 0.2.0. No card has
/// run today's, which should be faster, so these err toward the CPU until `snmf bench` replaces them.
Rates shipped_card_rates(const kernels::CardPeaks& peaks) {
  const double arithmetic = peaks.operations / kReferencePeaks.operations;
  Rates rates{// A study that did little but start, and make 13,000 launches, took 1.0 s.
              .start_seconds = 0.5,
              .blas_start_seconds = 0.3,
              .launch_seconds = 15e-6,
              // A guess at one host thread, which copies each entry into pinned memory.
              .loaded_entries = 5e8,
              .read_bytes = 0.9 * peaks.bytes_a_second,
              // An iteration of 256 CBCL restarts spent 1.1 ms in its products, and 2.8 ms in the rest.
              .product_operations = 40e12 * arithmetic,
              .sweep_operations = 6e12 * arithmetic,
              .float64_share = peaks.float64_share};
  // 4.1 million 4 x 10 restarts a second, of 200 iterations, from shared memory. A block works as they did.
  const double from_shared_memory = 2.5e12 * arithmetic;
  // The phase map's 58 million iterations had at most 1.5 s, on 1056 warps at a time.
  constexpr double kOneWarp = 1e9;
  constexpr double kWarpsInBlock = 4;
  rates.of(FusedForm::kRegisters) = {from_shared_memory, kOneWarp};
  rates.of(FusedForm::kWarp) = {1056 * kOneWarp * arithmetic, kOneWarp};
  rates.of(FusedForm::kBlock) = {from_shared_memory, kWarpsInBlock * kOneWarp};
  return rates;
}

}  // namespace snmf
