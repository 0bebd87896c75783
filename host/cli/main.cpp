// Turns the command line into a job, and an exception into an exit status.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "host/cli/console.hpp"
#include "host/cli/examples.hpp"
#include "host/cli/machine_commands.hpp"
#include "host/core/checks.hpp"
#include "host/core/input_watch.hpp"
#include "host/core/spelling.hpp"
#include "host/jobs/folders.hpp"
#include "host/jobs/jobs.hpp"
#include "host/jobs/settings/hints.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/jobs/settings/schema.hpp"
#include "snmf/errors.hpp"
#include "snmf/verify.hpp"
#include "snmf/version.hpp"

namespace snmf {
namespace {

constexpr int kFailure = 1;
constexpr int kBadInput = 2;
constexpr int kInterrupted = 130;

struct Arguments {
  /// The config that a job's flags amount to.
  Json config = Json::object();
  std::string config_path;
  std::vector<std::string> overrides;
  /// For `witness` and `instance`.
  std::string study;
  Index cell = 0;
  Index instance = 0;
  /// For `verify`.
  std::string input;
  std::string out;
  JobOptions destination;
  BenchSettings bench;
};

std::string help_for(const Json& rule) {
  const Json fallback = rule.value("default", Json());
  if (fallback.is_null() || fallback.is_boolean()) return rule["description"];
  return fmt::format("{} (default: {})", rule["description"].get<std::string>(),
                     fallback.is_string() ? fallback.get<std::string>() : fallback.dump());
}

std::string placeholder_for(const Json& rule) {
  if (const Json choices = rule.value("enum", rule.value("examples", Json())); !choices.is_null())
    return fmt::format("{}", fmt::join(choices.get<std::vector<std::string>>(), "|"));
  if (rule.contains("format")) return "PATH";
  if (rule.contains("is_list")) return "LIST";
  if (allows_type(rule, "string")) return "TEXT";
  return allows_type(rule, "integer") ? "N" : "NUMBER";
}

void add_destination(CLI::App& command, Arguments& arguments, bool is_folder) {
  command.add_option("--out", arguments.out, is_folder ? "The result folder" : "The .npy file to write")
      ->type_name("PATH");
  if (is_folder)
    command.add_flag("--overwrite", arguments.destination.overwrite, "Replace an earlier result there");
  command.add_flag("--dry-run", arguments.destination.dry_run,
                   "Check the job and show its plan, but run nothing");
}

void add_job(CLI::App& app, const JobKind& kind, Arguments& arguments) {
  const Json& rules = rules_of(kind.name);
  CLI::App& command = *app.add_subcommand(kind.name, kind.description);
  for (const auto& setting : rules.items()) {
    const std::string& key = setting.key();
    const Json& rule = setting.value();
    if (!rule.contains("description")) continue;
    std::string flag = key == "input" || key == "model" ? key : "--" + key;
    std::ranges::replace(flag, '_', '-');
    Json& config = arguments.config;
    if (allows_type(rule, "boolean")) {
      command.add_flag_callback(
          flag, [&config, key] { config[key] = true; }, help_for(rule));
    } else {
      const auto store = [&config, key, rule](const std::string& text) {
        config[key] = value_from_text(rule, text);
      };
      command.add_option_function<std::string>(flag, store, help_for(rule))->type_name(placeholder_for(rule));
    }
  }
  if (kind.writes != JobKind::kNothing) add_destination(command, arguments, kind.writes == JobKind::kFolder);
}

void add_commands(CLI::App& app, Arguments& arguments) {
  for (const JobKind& kind : job_kinds()) {
    if (!kind.examples.empty()) add_job(app, kind, arguments);
  }
  app.add_subcommand("report", "Draw a result folder's report.html again")
      ->add_option("folder", arguments.out, "The result folder")
      ->type_name("PATH")
      ->required();
  CLI::App& verify = *app.add_subcommand("verify", "Check the certificate or the witness in a result folder");
  verify.add_option("folder", arguments.out, "The result folder")->type_name("PATH")->required();
  verify.add_option("--input", arguments.input, "The job's input, if it has moved and a witness needs it")
      ->type_name("PATH");
  CLI::App& run = *app.add_subcommand("run", "Run the job in a JSON config, such as a uniqueness study");
  run.add_option("config", arguments.config_path, "The config file")->type_name("PATH")->required();
  run.add_option("--set", arguments.overrides, "Change a setting; may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  const Json& rules = rules_of("factorize");
  for (const std::string key : {"threads", "device"}) {
    const Json& rule = rules[key];
    const auto set = [&arguments, key](const std::string& text) {
      arguments.overrides.push_back(fmt::format("{}={}", key, text));
    };
    run.add_option_function<std::string>("--" + key, set, rule["description"].get<std::string>())
        ->type_name(placeholder_for(rule));
  }
  add_destination(run, arguments, true);
  for (const auto& [name, description] :
       {std::pair("witness", "Copy the two solutions behind a not_unique out of a study"),
        std::pair("instance",
                  "Take any instance out of a study, with its evidence and a config that replays it")}) {
    CLI::App& command = *app.add_subcommand(name, description);
    command.add_option("study", arguments.study, "The study's result folder")->type_name("PATH")->required();
    command.add_option("--cell", arguments.cell, "As in instances.csv")->type_name("N")->required();
    command.add_option("--instance", arguments.instance, "As in instances.csv")->type_name("N")->required();
    command.add_option("--out", arguments.out, "The folder to write")->type_name("PATH")->required();
    command.add_flag("--overwrite", arguments.destination.overwrite, "Replace an earlier result there");
  }
  app.add_subcommand("devices", "List the CPU's instruction sets and the GPUs, and check each");
  app.add_subcommand("demo", "Draw cartoon faces, and factorize them into their known parts")
      ->add_option("--out", arguments.out, "The folder to write")
      ->type_name("PATH")
      ->required();
  app.add_subcommand("configs", "Print the folder of the configs that come with snmf");
  app.add_subcommand("schema", "Print the JSON Schema of a config, for an editor");
  CLI::App& bench = *app.get_subcommand("bench");
  CLI::Option* const input = bench.get_option("input");
  bench
      .add_option("--seconds", arguments.bench.seconds,
                  "Without an input: about how long each timing lasts (default: 0.3)")
      ->check(CLI::Range(0.0, 60.0).description(""))
      ->excludes(input)
      ->type_name("NUMBER");
  bench.add_flag("--json", arguments.bench.as_json, "Without an input: print one JSON object")
      ->excludes(input);
  for (CLI::App* command : app.get_subcommands({})) command->footer(examples_for(command->get_name()));
  app.footer(examples_for(""));
}

void refuse_unknown_words(CLI::App& app) {
  const std::vector<std::string> extras = app.remaining(/*recurse=*/true);
  if (extras.empty()) return;
  std::vector<std::string> choices;
  if (app.get_subcommands().empty()) {
    for (const CLI::App* command : app.get_subcommands({})) choices.push_back(command->get_name());
    throw InputError(
        fmt::format("unknown command {}; {}", extras[0], hint(extras[0], choices, "", "see snmf --help")));
  }
  const auto flag =
      std::ranges::find_if(extras, [](const std::string& word) { return word.starts_with('-'); });
  if (flag == extras.end()) throw InputError(fmt::format("unexpected argument {}", extras[0]));
  for (const CLI::Option* option : app.get_subcommands().front()->get_options()) {
    for (const std::string& name : option->get_lnames()) choices.push_back("--" + name);
  }
  const std::string name = flag->substr(0, flag->find('='));
  if (app.got_subcommand("run")) {
    std::string key = name.substr(std::min(name.size(), name.find_first_not_of('-')));
    std::ranges::replace(key, '-', '_');
    throw InputError(fmt::format("unknown flag {}; {} A config's setting is changed by --set {}=VALUE", name,
                                 hint(name, choices, "", "see --help."), key));
  }
  throw InputError(fmt::format("unknown flag {}; {}", name, hint(name, choices, "", "see --help")));
}

/// Returns what to print.
std::string run_with_console(const std::string& command, Arguments& arguments) {
  Console console;
  JobContext context = console.context_for(arguments.destination);
  if (command == "demo") {
    if (!run_demo(context))
      throw std::runtime_error("the demo did not recover every part\n" + context.text());
    return context.text();
  }
  if (command == "witness" || command == "instance") {
    (command == "witness" ? run_witness : run_instance)(arguments.study, arguments.cell, arguments.instance,
                                                        context);
    return context.text();
  }
  arguments.config["job"] = command;
  const Json config = command == "run" ? load_config(find_config(arguments.config_path), arguments.overrides)
                                       : settle_config(arguments.config);
  const std::unique_ptr<Network> network =
      command == "run" || command == "factorize" ? join_network() : nullptr;
  context.network = network.get();
  return run_settled(config, context).text;
}

/// Of the job's settings, timing the machine takes only the threads, and by default one.
BenchSettings machine_bench(const Arguments& arguments) {
  const JobOptions& destination = arguments.destination;
  if (arguments.config.size() > arguments.config.count("threads") || !destination.out.empty() ||
      destination.overwrite || destination.dry_run)
    throw InputError("those flags are for timing the solvers on your own matrix; give its path");
  const Json threads = arguments.config.value("threads", Json(1));
  if (!threads.is_number_integer() || threads < 0 || threads > kMostThreads)
    throw InputError(fmt::format("threads is {}; use 0 to {}", brief(threads), kMostThreads));
  return {threads, arguments.bench.seconds, arguments.bench.as_json};
}

void dispatch(const std::string& command, Arguments& arguments) {
  spell_settings_as(command == "run" ? Spelling::kSetFlag : Spelling::kFlags);
  arguments.destination.out = arguments.out;
  if (command == "devices") return run_devices();
  if (command == "bench" && !arguments.config.contains("input")) return run_bench(machine_bench(arguments));
  if (command == "verify")
    return fmt::print("{}", InputWatch::during([&] { return verify(arguments.out, arguments.input).text; }));
  if (command == "configs") return fmt::print("{}\n", shipped_configs().string());
  if (command == "schema") return fmt::print("{}", json_file_text(whole_schema()));
  if (command != "report")
    return fmt::print("{}", InputWatch::during([&] { return run_with_console(command, arguments); }));
  redraw_report(arguments.destination.out);
  fmt::print("{}\n", (arguments.destination.out / "report.html").string());
}

int run(int argc, char** argv) {
  Arguments arguments;
  CLI::App app("Sparse non-negative matrix factorization, in batches, on CPUs and GPUs", "snmf");
  app.set_version_flag("--version", std::string("snmf ") + kVersion);
  app.allow_extras()->require_subcommand(0, 1);
  add_commands(app, arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    throw InputError(error.what());
  }
  refuse_unknown_words(app);
  if (app.get_subcommands().empty()) throw InputError("name a command\n\n" + app.help());
  dispatch(app.get_subcommands().front()->get_name(), arguments);
  return 0;
}

int report(const std::string& message, int status) {
  std::fprintf(stderr, "snmf: %s\n", message.c_str());
  return status;
}

int status_of_run(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const InputError& error) {
    return report(error.what(), kBadInput);
  } catch (const Interrupted&) {
    return report("interrupted; the same command goes on from where it stopped", kInterrupted);
  } catch (const std::bad_alloc&) {
    return report("too big for memory: an allocation failed; try " + setting("memory_limit"), kBadInput);
  } catch (const std::exception& error) {
    return report(error.what(), kFailure);
  }
}

}  // namespace
}  // namespace snmf

int main(int argc, char** argv) {
  // A file-size limit then gives a write error, and the partial file is removed.
  std::signal(SIGXFSZ, SIG_IGN);
  // Without TZ, the C library checks /etc/localtime again for each member of a zip archive.
  setenv("TZ", ":/etc/localtime", 0);
  // Held to the end, so that no job waits for a GPU that it no longer needs.
  const snmf::GpuUse use;
  const int status = snmf::status_of_run(argc, argv);
  if (!snmf::is_gpu_starting()) std::exit(status);
  // The exit handlers would take CUDA apart under the thread that is starting it.
  std::fflush(nullptr);
  std::quick_exit(status);
}
