// The data that a folder's job fitted, if it can be found.
#pragma once

#include "host/io/dataset.hpp"
#include "host/jobs/verify/claims.hpp"
#include "kernels/backend.hpp"

namespace snmf {

class FittedInput {
 public:
  /// Reads the job's input, from `path` if that is not empty. Throws InputError if it cannot, or if the data
  /// is not what was fitted.
  FittedInput(const Claims& claims, const std::filesystem::path& path);
  FittedInput(const FittedInput&) = delete;
  FittedInput& operator=(const FittedInput&) = delete;

  /// Whether the folder's job had an input that this can read. `certify` had none.
  static bool is_known_to(const Claims& claims);

  [[nodiscard]] const kernels::ScaledData& data() const { return data_; }
  /// These take factors in the data's own units.
  [[nodiscard]] double relative_error(const checker::Sides& factors) const;
  [[nodiscard]] std::vector<double> losses_by_sample(const checker::Sides& factors) const;
  [[nodiscard]] double share_in_noise(const checker::Sides& factors) const;

 private:
  FittedInput(std::pair<LoadedMatrix, Options> loaded, double shrinkage);
  [[nodiscard]] checker::Sides in_solver_units(checker::Sides factors) const;

  LoadedMatrix matrix_;
  Options options_;
  kernels::ScaledData data_;
};

}  // namespace snmf
