#include <fmt/format.h>

#include "host/core/blocks.hpp"
#include "host/core/memory.hpp"
#include "host/core/spelling.hpp"
#include "host/io/arrays/array.hpp"
#include "host/io/entry_list.hpp"
#include "host/jobs/inputs.hpp"
#include "host/jobs/jobs.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/report/reading.hpp"

namespace snmf {
namespace {

constexpr const char* kInspectSettings = R"json({
  "input": {},
  "json": {"description": "Print one JSON object", "type": "boolean", "default": false},
  "memory_limit": {}, "reading": {}
})json";

struct Tally {
  long double sum = 0;
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  Index nonzeros = 0;
  Index missing = 0;
  Index negative = 0;

  void add(double value) {
    if (std::isnan(value)) return static_cast<void>(++missing);
    merge({value, value, value, value != 0 ? 1 : 0, 0, value < 0 ? 1 : 0});
  }

  void merge(const Tally& other) {
    *this = {sum + other.sum,           std::min(least, other.least), std::max(most, other.most),
             nonzeros + other.nonzeros, missing + other.missing,      negative + other.negative};
  }
};

Tally tally_of(const DataView& x) {
  Tally whole;
  const auto add_block = [](Tally& tally, const Block& block) {
    for (Index i = 0; i < block.size(); ++i) tally.add(block.values[i]);
  };
  for (const Tally& strip : Blocks(x.stored()).fold_strips<Tally>(1, add_block)) whole.merge(strip);
  if (x.stored().shape().cells() < x.shape().cells()) whole.add(0);
  return whole;
}

std::vector<std::string> shown_all(std::vector<std::string> labels) {
  std::ranges::transform(labels, labels.begin(), shown);
  return labels;
}

void print_variables(const std::vector<Variable>& variables, bool as_json, const JobContext& context) {
  Json list = Json::array();
  for (const Variable& variable : variables) {
    list.push_back({{"name", variable.name}, {"holds", variable.description}});
    if (!as_json)
      context.print("{}: {}\n", Json(variable.name).dump(-1, ' ', false, Json::error_handler_t::replace),
                    variable.description);
  }
  if (as_json) context.print("{}", json_file_text({{"variables", list}}));
  context.say("note: there are several variables; choose one with {}\n", setting("variable", "NAME"));
}

void run_inspect(const Json& config, const JobContext& context) {
  const InputSettings settings = input_settings(config);
  const bool as_json = config["json"];
  Input input;
  try {
    input = context.open("input", settings.path, settings.read);
  } catch (const SeveralVariables& several) {
    return print_variables(several.variables, as_json, context);
  }
  if (const auto doubt = doubt_about_entry_list(input, settings.read))
    context.say("note: {} {}\n", settings.path.string(), *doubt);
  const Resources& resources = settings.resources;
  if (input.nonzeros > 0)
    host_budget(resources).require(
        Shape{input.nonzeros + input.shape.columns, 3}.cells() * sizeof(SparseMatrix::Entry), settings.path);
  const Tally tally = tally_of(input.load(storage_for(input, resources)).data());
  const auto sum = static_cast<double>(tally.sum);
  if (!as_json) {
    return context.print("{}\nsum {}, from {} to {}; non-zero: {}; negative: {}\n",
                         describe_input(input, tally.missing), sum, tally.least, tally.most, tally.nonzeros,
                         tally.negative);
  }
  Json facts{{"format", input.format},
             {"rows", input.shape.rows},
             {"columns", input.shape.columns},
             {"sum", sum},
             {"nonzeros", tally.nonzeros},
             {"missing", tally.missing},
             {"negative", tally.negative},
             {"least", tally.least},
             {"most", tally.most},
             {"sparse", input.nonzeros > 0},
             {"row_labels", shown_all(input.labels.rows)},
             {"column_labels", shown_all(input.labels.columns)},
             {"notes", input.reading.notes},
             {"left_out", input.reading.left_out}};
  if (input.images) facts.update(image_summary(*input.images));
  context.print("{}", json_file_text(facts));
}

}  // namespace

JobKind inspect_job() {
  return {.name = "inspect",
          .description = "Show what an input holds",
          .settings = kInspectSettings,
          .examples = {"genes.csv --json"},
          .run = run_inspect,
          .writes = JobKind::kNothing};
}

}  // namespace snmf
