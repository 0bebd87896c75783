#include "host/io/arrays/formats.hpp"

#include <fmt/format.h>
#include <matio.h>

#include <cstring>
#include <map>
#include <span>
#include <sstream>

#include "host/core/files.hpp"
#include "host/core/json.hpp"
#include "host/core/memory.hpp"
#include "host/io/arrays/matlab.hpp"
#include "host/io/limits.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

using MatVariable = std::shared_ptr<matvar_t>;

/// matio reports much damage only to its log.
thread_local bool has_complained = false;

/// The variable's NumPy type code, or empty if it is not numeric.
std::string code_of(const matvar_t& variable) {
  const std::map<matio_classes, std::string> codes{
      {MAT_C_DOUBLE, "f8"}, {MAT_C_SINGLE, "f4"}, {MAT_C_INT8, "i1"},  {MAT_C_UINT8, "u1"},
      {MAT_C_INT16, "i2"},  {MAT_C_UINT16, "u2"}, {MAT_C_INT32, "i4"}, {MAT_C_UINT32, "u4"},
      {MAT_C_INT64, "i8"},  {MAT_C_UINT64, "u8"}};
  return codes.contains(variable.class_type) ? codes.at(variable.class_type) : "";
}

std::vector<Index> dimensions_of(const matvar_t& variable) {
  return {variable.dims, variable.dims + (variable.dims != nullptr ? variable.rank : 0)};
}

ByteReader reader_of(const std::shared_ptr<void>& bytes) {
  return [bytes, next = static_cast<const char*>(bytes.get())](char* out, std::size_t count) mutable {
    std::memcpy(out, std::exchange(next, next + count), count);
  };
}

/// Calls f(name, field) for each field of a 1 x 1 struct. Does nothing for other variables.
template <class F>
void for_each_field(matvar_t& variable, F f) {
  if (variable.class_type != MAT_C_STRUCT || dimensions_of(variable) != std::vector<Index>{1, 1} ||
      variable.data == nullptr)
    return;
  char* const* const names = Mat_VarGetStructFieldnames(&variable);
  for (unsigned i = 0; names != nullptr && i < Mat_VarGetNumberOfFields(&variable); ++i) {
    if (matvar_t* const field = Mat_VarGetStructFieldByIndex(&variable, i, 0);
        field != nullptr && names[i] != nullptr)
      f(names[i], *field);
  }
}

/// Text, or one number: nothing that could be the data.
bool is_incidental(const matvar_t& variable) {
  const std::vector<Index> sizes = dimensions_of(variable);
  if (variable.class_type == MAT_C_CHAR || variable.class_type == MAT_C_EMPTY) return true;
  if (!code_of(variable).empty())
    return std::ranges::count(sizes, 0) > 0 || std::ranges::count(sizes, 1) == std::ssize(sizes);
  if (variable.class_type != MAT_C_CELL || variable.data == nullptr || variable.data_size == 0) return false;
  const std::span cells(static_cast<matvar_t* const*>(variable.data), variable.nbytes / variable.data_size);
  return std::ranges::all_of(
      cells, [](const matvar_t* cell) { return cell == nullptr || cell->class_type == MAT_C_CHAR; });
}

/// A structure is listed as its fields, such as data.X.
void list_variable(const std::string& name, matvar_t& variable, std::vector<Variable>& found) {
  constexpr std::ptrdiff_t kMostDepth = 64;
  const std::size_t before = found.size();
  const std::ptrdiff_t depth = std::ranges::count(name, '.');
  if (depth < kMostDepth) {
    for_each_field(variable, [&](const char* field, matvar_t& inner) {
      list_variable(name + "." + field, inner, found);
    });
  }
  if (found.size() > before) return;
  const bool is_sparse = variable.class_type == MAT_C_SPARSE;
  const bool is_array = is_sparse || !code_of(variable).empty();
  if (is_incidental(variable) && (depth > 0 || !is_array)) {
    found.push_back(incidental_variable(name));
  } else if (is_array && variable.isComplex == 0) {
    found.push_back({name, is_sparse ? "sparse" : describe_dimensions(dimensions_of(variable))});
  } else {
    found.push_back(is_array ? Variable{name, "complex numbers", Variable::kUnopened}
                             : matlab_object(name, ""));
  }
}

class MatFile {
 public:
  explicit MatFile(fs::path path) : path_(std::move(path)) {
    Mat_LogInitFunc("snmf", [](int, auto*) { has_complained = true; });
    file_.reset(Mat_Open(path_.c_str(), MAT_ACC_RDONLY));
    if (!file_) refuse_file(path_, "is not a MATLAB file; from Octave, save it with -v7");
  }

  [[nodiscard]] bool is_version_four() const { return Mat_GetVersion(file_.get()) == MAT_FT_MAT4; }

