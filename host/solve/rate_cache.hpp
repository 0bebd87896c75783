// The file in which `snmf bench` keeps this machine's rates.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "host/core/json.hpp"
#include "host/solve/rates.hpp"

namespace snmf {

struct MeasuredRates {
  std::optional<Rates> cpu;
  /// By the card's description.
  std::map<std::string, Rates> cards;
};

/// The file that SNMF_RATES names, or else one for this processor in the user's cache. Empty for none.
std::filesystem::path rates_path();

/// Empty if the file is missing or damaged, or is of another processor, driver or version.
MeasuredRates read_rates(const std::filesystem::path& path);
/// With the processor, the driver and the version.
Json rates_json(const MeasuredRates& rates);
void write_rates(const std::filesystem::path& path, const MeasuredRates& rates);

/// From rates_path(), read once.
const MeasuredRates& measured_rates();
// These two give the measured rates if there are any, and else the shipped ones.
Rates cpu_rates();
Rates card_rates(const kernels::GpuBackend& gpu);

}  // namespace snmf
