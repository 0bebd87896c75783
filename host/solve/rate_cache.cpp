#include "host/solve/rate_cache.hpp"

#include <cstdlib>
#include <fstream>

#include "host/core/files.hpp"
#include "host/core/hash.hpp"
#include "host/solve/backends.hpp"
#include "snmf/version.hpp"

namespace snmf {
namespace {

/// Calls f(name, constant).
template <class F>
void for_each_rate(Rates& rates, F f) {
  f("start_seconds", rates.start_seconds);
  f("blas_start_seconds", rates.blas_start_seconds);
  f("launch_seconds", rates.launch_seconds);
  f("loaded_entries", rates.loaded_entries);
  f("read_bytes", rates.read_bytes);
  f("product_operations", rates.product_operations);
  f("sweep_operations", rates.sweep_operations);
  f("float64_share", rates.float64_share);
  f("thread_gain", rates.thread_gain);
  const std::array<std::string, std::tuple_size_v<decltype(rates.fused)>> forms{"lane", "thread", "registers",
                                                                                "warp", "block"};
  for (std::size_t form = 0; form < forms.size(); ++form) {
    f(forms[form] + "_operations", rates.fused[form].operations);
    f("lone_" + forms[form] + "_operations", rates.fused[form].lone_operations);
  }
}

Json rates_object(Rates rates) {
  Json object = Json::object();
  for_each_rate(rates, [&](const std::string& name, double value) {
    if (value > 0) object[name] = value;
  });
  return object;
}

/// Throws unless the object has a positive number for each constant that `shipped` has.
Rates rates_like(Rates shipped, const Json& object) {
  for_each_rate(shipped, [&](const std::string& name, double& value) {
    if (value == 0) return;
    value = object.at(name);
    if (!(value > 0)) throw std::range_error(name);
  });
  return shipped;
}

/// The first line that starts so, or nothing.
std::string line_in(const char* path, std::string_view start) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(start)) return line;
  }
  return "";
}

std::string processor_name() {
  const std::string line = line_in("/proc/cpuinfo", "model name");
  const std::size_t colon = line.find(": ");
  return (colon == std::string::npos ? "" : line.substr(colon + 2) + ", ") + cpus().front()->description();
}

/// The driver's version is read from the kernel, since asking CUDA would start it.
Json machine_key() {
  return {{"version", kVersion},
          {"processor", processor_name()},
          {"driver", line_in("/sys/module/nvidia/version", "")}};
}

}  // namespace

std::filesystem::path rates_path() {
  if (const char* const named = std::getenv("SNMF_RATES")) return named;
  const auto folder_in = [](const char* variable) {
    const char* const value = std::getenv(variable);
    return std::filesystem::path(value != nullptr ? value : "");
  };
  std::filesystem::path cache = folder_in("XDG_CACHE_HOME");
  if (!cache.is_absolute()) cache = folder_in("HOME") / ".cache";
  if (!cache.is_absolute()) return {};
  // A cluster's different nodes share one home.
  constexpr std::size_t kDigits = 8;
  return cache / "snmf" / ("rates-" + hash_of_bytes(processor_name()).substr(0, kDigits) + ".json");
}

MeasuredRates read_rates(const std::filesystem::path& path) {
  if (std::error_code absent; !std::filesystem::exists(path, absent)) return {};
  try {
    const Json file = read_json_object(path);
    if (file.at("machine") != machine_key()) return {};
    MeasuredRates rates{rates_like(shipped_cpu_rates(), file.at("cpu")), {}};
    for (const auto& card : file.at("cards").items())
      rates.cards[card.key()] = rates_like(shipped_card_rates(kReferencePeaks), card.value());
    return rates;
  } catch (const std::exception&) {
    return {};
  }
}

Json rates_json(const MeasuredRates& rates) {
  Json cards = Json::object();
  for (const auto& [description, own] : rates.cards) cards[description] = rates_object(own);
  return {{"machine", machine_key()},
          {"cpu", rates_object(rates.cpu.value_or(shipped_cpu_rates()))},
          {"cards", cards}};
}

void write_rates(const std::filesystem::path& path, const MeasuredRates& rates) {
  std::filesystem::create_directories(std::filesystem::absolute(path).parent_path());
  StagedFile(path, json_file_text(rates_json(rates))).publish();
}

const MeasuredRates& measured_rates() {
  static const MeasuredRates rates = read_rates(rates_path());
  return rates;
}

Rates cpu_rates() { return measured_rates().cpu.value_or(shipped_cpu_rates()); }

Rates card_rates(const kernels::GpuBackend& gpu) {
  const auto found = measured_rates().cards.find(gpu.description());
  return found != measured_rates().cards.end() ? found->second : shipped_card_rates(gpu.peaks());
}

}  // namespace snmf
