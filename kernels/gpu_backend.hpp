// What a GPU's back end offers besides solving: what card it is, starting it, and giving its memory back.
#pragma once

#include "kernels/backend.hpp"

namespace snmf::kernels {

/// A card's peaks, from the sizes and clocks that the runtime reports.
struct CardPeaks {
  /// In float32, a second.
  double operations = 0;
  double bytes_a_second = 0;
  /// Its rate in float64, as a share of that in float32.
  double float64_share = 0;
};

/// Every back end of the CUDA module is one of these.
class GpuBackend : public Backend {
 public:
  /// This and `is_started` start nothing on the card.
  [[nodiscard]] virtual CardPeaks peaks() const = 0;
  [[nodiscard]] virtual bool is_started(bool with_blas) const = 0;
  /// Makes the card's context now, and loads cuBLAS too if asked, in place of the first work that needs them.
  virtual void start(bool with_blas) const = 0;
  /// Hands what finished work had allocated back to the driver, unless other work is under way.
  virtual void give_back_memory() const noexcept = 0;
};

}  // namespace snmf::kernels
