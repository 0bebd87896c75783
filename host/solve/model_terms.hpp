// Puts a job's model into solver units: the loss's parameter, the weights, the penalties and fixed columns.
#pragma once

#include "kernels/backend.hpp"

namespace snmf {

/// Throws InputError if the loss cannot take this data.
kernels::ScaledData with_model(kernels::ScaledData data, const Options& options);

/// ModelTerms::penalties for data of this exponent, under least squares with no fixed columns.
std::array<Penalty, 2> least_squares_penalties(const Options& options, int exponent);

/// Sets the terms that are sums over X: ModelTerms::data_powers and `steady`.
void add_up_terms(kernels::ScaledData& data, Loss loss, bool has_negatives);

/// FitScale::parameter, in the data's own units. Throws InputError if the loss cannot take this data.
double loss_parameter(const DataView& x, Loss loss, std::optional<double> beta,
                      std::optional<double> huber_delta);

inline constexpr double kMostPenalty = 1e100;

/// The same penalty for a factor that is scaled by 2^factor_exponent, beside a loss scaled by
/// 2^loss_exponent. It is at most kMostPenalty, which leaves nothing of its factor.
Penalty rescaled(Penalty penalty, int factor_exponent, double loss_exponent);

/// value * 2^exponent, without overflow on the way.
double times_power_of_two(double value, double exponent);

}  // namespace snmf
