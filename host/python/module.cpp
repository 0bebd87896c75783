// snmf._core: arrays in and out. Settings come as a config in JSON.
#include <fmt/ranges.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <omp.h>
#include <pthread.h>

#include "host/core/blas.hpp"
#include "host/core/checks.hpp"
#include "host/core/scan.hpp"
#include "host/core/sparseness.hpp"
#include "host/core/spelling.hpp"
#include "host/engine/online.hpp"
#include "host/io/csv.hpp"
#include "host/io/labels.hpp"
#include "host/jobs/inputs.hpp"
#include "host/jobs/jobs.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/jobs/settings/schema.hpp"
#include "host/python/outcome.hpp"
#include "host/python/unlocked.hpp"
#include "host/solve/backends.hpp"
#include "host/solve/plan.hpp"
#include "host/solve/rate_cache.hpp"
#include "host/solve/starts.hpp"
#include "snmf/snmf.hpp"

namespace snmf::python {
namespace {

namespace nb = nanobind;

using AnyMatrix = nb::ndarray<nb::ro, nb::ndim<2>, nb::device::cpu>;
template <class T>
using Vector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using OutMatrix = nb::ndarray<nb::numpy, double, nb::ndim<2>, nb::f_contig>;
/// Labels, each split into its parts.
using Names = std::vector<std::vector<std::string>>;

std::vector<std::string> labels_of(const Names& names) {
  std::vector<std::string> labels(names.size());
  std::ranges::transform(names, labels.begin(), [](const auto& parts) {
    return label_of({parts.begin(), parts.end()});
  });
  return labels;
}

/// The places and the note of a LabelMatch.
using Places = std::pair<std::vector<Index>, std::string>;

Places match_model(const Names& wanted, const Names& present) {
  const LabelMatch match = match_model_labels(labels_of(wanted), labels_of(present));
  return {match.places, match.note};
}

LoadedMatrix data_rows_at(const LoadedMatrix& x, const std::vector<Index>& places) {
  return rows_at(x.data(), places);
}

MatrixView view_of(const AnyMatrix& array) {
  const auto as = [&]<class T>(T) {
    return MatrixView(static_cast<const T*>(array.data()),
                      {static_cast<Index>(array.shape(0)), static_cast<Index>(array.shape(1))},
                      array.stride(0), array.stride(1));
  };
  if (array.dtype() == nb::dtype<float>()) return as(float{});
  if (array.dtype() == nb::dtype<double>()) return as(double{});
  if (array.dtype() == nb::dtype<std::uint8_t>()) return as(std::uint8_t{});
  if (array.dtype() == nb::dtype<std::uint16_t>()) return as(std::uint16_t{});
  throw nb::type_error("the array must hold float32, float64, uint8 or uint16");
}

LoadedMatrix dense_data(const AnyMatrix& array) {
  return {view_of(array), std::make_shared<AnyMatrix>(array)};
}

LoadedMatrix sparse_data(Index rows, Index columns, const Vector<std::int32_t>& row,
                         const Vector<std::int32_t>& column, const Vector<double>& value) {
  check_shape({rows, columns});
  if (row.size() != value.size() || column.size() != value.size())
    throw InputError("the sparse matrix's arrays differ in length");
  std::vector<SparseMatrix::Entry> entries(value.size());
  for (std::size_t i = 0; i < entries.size(); ++i) entries[i] = {row(i), column(i), value(i)};
  return LoadedMatrix(SparseMatrix({rows, columns}, std::move(entries)));
}

/// From compressed columns or, with `is_by_rows`, from compressed rows. `values` is one column.
LoadedMatrix compressed_data(Index rows, Index columns, bool is_by_rows, const Vector<Index>& starts,
                             const Vector<std::int32_t>& places, const AnyMatrix& values) {
  const Shape shape{rows, columns};
  check_shape(shape);
  const MatrixView given = view_of(values);
  std::vector<double> numbers(given.rows());
  given.block(0, 0, {given.rows(), 1}).copy_to(numbers.data(), given.rows());
  LoadedMatrix x(SparseMatrix(is_by_rows ? shape.transposed() : shape,
                              {starts.data(), starts.data() + starts.size()},
                              {places.data(), places.data() + places.size()}, std::move(numbers)));
  if (is_by_rows) x.transpose();
  return x;
}

OutMatrix array_at(Matrix& matrix, nb::handle owner) {
  return {matrix.data(),
          {static_cast<std::size_t>(matrix.rows()), static_cast<std::size_t>(matrix.columns())},
          owner};
}

OutMatrix array_of(Matrix matrix) {
  auto* const held = new Matrix(std::move(matrix));
  return array_at(*held,
                  nb::capsule(held, [](void* pointer) noexcept { delete static_cast<Matrix*>(pointer); }));
}

using Arrays = std::map<std::string, Input>;

/// Replaces the path of each in-memory input by kArrayName.
Json without_paths(Json config, const std::vector<std::string>& keys) {
  for (const std::string& key : keys) config[key] = kArrayName;
  return config;
}

Json settled(const std::string& text, const std::vector<std::string>& array_keys) {
  return without_paths(settle_config(without_paths(Json::parse(text), array_keys)), array_keys);
}

std::vector<std::string> keys_of(const Arrays& arrays) {
  std::vector<std::string> keys;
  for (const auto& array : arrays) keys.push_back(array.first);
  return keys;
}

/// Users' labels may be any bytes.
nb::str as_text(std::string_view bytes) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
}

nb::list as_texts(const std::vector<std::string>& all) {
  nb::list texts;
  for (const std::string& bytes : all) texts.append(as_text(bytes));
  return texts;
}

/// If a Python exception stops the job, `on_stop` first gets the best factors so far, if there are any.
Outcome run_factorize(const std::string& config, const Arrays& arrays,
                      const std::optional<nb::callable>& progress,
                      const std::optional<nb::callable>& on_iteration, const nb::callable& on_stop) {
  std::optional<Outcome> so_far;
  try {
    return unlocked(
        progress,
        [&](JobContext context) {
          context.arrays = arrays;
          return factorize_in_memory(settled(config, keys_of(arrays)), context, so_far);
        },
        on_iteration);
  } catch (const nb::python_error&) {
    if (so_far) on_stop(std::move(*so_far));
    throw;
  }
}

/// Returns the new W and the two sums.
nb::tuple run_learn_batch(const std::string& config, const LoadedMatrix& x, const AnyMatrix& w,
                          const AnyMatrix& product, const AnyMatrix& gram, Index samples) {
  OnlineModel model{Matrix(view_of(w)), Matrix(view_of(product)), Matrix(view_of(gram)), samples};
  unlocked({}, [&](const JobContext&) {
    check_entries(model.w.view(), {.no_positive = true}, 1);
    return learn_batch(model, x.data(), factorize_options(settled(config, {"input"}))), true;
  });
  return nb::make_tuple(array_of(std::move(model.w)), array_of(std::move(model.product)),
                        array_of(std::move(model.gram)));
}

/// W and H transposed, with each component's two vectors at one norm. X has a positive entry.
nb::tuple run_nndsvd(const LoadedMatrix& x, Index rank) {
  kernels::Factors start = unlocked({}, [&](const JobContext&) {
    const int threads = thread_count({});
    reserve_blas_buffers(threads);
    const kernels::ScaledData data = scale_data(x.data(), threads);
    kernels::Factors factors = nndsvd(data, rank, threads);
    for (Matrix& factor : factors) scale(entries_of(factor), std::exp2(-data.exponent / 2.0));
    return factors;
  });
  return nb::make_tuple(array_of(std::move(start[kernels::kW])), array_of(std::move(start[kernels::kH])));
}

Outcome run_certify(const std::string& config, const AnyMatrix& w, const AnyMatrix& h,
                    const std::optional<nb::callable>& progress) {
  return unlocked(progress, [&](const JobContext& context) {
    return certify_in_memory(settled(config, {"w", "h"}), Matrix(view_of(w)), Matrix(view_of(h)),
                             context.monitor());
  });
}

/// `image` is the height, width and channels of a stack that has been flattened.
Input input_of(const LoadedMatrix& x, const std::optional<std::pair<Names, Names>>& labels,
               const std::optional<std::vector<Index>>& image, bool is_row_major, bool is_vector) {
  Input input;
  input.format = labels ? "table" : "array";
  input.shape = x.shape();
  input.entry_bytes = x.data().size().entry_bytes;
  input.nonzeros = x.data().size().nonzeros;
  input.read = [x](Storage) { return x; };
  input.is_vector = is_vector;
  if (labels) input.labels = {labels_of(labels->first), labels_of(labels->second)};
  if (image) input.images = {{image->at(0), image->at(1)}, image->at(2), is_row_major};
  return input;
}

/// The config is `file`, or else just the job's name, with `overrides` applied. Returns the job's warnings.
nb::list run(const std::optional<std::filesystem::path>& file, const std::string& job,
             const std::vector<std::string>& overrides, const Arrays& arrays,
             const std::filesystem::path& out, bool overwrite, const std::optional<nb::callable>& progress) {
  const JobResult result = unlocked(progress, [&](JobContext context) {
    Json config = without_paths(
        file ? load_config(*file, overrides) : settle_config(with_overrides({{"job", job}}, overrides)),
        keys_of(arrays));
    if (kind_of(config).writes != JobKind::kFolder)
      throw InputError(fmt::format("the job {} writes no result folder; use snmf.read or snmf.project",
                                   brief(config["job"])));
    // As in factorize, a stack of colour images stays in colour.
    const bool has_color =
        std::ranges::any_of(overrides, [](const std::string& each) { return each.starts_with("color="); });
    for (const auto& [key, array] : arrays) {
      if (array.images && array.images->channels == 3 && config.contains("color") && !has_color)
        config["color"] = "rgb";
    }
    context.out = out;
    context.overwrite = overwrite;
    context.arrays = arrays;
    return run_settled(config, context);
  });
  return as_texts(result.warnings);
}

/// Returns the matrix, dense or as CSC (values, rows, starts), and its shape, labels and reading as JSON.
nb::tuple read_file_input(const std::filesystem::path& path, const std::string& settings) {
  InputData input = unlocked({}, [&](const JobContext&) { return read_input(path, settings); });
  const DataView x = input.x;
  Json facts{{"shape", {x.shape().rows, x.shape().columns}},
             {"rows", input.row_labels},
             {"columns", input.column_labels},
             {"reading", Json::parse(input.reading)}};
  if (input.image_shape) facts["image_shape"] = {input.image_shape->rows, input.image_shape->columns};
  using Owner = std::shared_ptr<const void>;
  const nb::capsule owner(new Owner(std::move(input.owner)),
                          [](void* pointer) noexcept { delete static_cast<Owner*>(pointer); });
  const auto vector = [&]<class T>(const std::vector<T>& values) {
    return nb::ndarray<nb::numpy, const T>(values.data(), {values.size()}, owner);
  };
  if (const SparseMatrix* const sparse = x.sparse())
    return nb::make_tuple(
        nb::make_tuple(vector(sparse->values()), vector(sparse->rows()), vector(sparse->starts())),
        json_file_text(facts));
  const MatrixView& view = x.dense();
  const auto array = [&]<class T>(const T* data) {
    return nb::cast(nb::ndarray<nb::numpy, const T>(
        data, {static_cast<std::size_t>(view.rows()), static_cast<std::size_t>(view.columns())}, owner,
        {view.row_stride(), view.column_stride()}));
  };
  return nb::make_tuple(std::visit(array, view.data()), json_file_text(facts));
}

OutMatrix run_project(const std::string& config, const AnyMatrix& x) {
  return array_of(unlocked({}, [&](const JobContext&) {
    return project(view_of(x), project_options(settled(config, {"input"}))).vectors;
  }));
}

OutMatrix run_transform(const LoadedMatrix& x, const AnyMatrix& w, const std::string& config,
                        bool normalizes) {
  const TransformOptions options = transform_options(settled(config, {"model", "input"}));
  return array_of(unlocked({}, [&](const JobContext& context) {
    Dataset samples{x, ""};
    if (normalizes) normalize_as_lee_and_seung(samples, Storage::kInMemory);
    return transform(samples.matrix.data(), view_of(w), options, context.monitor()).h;
  }));
}

std::vector<double> column_sparseness(const AnyMatrix& array) {
  const MatrixView x = view_of(array);
  std::vector<double> values(x.columns());
  for (Index j = 0; j < x.columns(); ++j)
    values[j] = sparseness(Matrix(x.block(0, j, {x.rows(), 1})).values());
  return values;
}

nb::dict files_of(const Outcome& outcome, const std::string& wanted) {
  nb::dict files;
  for (const auto& [name, bytes] : unlocked({}, [&](const JobContext&) { return outcome.files(wanted); }))
    files[name.c_str()] = nb::bytes(bytes.data(), bytes.size());
  return files;
}

void save(const std::filesystem::path& folder, const std::map<std::string, nb::bytes>& files,
          bool overwrite) {
  FileBytes contents;
  for (const auto& [name, bytes] : files) contents[name].assign(bytes.c_str(), bytes.size());
  unlocked({}, [&](const JobContext&) { return save_files(folder, contents, overwrite), true; });
}

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro's own
NB_MODULE(_core, module) {
  using nb::literals::operator""_a;
  // A forked child would wait for ever on the parent's threads, so those are ended first.
  pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, RunningJob::forget_others);
  pthread_atfork(ForkGate::close, ForkGate::open_in_parent, ForkGate::open_in_child);
  // A forked child would also hang on a static that another thread was initialising, so initialise these now.
  cpus();
  measured_rates();
  rules_of("factorize");
  spell_settings_as(Spelling::kPython);
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(RunningJob::end_all));
  module.attr("version") = kVersion;
  const nb::exception<InputError> input_error(module, "InputError", PyExc_ValueError);
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const InputError& error) {
          PyErr_SetObject(static_cast<PyObject*>(type), as_text(error.what()).ptr());
        }
      },
      input_error.ptr());
  nb::class_<Input>(module, "Input")
      .def_static("of", input_of, "x"_a, "labels"_a.none(), "image"_a.none(), "is_row_major"_a,
                  "is_vector"_a);
  module.def("run", run, "file"_a.none(), "job"_a, "overrides"_a, "arrays"_a, "out"_a, "overwrite"_a,
             "progress"_a.none());
  module.def("read", read_file_input);
  module.def("verify", [](const std::filesystem::path& folder, const std::filesystem::path& input) {
    const Verification shown = unlocked({}, [&](const JobContext&) { return verify(folder, input); });
    return std::pair(shown.radius, shown.text);
  });
  module.def("names_in", [](const std::filesystem::path& folder) { return ResultFolder(folder).names(); });
  nb::class_<LoadedMatrix>(module, "Data")
      .def_static("dense", dense_data)
      .def_static("sparse", sparse_data)
      .def_static("compressed", compressed_data)
      .def("rows_at", data_rows_at);
  nb::class_<Outcome>(module, "Outcome")
      .def_prop_ro("w", [](Outcome& self) { return array_at(self.result.w, nb::handle()); })
      .def_prop_ro("h", [](Outcome& self) { return array_at(self.result.h, nb::handle()); })
      .def_prop_ro("warnings", [](const Outcome& self) { return as_texts(self.warnings); })
      .def("files", files_of);
  module.def("factorize", run_factorize, "config"_a, "arrays"_a, "progress"_a.none(), "on_iteration"_a.none(),
             "on_stop"_a);
  module.def("nndsvd", run_nndsvd);
  module.def("learn_batch", run_learn_batch);
  module.def("certify", run_certify, "config"_a, "w"_a, "h"_a, "progress"_a.none());
  module.def("project", run_project);
  module.def("transform", run_transform);
  module.def("column_sparseness", column_sparseness);
  module.def("save", save);
  module.def("match_model", match_model);
  module.def("without_comments", [](const nb::bytes& config) {
    return json_file_text(parse_json_object("config.json", {config.c_str(), config.size()}));
  });
  module.def("unguarded", [](const std::string& text) { return unguarded(text); });
}

}  // namespace snmf::python
