#include "host/jobs/study_input.hpp"

#include "host/solve/backends.hpp"
#include "host/solve/model_terms.hpp"
#include "host/solve/shrinkage.hpp"

namespace snmf {

StudyInput::StudyInput(const Json& config, const JobContext& context)
    : config_(config),
      source_(input_settings(config), context, {.dense = true, .memory = true, .allowed = {.missing = true}}),
      model_files_(load_model_files(config, source_, context)) {}

StudyGrid StudyInput::grid() const {
  DataSize size = source_.size();
  size.missing = dataset_.missing;
  return study_of(config_, GridInput{size, model_files_});
}

StudyGrid StudyInput::load(const Resources& resources, const Monitor& monitor) {
  dataset_ = source_.load(model_files_.weights);
  StudyGrid loaded = grid();
  const DataView x = dataset_.matrix.data();
  const kernels::ScaledData data = dataset_.scan && !dataset_.with_weightless
                                       ? scale_data(x, *dataset_.scan)
                                       : scale_data(x, thread_count(resources));
  loaded.study.data = data;
  for (Cell& cell : loaded.study.cells) {
    if (cell.missing == 0) break;
    // On the CPU, so that the choice is the same wherever the restarts run.
    Options options = cell.options;
    options.resources = resources;
    cell.options.shrinkage = choose_shrinkage(*cpus().front(), with_model(data, options), options, monitor);
  }
  return loaded;
}

}  // namespace snmf
