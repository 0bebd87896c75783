#include <fmt/format.h>

#include "host/core/files.hpp"
#include "host/core/spelling.hpp"
#include "host/io/arrays/npy.hpp"
#include "host/io/folder.hpp"
#include "host/jobs/inputs.hpp"
#include "host/jobs/jobs.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

constexpr const char* kProjectSettings = R"json({
  "input": {},
  "along": {"description": "Whether each row or each column is a vector", "type": "string",
      "enum": ["rows", "columns"]},
  "sparseness": {"description": "The sparseness of every result; each vector keeps its 2-norm",
      "type": ["number", "null"], "minimum": 0, "maximum": 1, "default": null},
  "l1": {"description": "The 1-norm of every result, with l2 in place of sparseness",
      "type": ["number", "null"], "default": null},
  "l2": {"description": "The 2-norm of every result", "type": ["number", "null"], "default": null},
  "precision": {"default": "float64"}, "device": {}, "threads": {}, "memory_limit": {},
  "reading": {"except": ["negative"]}
})json";

namespace fs = std::filesystem;

void run_project(const Json& config, const JobContext& context) {
  ProjectOptions options = project_options(config);
  const fs::path path = path_in(config, "input");
  const Input input = as_dense(context.open("input", path, read_options(config)));
  if (input.is_vector) options.along = Along::kColumns;
  check_projection(input.shape, input.entry_bytes, options);
  const Index count = options.along == Along::kRows ? input.shape.rows : input.shape.columns;
  if (context.dry_run) return context.print("job: project {} vectors; nothing was run\n", count);

  const fs::path& out = context.out;
  std::error_code error;
  if (lowercase_extension(out) != ".npy" || fs::is_directory(out, error))
    refuse_file(out, "must name a .npy file");
  if (fs::equivalent(path, out, error))
    refuse_file(out, "is the input, which would be lost; use another " + setting("out"));
  if (files_written_in(fs::absolute(out).parent_path()).contains(out.filename()))
    refuse_file(out, "is part of another job's result; use another " + setting("out"));
  Projected result;
  const LoadedMatrix data = input.load();
  try {
    result = project(data.view(), options);
  } catch (const InputError& fault) {
    throw InputError(fmt::format("{}: {}", path.string(), fault.what()));
  }
  fs::create_directories(fs::absolute(out).parent_path(), error);
  if (error) refuse_file(out, "cannot be written: " + error.message());
  StagedFile(out, npy_bytes(result.vectors, input.is_vector)).publish();

  context.say("input: {}\ndevice: {} ({})\n", describe_input(input, 0),
              options.resources.device == Device::kCuda ? "cuda" : "cpu", result.device_description);
  if (result.ties > 0) {
    context.say("note: a tie leaves several nearest points; the one on the lowest indices was taken\n");
  }
  context.print("projected {} vectors ({} with a tie) into {}\n", count, result.ties, out.string());
}

}  // namespace

JobKind project_job() {
  return {.name = "project",
          .description = "Move each row or column to the nearest non-negative vector of a given sparseness",
          .settings = kProjectSettings,
          .examples = {"W.npy --sparseness 0.5 --along columns --out sparser.npy"},
          .run = run_project,
          .writes = JobKind::kFile};
}

}  // namespace snmf
