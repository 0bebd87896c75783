#include "host/cli/examples.hpp"

#include <map>
#include <stdexcept>

#include "host/jobs/jobs.hpp"

namespace snmf {

namespace fs = std::filesystem;

std::string examples_for(const std::string& command) {
  const std::multimap<std::string, std::string> examples{
      {"", "demo --out out/demo"},
      {"", "factorize --help"},
      {"run", "run configs/examples/faces.json --set input=faces --dry-run"},
      {"run", "run configs/studies/phase_map.json --set grid.rank=3,4 --set instances=5 --out out/map"},
      {"witness", "witness out/map --cell 0 --instance 0 --out out/evidence"},
      {"instance", "instance out/map --cell 8 --instance 0 --out out/instance"},
      {"verify", "verify out/evidence"},
      {"report", "report out/faces"},
      {"demo", "demo --out out/demo"},
      {"bench", "bench --threads 0 --seconds 0.02"}};
  std::string text;
  for (const JobKind& kind : job_kinds()) {
    if (kind.name != command) continue;
    for (const char* arguments : kind.examples) text += fmt::format("\n  snmf {} {}", command, arguments);
  }
  for (auto [next, end] = examples.equal_range(command); next != end; ++next)
    text += "\n  snmf " + next->second;
  return text.empty() ? "" : "For example:" + text;
}

fs::path shipped_configs() {
  // A build or a wheel has the configs beside the program. CMake installs them elsewhere.
  const fs::path programs = fs::read_symlink("/proc/self/exe").parent_path();
  for (const fs::path& folder : {programs / "configs", programs / SNMF_CONFIGS_FROM_PROGRAM}) {
    if (fs::exists(folder / "schema.json")) return fs::canonical(folder);
  }
  throw std::runtime_error("the configs are not installed beside this program");
}

fs::path find_config(const fs::path& path) {
  std::error_code unreadable;
  if (path.empty() || *path.begin() != "configs" || fs::exists(path, unreadable)) return path;
  const fs::path shipped = shipped_configs() / path.lexically_relative("configs");
  return fs::exists(shipped, unreadable) ? shipped : path;
}

}  // namespace snmf
