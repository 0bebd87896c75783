// Validation of options and shapes. Each check throws InputError.
#pragma once

#include <string_view>

#include "snmf/errors.hpp"
#include "snmf/factorize.hpp"

namespace snmf {

/// A checkpoint is damaged, or is another job's. A caller can catch this to name the file that held it.
class BadCheckpoint : public InputError {
 public:
  using InputError::InputError;
};

/// The most rows or columns: what BLAS can index.
inline constexpr Index kMostLength = 2'147'483'647;
inline constexpr Index kMostRank = 100'000;
inline constexpr Index kMostRestarts = 1'000'000'000;
inline constexpr Index kMostPolish = 1000;
inline constexpr Index kMostBootstrapDraws = 100'000;
inline constexpr int kMostThreads = 1024;

void check_shape(Shape shape);
void check_resources(const Resources& resources);
void check_sparseness(std::string_view name, double value, Index length, std::string_view vectors);
void check_options(Shape shape, const Options& options);
void check_loss(Loss loss, std::optional<double> beta, std::optional<double> huber_delta);
/// For a job that keeps negative entries.
void check_takes_negatives(Loss loss, std::optional<double> beta);
/// `factor` is "w" or "h".
void check_penalty(std::string_view factor, Penalty penalty);

}  // namespace snmf
