// snmf_timed_call CONFIG OUT: prints the seconds that a job takes from C++, once its input is in memory.
// A job with no function of its own runs from its file, into the folder OUT.
#include <fmt/format.h>

#include "host/core/json.hpp"
#include "host/core/stopwatch.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "snmf/snmf.hpp"

namespace {

using namespace snmf;

double seconds_of(const Json& config, const char* out) {
  const auto read = [&](const char* key) { return read_input(config[key].get<std::string>()); };
  const auto timed = [](auto call) {
    const Stopwatch watch;
    call();
    return watch.seconds();
  };
  if (config["job"] == "transform") {
    const InputData x = read("input");
    const InputData w = read("model");
    return timed([&] { transform(x.x, w.x.dense(), transform_options(config)); });
  }
  if (config["job"] != "factorize") return timed([&] { run_job(config.dump(), {.out = out}); });
  const InputData x = read("input");
  Options options = factorize_options(config);
  if (config["weights"].is_string()) options.weights = Matrix(read("weights").x.dense());
  return timed([&] { factorize(x.x, options); });
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 3) throw InputError("use snmf_timed_call CONFIG OUT");
  Json config = load_config(arguments[1], {});
  // As in a program that sets nothing but the model.
  if (config.contains("solver")) config["solver"] = "auto";
  fmt::print("{}\n", seconds_of(config, arguments[2]));
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
