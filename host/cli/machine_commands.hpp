// The commands that check and time this machine. They print as they go.
#pragma once

namespace snmf {

struct BenchSettings {
  int threads = 1;
  double seconds = 0.3;
  bool as_json = false;
};
void run_bench(const BenchSettings& settings);

void run_devices();

}  // namespace snmf