  std::vector<Variable> variables() {
    std::vector<Variable> found;
    for (MatVariable next;
         found.size() <= kMostVariables && (next = {Mat_VarReadNextInfo(file_.get()), Mat_VarFree});) {
      // A variable with no name is MATLAB's internal storage for objects, which are listed elsewhere.
      if (next->name != nullptr && next->name[0] != '\0' && next->class_type != MAT_C_OPAQUE)
        list_variable(next->name, *next, found);
    }
    return found;
  }

  MatVariable read(const std::string& name, bool with_entries) {
    has_complained = false;
    std::istringstream parts(name);
    std::string part;
    std::getline(parts, part, '.');
    MatVariable variable((with_entries ? Mat_VarRead : Mat_VarReadInfo)(file_.get(), part.c_str()),
                         Mat_VarFree);
    while (variable && std::getline(parts, part, '.'))
      variable = {variable, Mat_VarGetStructFieldByName(variable.get(), part.c_str(), 0)};
    if (!variable || (with_entries && (has_complained || variable->data == nullptr)))
      refuse_file(path_, "is truncated or damaged");
    return variable;
  }

 private:
  fs::path path_;
  std::unique_ptr<mat_t, int (*)(mat_t*)> file_{nullptr, Mat_Close};
};

bool is_version_seven_three(const fs::path& path) {
  constexpr std::string_view kStart = "MATLAB 7.3";
  std::string start(kStart.size(), '\0');
  open_file(path).read(start.data(), std::ssize(start));
  return start == kStart;
}

std::vector<SparseMatrix::Entry> entries_of(const fs::path& path, const matvar_t& variable, Shape shape) {
  const auto& sparse = *static_cast<const mat_sparse_t*>(variable.data);
  const std::map<matio_types, std::string> codes{
      {MAT_T_DOUBLE, "f8"}, {MAT_T_SINGLE, "f4"}, {MAT_T_INT8, "i1"},  {MAT_T_UINT8, "u1"},
      {MAT_T_INT16, "i2"},  {MAT_T_UINT16, "u2"}, {MAT_T_INT32, "i4"}, {MAT_T_UINT32, "u4"},
      {MAT_T_INT64, "i8"},  {MAT_T_UINT64, "u8"}};
  if (sparse.njc != shape.columns + 1 || !codes.contains(variable.data_type)) refuse_file(path, "is damaged");
  const auto copy = [&] { return reader_of({std::shared_ptr<void>(), sparse.data}); };
  const LoadedMatrix values =
      streamed_array(path, {{sparse.ndata}, Order::kC}, codes.at(variable.data_type), false, copy).load();
  std::vector<SparseMatrix::Entry> entries;
  for (std::int32_t column = 0; column < shape.columns; ++column) {
    if (sparse.jc[column] > sparse.jc[column + 1] ||
        sparse.jc[column + 1] > std::min(sparse.nir, sparse.ndata))
      refuse_file(path, "is damaged");
    for (Index i = sparse.jc[column]; i < sparse.jc[column + 1]; ++i)
      entries.push_back({static_cast<std::int32_t>(sparse.ir[i]), column, values.view()(i, 0)});
  }
  return entries;
}

Input open_variable(const fs::path& path, MatFile& file, const std::string& name) {
  const MatVariable header = file.read(name, false);
  const ArrayLayout layout{dimensions_of(*header), Order::kMatlab};
  if (header->class_type == MAT_C_SPARSE) {
    // In version 4, the header has only the size of the list of entries.
    const MatVariable sparse = file.read(name, true);
    // In version 4, a fourth column of that list is the imaginary part.
    if (sparse->isComplex != 0 || (file.is_version_four() && layout.dimensions.back() == 4))
      refuse_file(path,
                  fmt::format("has complex numbers in {}; save their real part or their size", brief(name)));
    const Shape shape{dimensions_of(*sparse).at(0), dimensions_of(*sparse).at(1)};
    return sparse_input(path, shape, static_cast<const mat_sparse_t*>(sparse->data)->ndata,
                        [=] { return entries_of(path, *sparse, shape); });
  }
  const double bytes = stored_bytes(layout, code_of(*header));
  Input input = streamed_array(path, layout, code_of(*header), false, [=]() -> ByteReader {
    host_budget({}).require(2 * bytes, path.string());
    const MatVariable whole = MatFile(path).read(name, true);
    if (static_cast<double>(whole->nbytes) != bytes) refuse_file(path, "is damaged");
    return reader_of({whole, whole->data});
  });
  // MATLAB stores small whole numbers in a byte each.
  check_expansion(path, static_cast<double>(size_of_file(path)), input.shape.cells());
  return input;
}

}  // namespace

Input open_matlab(const fs::path& path, const std::optional<std::string>& variable) {
  if (is_version_seven_three(path)) return open_matlab_hdf5(path, variable);
  const std::vector<Variable> objects = matlab_objects_in(path);
  MatFile file(path);
  std::vector<Variable> variables = file.variables();
  variables.insert(variables.end(), objects.begin(), objects.end());
  const std::string name = choose_variable(path, variables, variable);
  return named(open_variable(path, file, name), name);
}

}  // namespace snmf
