// Backend::polish, written once for every back end.
//
// Besides the memory operations of solvers/wave.hpp, `Device` offers
//   kTeamAlignment       for TeamLayout
//   kPolishBytes         the scratch memory that one batch may take
//   polish(jobs)         runs team_tasks.hpp's polish for each job
#pragma once

#include "kernels/fused/matrices.hpp"
#include "kernels/fused/team_tasks.hpp"

namespace snmf::kernels {

template <class Device>
TeamLayout polish_layout(const Problem& problem) {
  return {layout_of(problem), Solver::kCoordinate, Device::kTeamAlignment};
}

template <class Device>
Index scratch_entries_for(const PolishRequest& request) {
  return polish_scratch_entries(polish_layout<Device>(*request.problem).factor_entries());
}

/// One upload, one launch and one wait for all of these.
template <class Device>
void polish_batch(const Device& device, std::span<const PolishRequest> requests, Index scratch_entries,
                  std::vector<PolishedFactors>& results) {
  // Every request's factors, and after those each one's targets and X.
  std::vector<double> numbers;
  const auto append = [&](const std::vector<double>& values) {
    numbers.insert(numbers.end(), values.begin(), values.end());
  };
  for (const PolishRequest& request : requests) append(packed<double>(request.start));
  const Index factor_entries = std::ssize(numbers);
  for (const PolishRequest& request : requests) {
    for (const std::vector<double>& targets : request.problem->unit_l1) append(targets);
    append(Matrix(request.data->x.dense(), request.data->exponent).values());
  }
  const auto on_device = device.template allocate<double>(std::ssize(numbers));
  const auto scratch = device.template allocate<double>(scratch_entries);
  const auto outcomes = device.template allocate<PolishOutcome>(std::ssize(requests));
  device.upload(on_device.get(), numbers.data(), std::ssize(numbers));

  std::vector<PolishJob<double>> jobs;
  double* factors = on_device.get();
  double* inputs = factors + factor_entries;
  double* room = scratch.get();
  const auto take = [](double*& from, Index count) {
    return count == 0 ? nullptr : std::exchange(from, from + count);
  };
  for (const PolishRequest& request : requests) {
    const Problem& problem = *request.problem;
    const TeamLayout layout = polish_layout<Device>(problem);
    jobs.push_back({layout, request.limits, take(inputs, std::ssize(problem.unit_l1[kW])),
                    take(inputs, std::ssize(problem.unit_l1[kH])), problem.seed, problem.instance,
                    take(inputs, layout.sizes.cells()), take(factors, layout.sizes.entries()),
                    take(room, scratch_entries_for<Device>(request)), outcomes.get() + jobs.size()});
  }
  device.polish(std::span<const PolishJob<double>>(jobs));

  std::vector<PolishOutcome> ended(requests.size());
  device.download_later(numbers.data(), on_device.get(), factor_entries);
  device.download(ended.data(), outcomes.get(), std::ssize(ended));
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const Problem& problem = *requests[i].problem;
    results.push_back(
        {unpacked(numbers.data() + (jobs[i].factors - on_device.get()), problem.shape, problem.rank),
         ended[i]});
  }
}

template <class Device>
std::vector<PolishedFactors> polish_on(const Device& device, std::span<const PolishRequest> requests) {
  std::vector<PolishedFactors> results;
  while (!requests.empty()) {
    std::size_t count = 0;
    Index entries = 0;
    do {
      entries += scratch_entries_for<Device>(requests[count++]);
    } while (count < requests.size() && entries * sizeof(double) < Device::kPolishBytes);
    polish_batch(device, requests.first(count), entries, results);
    requests = requests.subspan(count);
  }
  return results;
}

}  // namespace snmf::kernels
