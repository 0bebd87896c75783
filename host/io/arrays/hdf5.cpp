#include "host/io/arrays/formats.hpp"

#include <algorithm>

#include "host/io/arrays/hdf5_file.hpp"
#include "host/io/arrays/sparse_arrays.hpp"

namespace snmf {
namespace {

bool has_group(const Hdf5File& file, const std::string& name) {
  return std::ranges::count(file.groups(), name) > 0;
}

/// Absent unless the group holds a sparse matrix.
std::optional<SparseFormat> format_of(const Hdf5File& file, const std::string& group) {
  if (!file.datasets().contains(group + "/indptr")) return std::nullopt;
  if (file.datasets().contains(group + "/barcodes")) return SparseFormat::kByColumns;
  const std::string encoding = file.text_of(group, "encoding-type") + file.text_of(group, "h5sparse_format");
  if (encoding.starts_with("csr")) return SparseFormat::kByRows;
  return encoding.starts_with("csc") ? std::optional(SparseFormat::kByColumns) : std::nullopt;
}

/// A group that holds a sparse matrix is listed as one variable, in place of its datasets.
std::vector<Variable> variables_in(const Hdf5File& file) {
  std::map<std::string, Variable> found = file.datasets();
  for (const std::string& group : file.groups()) {
    if (!format_of(file, group)) continue;
    // '0' follows '/' in ASCII, so this range is every path inside the group.
    found.erase(found.lower_bound(group + "/"), found.lower_bound(group + "0"));
    found[group] = {group, "sparse"};
  }
  std::vector<Variable> variables(found.size());
  std::ranges::transform(found, variables.begin(), [](const auto& each) { return each.second; });
  return variables;
}

Input open_sparse(const Hdf5File& file, const std::string& group, SparseFormat format) {
  const auto open = [file, group](const std::string& name) { return file.array(group + "/" + name); };
  std::vector<double> sizes = file.numbers_of(group, "shape");
  if (sizes.empty()) sizes = file.numbers_of(group, "h5sparse_shape");
  Input in_attribute;
  in_attribute.shape = {std::ssize(sizes), 1};
  in_attribute.read = [&](Storage) {
    return LoadedMatrix(MatrixView::column_major(sizes.data(), {std::ssize(sizes), 1}), nullptr);
  };
  Input input = sparse_from_arrays(
      file.path(), format, stored_shape(file.path(), sizes.empty() ? open("shape") : in_attribute), open);

  // 10x's version 3 keeps the labels in a "features" group, and version 2 beside the matrix.
  const auto features = [&](const char* newer, const char* older) {
    return file.strings(group + (has_group(file, group + "/features") ? newer : older), input.shape.rows);
  };
  input.labels = {features("/features/id", "/genes"), file.strings(group + "/barcodes", input.shape.columns)};
  const std::vector<std::string> names = features("/features/name", "/gene_names");
  if (names.size() == input.labels.rows.size())
    std::ranges::transform(input.labels.rows, names, input.labels.rows.begin(),
                           [](const std::string& id, const std::string& name) {
                             return label_of({id, name});
                           });
  return input;
}

/// The row names of one of AnnData's tables.
std::vector<std::string> index_of(const Hdf5File& file, const std::string& table, Index count) {
  if (!has_group(file, table)) return {};
  const std::string named = file.text_of(table, "_index");
  const std::string column = table + "/" + (named.empty() ? "_index" : named);
  // Nullable strings are stored as a group of values and a mask.
  return file.strings(has_group(file, column) ? column + "/values" : column, count);
}

/// AnnData has a cell in each row.
Input with_cells_as_samples(Input input, const Hdf5File& file, const std::string& name) {
  const bool has_genes = name == "X" || name == "raw/X" || name.starts_with("layers/");
  if (!(has_genes || name.starts_with("obsm/")) || input.images || input.is_vector) return input;
  input.shape = input.shape.transposed();
  input.read = [read = input.read](Storage keep) {
    LoadedMatrix matrix = read(keep);
    matrix.transpose();
    return matrix;
  };
  input.labels.columns = index_of(file, "obs", input.shape.columns);
  if (has_genes) input.labels.rows = index_of(file, name == "raw/X" ? "raw/var" : "var", input.shape.rows);
  input.reading.notes.emplace_back("AnnData, turned so that cells are columns");
  return input;
}

}  // namespace

Input open_hdf5(const std::filesystem::path& path, const std::optional<std::string>& variable) {
  const Hdf5File file(path);
  const auto has = [&](const std::string& name) {
    return has_group(file, name) || file.datasets().contains(name);
  };
  const bool is_anndata = has("obs") && has("var");
  std::optional<std::string> wanted = variable && variable->starts_with('/') ? variable->substr(1) : variable;
  if (!wanted && is_anndata && has("X")) wanted = "X";
  const std::string name = choose_variable(path, variables_in(file), wanted);
  const std::optional<SparseFormat> format = format_of(file, name);
  Input input = format ? open_sparse(file, name, *format) : file.array(name);
  return named(is_anndata ? with_cells_as_samples(std::move(input), file, name) : std::move(input), name);
}

}  // namespace snmf
