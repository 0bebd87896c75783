// The local test, which extends Krone and Kubjas 2021 to fixed sparseness.
//
// At full rank, every nearby factorization of WH is W inv(I + D) and (I + D) H, with D's diagonal zero. To
// first order (D H)_it >= 0 where H_it = 0, (W D)_ji <= 0 where W_ji = 0, and each fixed sparseness gives one
// equation. If only D = 0 does that, no other factorization is near.
#pragma once

#include <string>

#include "host/uniqueness/structure.hpp"

namespace snmf {

struct LocalOutcome {
  LocalTest test = LocalTest::kNotRun;
  /// For kFailed: a feasible D, for the balanced factors. It proves nothing until it has been followed.
  Matrix direction;
  /// For kNotRun.
  std::string why_not;
};

LocalOutcome local_test(const Factors& factors, const kernels::UnitL1& unit_l1, const Structure& structure);

}  // namespace snmf
