#include "host/solve/device_choice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/core/duration.hpp"
#include "host/solve/rate_cache.hpp"

namespace snmf {
namespace {

/// A card must be expected to win by this much, since its time is the less certain.
constexpr double kLeastCardGain = 1.15;

/// `cards` is under 1 if processes share one.
double card_seconds(const Resources& resources, const Workload& workload, const Rates& rates, double cards) {
  return seconds_on_cards(workload, rates, cpu_rates(),
                          {thread_count(resources), cards, resources.processes});
}

/// Asking what cards there are takes part of their start-up. Until then, the likely ones are those that
/// `snmf bench` has met, or else the reference card.
std::vector<Rates> likely_cards() {
  std::vector<Rates> cards;
  for (const auto& [description, rates] : measured_rates().cards) cards.push_back(rates);
  if (cards.empty()) cards.push_back(shipped_card_rates(kReferencePeaks));
  return cards;
}

double seconds_from_cold(const Resources& resources, const Workload& workload, const Rates& card) {
  return start_seconds(workload, card) + card_seconds(resources, workload, card, 1);
}

bool might_repay_a_card(const Resources& resources, const Workload& workload) {
  // A job this much longer than the start-up loses little by asking, and there may be a better card.
  constexpr double kWorthAsking = 10;
  const double on_cpu = cpu_seconds(resources, workload);
  return std::ranges::any_of(likely_cards(), [&](const Rates& card) {
    return on_cpu > kWorthAsking * start_seconds(workload, card) ||
           on_cpu > kLeastCardGain * seconds_from_cold(resources, workload, card);
  });
}

/// The visible GPUs that fall to this process. Never empty.
std::vector<const kernels::GpuBackend*> own_gpus(const Resources& resources) {
  const kernels::Backends& all = gpus().backends;
  if (resources.gpu) return {&as_gpu(*all[*resources.gpu % all.size()])};
  std::vector<const kernels::GpuBackend*> own;
  for (std::size_t i = resources.process % all.size(); i < all.size(); i += resources.processes)
    own.push_back(&as_gpu(*all[i]));
  return own;
}

/// Cards of one model, and the job's time on as many of them as it should use.
struct CardGroup {
  std::vector<const kernels::GpuBackend*> members;
  Index used = 0;
  double seconds = HUGE_VAL;
};

/// Cards start one after another, so under Device::kAuto a short job takes fewer than there are.
void forecast(CardGroup& group, const Resources& resources, const Workload& workload) {
  const Rates rates = card_rates(*group.members.front());
  const auto sharing = static_cast<double>(processes_on_a_card(resources));
  double starting = 0;
  for (Index count = 1; count <= std::min(std::ssize(group.members), workload.most_gpus); ++count) {
    const kernels::GpuBackend& gpu = *group.members[count - 1];
    if (!gpu.is_started(false)) starting += rates.start_seconds;
    if (workload.needs_blas() && !gpu.is_started(true)) starting += rates.blas_start_seconds;
    const double seconds =
        starting + card_seconds(resources, workload, rates, static_cast<double>(count) / sharing);
    if (resources.device != Device::kCuda && seconds >= group.seconds) continue;
    group.used = count;
    group.seconds = seconds;
  }
}

/// The fastest first. Device::kCuda takes only the first card's model.
std::vector<CardGroup> card_groups(const Resources& resources, const Workload& workload) {
  std::vector<CardGroup> groups;
  for (const kernels::GpuBackend* gpu : own_gpus(resources)) {
    const auto alike = std::ranges::find(groups, gpu->description(), [](const CardGroup& group) {
      return group.members.front()->description();
    });
    (alike != groups.end() ? *alike : groups.emplace_back()).members.push_back(gpu);
  }
  if (resources.device == Device::kCuda) groups.resize(1);
  for (CardGroup& group : groups) forecast(group, resources, workload);
  std::ranges::stable_sort(groups, {}, &CardGroup::seconds);
  return groups;
}

bool beats_cpu(const CardGroup& group, const Resources& resources, const Workload& workload) {
  return resources.device == Device::kCuda ||
         kLeastCardGain * group.seconds < cpu_seconds(resources, workload);
}

/// Why the job should not run there. Empty if it may.
std::string objection_to(const kernels::Backend& gpu, const Workload& workload, const CheckFit& check_fit) {
  try {
    prove(gpu, workload.needs_blas() ? Path::kGeneral : Path::kFused);
  } catch (const std::runtime_error& error) {
    return fmt::format("the GPU ({}) failed its test: {}", gpu.description(), error.what());
  }
  try {
    if (check_fit) check_fit(gpu);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "";
}

}  // namespace

double cpu_seconds(const Resources& resources, const Workload& workload) {
  return seconds_on_cpu(workload, cpu_rates(), {thread_count(resources), 0, resources.processes});
}

double least_seconds(const Resources& resources, const Workload& workload) {
  double least = cpu_seconds(resources, workload);
  for (const Rates& card : likely_cards())
    least = std::min(least, seconds_from_cold(resources, workload, card));
  return least;
}

Choice choose_backend(const Resources& resources, const Workload& workload, const CheckFit& check_fit) {
  const Device wanted = resources.device;
  const kernels::Backend* const cpu = cpus().front().get();
  if (wanted == Device::kCpu) return {cpu, ""};
  const std::string on_cpu =
      fmt::format("predicted {} on the CPU", describe_duration(cpu_seconds(resources, workload)));
  await_gpu_start();
  if (wanted == Device::kAuto && !has_loaded_gpus() && !might_repay_a_card(resources, workload))
    return {cpu, on_cpu + ", too little work to repay starting a GPU"};
  if (gpus().backends.empty()) {
    if (wanted == Device::kAuto) return {cpu, "no GPU: " + gpus().why_none};
    throw InputError(
        fmt::format("device is cuda, but there is no usable GPU: {}. Use cpu or auto", gpus().why_none));
  }
  // Made first, so that what the cards' tests allocate is given back whichever device is chosen.
  Choice choice{cpu, ""};
  for (const CardGroup& group : card_groups(resources, workload)) {
    const std::string times = fmt::format("{}, and {} on the GPU", on_cpu, describe_duration(group.seconds));
    if (!beats_cpu(group, resources, workload)) {
      if (choice.reason.empty()) choice.reason = times;
      break;
    }
    std::vector<const kernels::Backend*> taken;
    for (const kernels::GpuBackend* gpu : group.members) {
      if (std::ssize(taken) == group.used) break;
      // The first GPU, when it was asked for, reports its own faults.
      const bool is_asked_for = wanted == Device::kCuda && taken.empty();
      const std::string objection = is_asked_for ? "" : objection_to(*gpu, workload, check_fit);
      if (objection.empty()) taken.push_back(gpu);
      if (choice.reason.empty()) choice.reason = objection;
    }
    if (!taken.empty())
      return {taken.front(), wanted == Device::kAuto ? times : "", {taken.begin() + 1, taken.end()}};
  }
  return choice;
}

bool may_take_gpu(const Resources& resources, const Workload& workload) {
  if (resources.device == Device::kCpu) return false;
  return (resources.device == Device::kCuda || has_loaded_gpus() ||
          might_repay_a_card(resources, workload)) &&
         has_gpu_driver();
}

void start_gpus_meanwhile(const Resources& resources, const Workload& workload) {
  if (!may_take_gpu(resources, workload)) return;
  begin_gpu_start([resources, workload] {
    if (gpus().backends.empty()) return;
    const CardGroup group = card_groups(resources, workload).front();
    if (!beats_cpu(group, resources, workload)) return;
    for (Index i = 0; i < group.used; ++i) group.members[i]->start(workload.needs_blas());
  });
}

CardForecast forecast_on_cards(const Resources& resources, const Workload& workload) {
  if (gpus().backends.empty())
    return {kReferenceCard, seconds_from_cold(resources, workload, shipped_card_rates(kReferencePeaks)), 1,
            false};
  const CardGroup group = card_groups(resources, workload).front();
  return {group.members.front()->description(), group.seconds, group.used};
}

}  // namespace snmf
