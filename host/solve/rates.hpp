// The constants from which cost_model.hpp predicts a device's time: those that we ship, and those that
// `snmf bench` has measured on this machine.
#pragma once

#include <array>

#include "kernels/fused_form.hpp"
#include "kernels/gpu_backend.hpp"

namespace snmf {

/// A CPU's are for one thread. Rates are a second, in float32, and operations are as cost_model.cpp counts
/// them. A constant that does not apply to the device is 0.
struct Rates {
  /// Loading the CUDA module and making the context, and then loading cuBLAS.
  double start_seconds = 0;
  double blas_start_seconds = 0;
  /// What each kernel of an iteration takes, however little it does.
  double launch_seconds = 0;
  /// Of X, as it is laid out or sent to the card.
  double loaded_entries = 0;
  double read_bytes = 0;
  /// On the general path: in dense products with X, and in all else.
  double product_operations = 0;
  double sweep_operations = 0;
  /// The rate in float64, as a share of that in float32.
  double float64_share = 0;
  /// What each further thread adds, as a share of the first.
  double thread_gain = 0;

  struct Fused {
    /// With enough restarts to fill the device, and of one restart alone.
    double operations = 0;
    double lone_operations = 0;
  };
  /// By FusedForm.
  std::array<Fused, 5> fused{};

  [[nodiscard]] Fused& of(kernels::FusedForm form) { return fused.at(static_cast<int>(form)); }
  [[nodiscard]] const Fused& of(kernels::FusedForm form) const { return fused.at(static_cast<int>(form)); }
};

Rates shipped_cpu_rates();
/// An H100's, scaled to this card.
Rates shipped_card_rates(const kernels::CardPeaks& peaks);

/// The card on which the shipped constants were measured.
inline constexpr const char* kReferenceCard = "NVIDIA H100";
inline constexpr kernels::CardPeaks kReferencePeaks{67e12, 3.35e12, 0.5};

}  // namespace snmf
