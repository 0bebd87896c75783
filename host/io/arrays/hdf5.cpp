#include "host/io/arrays/formats.hpp"

#include <algorithm>

#include "host/io/arrays/hdf5_file.hpp"
#include "host/io/arrays/sparse_arrays.hpp"

namespace snmf {
namespace {

bool has_group(const Hdf5File& file, const std::string& name) { return file.groups().contains(name); }

/// Labels of another length are not this matrix's.
std::vector<std::string> if_of_length(Index count, std::vector<std::string> texts) {
  if (std::ssize(texts) != count) texts.clear();
  return texts;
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

/// One matrix's compressed rows are the compressed columns of its transpose, so `is_turned` costs nothing.
Input open_sparse(const Hdf5File& file, const std::string& group, SparseFormat format, bool is_turned) {
  const auto open = [file, group](const std::string& name) { return file.array(group + "/" + name); };
  std::vector<double> sizes = file.numbers_of(group, "shape");
  if (sizes.empty()) sizes = file.numbers_of(group, "h5sparse_shape");
  const Shape shape =
      sizes.empty() ? stored_shape(file.path(), open("shape")) : stored_shape(file.path(), sizes);
  if (is_turned) {
    const bool is_by_rows = format == SparseFormat::kByRows;
    return sparse_from_arrays(file.path(), is_by_rows ? SparseFormat::kByColumns : SparseFormat::kByRows,
                              shape.transposed(), open);
  }
  Input input = sparse_from_arrays(file.path(), format, shape, open);

  // 10x's version 3 keeps the labels in a "features" group, and version 2 beside the matrix.
  const auto features = [&](const char* newer, const char* older) {
    return if_of_length(shape.rows,
                        file.strings(group + (has_group(file, group + "/features") ? newer : older)));
  };
  input.labels = {features("/features/id", "/genes"),
                  if_of_length(shape.columns, file.strings(group + "/barcodes"))};
  input.feature_types = if_of_length(shape.rows, file.strings(group + "/features/feature_type"));
  const std::vector<std::string> names = features("/features/name", "/gene_names");
  if (names.size() == input.labels.rows.size())
    std::ranges::transform(input.labels.rows, names, input.labels.rows.begin(),
                           [](const std::string& id, const std::string& name) {
                             return label_of({id, name});
                           });
  return input;
}

/// A negative code, which stands for a missing value, gives an empty text.
std::vector<std::string> by_codes(const Hdf5File& file, const std::string& codes,
                                  const std::vector<std::string>& categories) {
  const LoadedMatrix loaded = file.array(codes).load();
  std::vector<std::string> texts(loaded.shape().rows);
  for (Index i = 0; i < std::ssize(texts); ++i) {
    const double code = loaded.view()(i, 0);
    if (code >= 0 && code < static_cast<double>(categories.size()))
      texts[i] = categories[static_cast<std::size_t>(code)];
  }
  return texts;
}

/// A column of one of AnnData's tables, in any of the ways that its versions store one. Empty if it is
/// absent.
std::vector<std::string> column_of(const Hdf5File& file, const std::string& table, const std::string& name) {
  const std::string column = table + "/" + name;
  if (file.datasets().contains(column + "/codes"))
    return by_codes(file, column + "/codes", column_of(file, column, "categories"));
  // Where values may be missing, they lie beside a mask.
  if (has_group(file, column)) return file.strings(column + "/values");
  // Version 0.7 keeps the categories apart, and earlier ones keep a table as one dataset of records.
  if (const std::string categories = table + "/__categories/" + name; file.datasets().contains(categories))
    return by_codes(file, column, file.strings(categories));
  return has_group(file, table) ? file.strings(column) : file.strings(table, name);
}

/// The row names of one of AnnData's tables.
std::vector<std::string> index_of(const Hdf5File& file, const std::string& table, Index count) {
  const std::string named = has_group(file, table) ? file.text_of(table, "_index") : "index";
  return if_of_length(count, column_of(file, table, named.empty() ? "_index" : named));
}

bool has_genes(const std::string& name) {
  return name == "X" || name == "raw/X" || name.starts_with("layers/");
}

Input turned(Input input) {
  input.shape = input.shape.transposed();
  input.read = [read = input.read](Storage keep) {
    LoadedMatrix matrix = read(keep);
    matrix.transpose();
    return matrix;
  };
  return input;
}

/// For one of AnnData's matrices, once its cells are its columns.
Input with_cells_as_samples(Input input, const Hdf5File& file, const std::string& name) {
  input.labels.columns = index_of(file, "obs", input.shape.columns);
  if (has_genes(name)) {
    const std::string features = name == "raw/X" ? "raw/var" : "var";
    input.labels.rows = index_of(file, features, input.shape.rows);
    input.feature_types = if_of_length(input.shape.rows, column_of(file, features, "feature_types"));
  }
  input.reading.notes.emplace_back("AnnData, turned so that cells are columns");
  return input;
}

}  // namespace

Input open_hdf5(const std::filesystem::path& path, const std::optional<std::string>& variable) {
  Hdf5File file(path);
  const auto has = [&](const std::string& name) {
    return has_group(file, name) || file.datasets().contains(name);
  };
  const bool is_anndata = has("obs") && has("var");
  std::optional<std::string> wanted = variable && variable->starts_with('/') ? variable->substr(1) : variable;
  if (wanted || is_anndata) file.follow(wanted.value_or("X"));
  if (!wanted && is_anndata && has("X")) wanted = "X";
  const std::string name = choose_variable(path, variables_in(file), wanted);
  const std::optional<SparseFormat> format = format_of(file, name);
  const bool has_cells_as_rows = is_anndata && (has_genes(name) || name.starts_with("obsm/"));
  Input input = format ? open_sparse(file, name, *format, has_cells_as_rows) : file.array(name);
  if (has_cells_as_rows && !input.images && !input.is_vector)
    input = with_cells_as_samples(format ? std::move(input) : turned(std::move(input)), file, name);
  return named(std::move(input), name);
}

}  // namespace snmf
