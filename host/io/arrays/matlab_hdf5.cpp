// A file of version 7.3 is an HDF5 file, in which each variable has its class as an attribute.
#include "host/io/arrays/hdf5_file.hpp"
#include "host/io/arrays/matlab.hpp"
#include "host/io/arrays/sparse_arrays.hpp"
#include "host/io/tables/cell.hpp"

namespace snmf {
namespace {

constexpr const char* kClassAttribute = "MATLAB_class";

std::string with_replaced(std::string text, char from, char to) {
  std::ranges::replace(text, from, to);
  return text;
}

bool is_sparse_group(const Hdf5File& file, const std::string& object) {
  return !file.numbers_of(object, "MATLAB_sparse").empty();
}

/// Whether only structures lie above it. Anything else keeps its parts to itself.
bool is_in_structures(const Hdf5File& file, const std::string& object) {
  const std::size_t slash = object.rfind('/');
  if (slash == std::string::npos) return true;
  const std::string parent = object.substr(0, slash);
  return file.text_of(parent, kClassAttribute) == "struct" && is_in_structures(file, parent);
}

Variable variable_of_dataset(const Hdf5File& file, const std::string& object, const std::string& name) {
  const std::string matlab_class = file.text_of(object, kClassAttribute);
  const std::vector<double> is_empty = file.numbers_of(object, "MATLAB_empty");
  if (std::ranges::count(is_empty, 1) > 0) return {name, "empty", Variable::kOther};
  if (matlab_class == "cell" && file.refers_only_to(object, kClassAttribute, {"char"}))
    return incidental_variable(name);
  if (!is_one_of(matlab_class, {"double", "single", "logical", "int8", "uint8", "int16", "uint16", "int32",
                                "uint32", "int64", "uint64"}))
    return matlab_object(name, matlab_class);
  Variable variable = file.datasets().at(object);
  variable.name = name;
  if (variable.kind != Variable::kNumeric) return variable;
  std::vector<Index> sizes = file.dimensions(object);
  if (name != object && std::ranges::count(sizes, 1) == std::ssize(sizes)) return incidental_variable(name);
  std::ranges::reverse(sizes);
  return {name, describe_dimensions(sizes)};
}

/// A structure is listed as its fields, such as data.X.
std::vector<Variable> matlab_variables(const Hdf5File& file) {
  std::vector<Variable> found;
  for (const auto& [object, stored] : file.datasets()) {
    if (is_in_structures(file, object))
      found.push_back(variable_of_dataset(file, object, with_replaced(object, '/', '.')));
  }
  for (const std::string& group : file.groups()) {
    const std::string matlab_class = file.text_of(group, kClassAttribute);
    if (matlab_class == "struct" || !is_in_structures(file, group)) continue;
    const std::string name = with_replaced(group, '/', '.');
    if (!is_sparse_group(file, group)) {
      found.push_back(matlab_object(name, matlab_class));
    } else if (const auto values = file.datasets().find(group + "/data"); values == file.datasets().end()) {
      found.push_back({name, "sparse, and all zeros", Variable::kOther});
    } else {
      const bool is_real = values->second.kind == Variable::kNumeric;
      found.push_back({name, is_real ? "sparse" : values->second.description, values->second.kind});
    }
  }
  std::ranges::sort(found, {}, &Variable::name);
  return found;
}

Input open_sparse_group(const Hdf5File& file, const std::string& group) {
  const auto open = [file, group](const std::string& name) {
    const std::map<std::string, std::string> own_names{{"data", "data"}, {"indices", "ir"}, {"indptr", "jc"}};
    return file.array(group + "/" + own_names.at(name));
  };
  const std::vector sizes{file.numbers_of(group, "MATLAB_sparse").front(), open("indptr").shape.cells() - 1};
  return sparse_from_arrays(file.path(), SparseFormat::kByColumns, stored_shape(file.path(), sizes), open);
}

}  // namespace

Input open_matlab_hdf5(const std::filesystem::path& path, const std::optional<std::string>& variable) {
  // The contents of cells and objects lie in the groups #refs# and #subsystem#.
  const Hdf5File file(path, "#");
  const std::string name = choose_variable(path, matlab_variables(file), variable);
  const std::string object = file.datasets().contains(name) ? name : with_replaced(name, '.', '/');
  const bool is_sparse = file.groups().contains(object) && is_sparse_group(file, object);
  return named(is_sparse ? open_sparse_group(file, object) : file.array(object, Order::kMatlab), name);
}

}  // namespace snmf
