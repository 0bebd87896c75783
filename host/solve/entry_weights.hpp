// The weights of the loss, those of missing entries included.
#pragma once

#include "kernels/backend.hpp"

namespace snmf {

/// The user's weights at a mean of 1. A missing entry gets one that is typical of its row and its column,
/// for shrinkage to multiply.
Matrix entry_weights(const Matrix& given, const kernels::ScaledData& data);

struct DeviceInput {
  kernels::Problem problem;
  kernels::ScaledData data;
};

/// Puts missing entries as a device takes them. Under a loss that needs every entry, none is missing any
/// more: each holds its typical value, at the weight that shrinkage gives it.
DeviceInput device_input(kernels::Problem problem, kernels::ScaledData data);

}  // namespace snmf
