#include <fmt/compile.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <sstream>

#include "host/core/checks.hpp"
#include "host/core/files.hpp"
#include "host/core/json.hpp"
#include "host/io/arrays/formats.hpp"
#include "host/io/limits.hpp"
#include "host/io/lines.hpp"
#include "host/io/tables/cell.hpp"
#include "host/io/tables/records.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLongestLine = std::size_t{1} << 20;
constexpr std::string_view kBlanks = " \t";

/// Reads the header, and then the entries.
class Reader {
 public:
  explicit Reader(const fs::path& path) : lines_(path, kLongestLine) {
    read_banner();
    if (!next_line()) lines_.refuse("the file ends before its size");
    shape.rows = number<Index>("the number of rows");
    shape.columns = number<Index>("the number of columns");
    if (!is_array) listed = number<Index>("the number of entries");
    end_line();
    if (std::min({shape.rows, shape.columns, listed}) < 0 ||
        std::max(shape.rows, shape.columns) > kMostLength || listed > INT64_MAX / 2) {
      lines_.refuse(fmt::format("this size is impossible; the limit is {} rows and columns", kMostLength));
    }
    if (mirror != 0 && shape.rows != shape.columns) lines_.refuse("a symmetric matrix must be square");
    if (is_array) listed = mirror == 0 ? shape.rows * shape.columns : shape.rows * (shape.rows + mirror) / 2;
  }

  /// Calls f(row, column, value), also for the entries that symmetry implies.
  template <class F>
  void for_each_entry(F f) {
    const auto first_row = [&](Index column) { return mirror == 0 ? 0 : column + (mirror < 0 ? 1 : 0); };
    Index column = 0;
    Index row = first_row(0);
    for (Index count = 0; count < listed; ++count) {
      if (!next_line())
        lines_.refuse(fmt::format("the file is truncated, after {} of its {} entries", count, listed));
      if (!is_array) {
        row = place("a row", shape.rows);
        column = place("a column", shape.columns);
      }
      const double value = is_pattern_ ? 1 : number<double>("a value");
      end_line();
      f(row, column, value);
      if (mirror != 0 && row != column) f(column, row, mirror * value);
      if (is_array && ++row == shape.rows) row = first_row(++column);
    }
    if (next_line()) lines_.refuse(fmt::format("the header promised only {} entries", listed));
  }

  Shape shape;
  Index listed = 0;
  bool is_array = false;
  /// X(j, i) = mirror * X(i, j): 1 if symmetric, -1 if skew-symmetric. 0 for a general matrix.
  int mirror = 0;

 private:
  void read_banner() {
    std::string line(lines_.next().value_or(""));
    std::ranges::transform(line, line.begin(), [](unsigned char c) { return std::tolower(c); });
    std::string banner, object, format, field, symmetry;
    std::istringstream(line) >> banner >> object >> format >> field >> symmetry;
    if (banner != "%%matrixmarket" && banner != "%matrixmarket")
      lines_.refuse("a MatrixMarket file starts with %%MatrixMarket");
    const auto require = [&](const std::string& word, std::initializer_list<std::string_view> choices) {
      if (std::ranges::find(choices, word) != choices.end()) return;
      lines_.refuse(
          fmt::format("snmf does not read {} there, only: {}", brief(word), fmt::join(choices, ", ")));
    };
    require(object, {"matrix"});
    require(format, {"coordinate", "array"});
    require(field, {"real", "double", "integer", "unsigned-integer", "pattern"});
    require(symmetry, {"general", "symmetric", "skew-symmetric", "hermitian"});
    is_array = format == "array";
    is_pattern_ = field == "pattern";
    if (is_array && is_pattern_) lines_.refuse("an array cannot be a pattern");
    mirror = symmetry == "general" ? 0 : (symmetry == "skew-symmetric" ? -1 : 1);
  }

  /// Passes over comments and blank lines.
  bool next_line() {
    while (const auto line = lines_.next()) {
      rest_ = *line;
      skip_blanks();
      if (!rest_.empty() && rest_[0] != '%') return true;
    }
    return false;
  }

  void skip_blanks() { rest_.remove_prefix(std::min(rest_.find_first_not_of(kBlanks), rest_.size())); }

  template <class Number>
  Number number(std::string_view what) {
    const std::string_view word = rest_.substr(0, rest_.find_first_of(kBlanks));
    const std::string_view digits = word.substr(word.starts_with('+') ? 1 : 0);
    Number value{};
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
    if (error != std::errc{} || end != digits.end()) {
      lines_.refuse(
          fmt::format("{} should stand here, not {}", what, word.empty() ? "the line's end" : brief(word)));
    }
    rest_.remove_prefix(word.size());
    skip_blanks();
    return value;
  }

  Index place(std::string_view what, Index count) {
    const auto value = number<Index>(what);
    if (value < 1 || value > count)
      lines_.refuse(fmt::format("{} is numbered from 1 to {}, not {}", what, count, value));
    return value - 1;
  }

  void end_line() const {
    if (!rest_.empty()) lines_.refuse(fmt::format("the line should end before {}", brief(rest_)));
  }

  Lines lines_;
  std::string_view rest_;
  bool is_pattern_ = false;
};

namespace fs = std::filesystem;

/// The files with one of these endings, gzipped or not. Repositories such as GEO prefix a sample's name.
std::vector<fs::path> files_ending(const fs::path& folder, std::initializer_list<std::string_view> endings) {
  std::vector<fs::path> found;
  std::error_code unreadable;
  for (const fs::path& path : fs::directory_iterator(folder, unreadable)) {
    const std::string name = path.extension() == ".gz" ? path.stem() : path.filename();
    const bool is_wanted =
        std::ranges::any_of(endings, [&](std::string_view ending) { return name.ends_with(ending); });
    // A file that has been unpacked may still lie beside its original.
    if (is_wanted && !name.starts_with('.') &&
        (path.extension() != ".gz" || !fs::exists(folder / name, unreadable)))
      found.push_back(path);
  }
  return found;
}

fs::path the_one_ending(const fs::path& folder, std::initializer_list<std::string_view> endings) {
  const std::vector<fs::path> found = files_ending(folder, endings);
  if (found.size() != 1) {
    refuse_file(folder, fmt::format("has {} files named like {}, and a 10x folder has one; give each sample "
                                    "a folder, or name a matrix itself",
                                    found.size(), fmt::join(endings, " or ")));
  }
  return found.front();
}

/// The lines of a 10x folder's features or barcodes.
struct TenXList {
  std::vector<std::string> labels;
  std::vector<std::string> types;
};

TenXList ten_x_list(const fs::path& path, Index count) {
  std::vector<std::string> labels;
  std::vector<std::string> types;
  bool has_names = false;
  for (TableRecords file(path, "utf-8", '\t'); std::ssize(labels) <= count && file.next();) {
    const std::vector<std::string_view>& fields = file.fields();
    if (fields.empty() || fields[0].empty()) continue;
    labels.push_back(label_of({fields[0], fields.size() > 1 ? fields[1] : ""}));
    types.emplace_back(fields.size() > 2 ? fields[2] : "");
    has_names = has_names || (fields.size() > 1 && !fields[1].empty());
  }
  if (!has_names) erase_part(labels, 1);
  if (std::ssize(labels) != count)
    refuse_file(path, fmt::format("does not have the {} lines that its matrix needs", count));
  // Other programs write other things in the third field.
  const auto is_type = [](const std::string& text) {
    return is_one_of(text, {"gene expression", "antibody capture", "crispr guide capture", "peaks"});
  };
  if (std::ranges::none_of(types, is_type)) types.clear();
  return {std::move(labels), std::move(types)};
}

}  // namespace

Input open_matrix_market(const fs::path& path) {
  const Reader header(path);
  const Shape shape = header.shape;
  // An entry takes two bytes at the least.
  if (lowercase_extension(path) == ".gz")
    check_expansion(path, static_cast<double>(size_of_file(path)), 2 * static_cast<double>(header.listed));
  else if (static_cast<std::uintmax_t>(header.listed) > size_of_file(path))
    refuse_file(path, fmt::format("is truncated: too short for its {} entries", header.listed));
  if (!header.is_array) {
    const Index most = header.listed * (header.mirror != 0 ? 2 : 1);
    return sparse_input(path, shape, most, [=] {
      std::vector<SparseMatrix::Entry> entries;
      entries.reserve(most);
      Reader(path).for_each_entry([&](Index row, Index column, double value) {
        entries.push_back({static_cast<std::int32_t>(row), static_cast<std::int32_t>(column), value});
      });
      return entries;
    });
  }
  Input input;
  input.shape = shape;
  input.entry_bytes = sizeof(double);
  input.read = [=](Storage keep) {
    EntryPointer entries = static_cast<double*>(nullptr);
    LoadedMatrix matrix = LoadedMatrix::allocate(shape, false, keep, entries);
    Reader reader(path);
    if (reader.shape != shape) refuse_file(path, "changed while it was read");
    reader.for_each_entry([&](Index row, Index column, double value) {
      std::get<double*>(entries)[row + column * shape.rows] = value;
    });
    return matrix;
  };
  return input;
}

Content matrix_market_content(const SparseMatrix& matrix) {
  return Content([&matrix](const Content::Sink& sink) {
    sink(fmt::format("%%MatrixMarket matrix coordinate real general\n{} {} {}\n", matrix.shape().rows,
                     matrix.shape().columns, matrix.nonzeros()));
    matrix.for_each([&](Index row, Index column, double value) {
      sink(fmt::format(FMT_COMPILE("{} {} {}\n"), row + 1, column + 1, value));
    });
  });
}

bool is_ten_x_folder(const fs::path& folder) {
  return !files_ending(folder, {"matrix.mtx"}).empty() && !files_ending(folder, {"barcodes.tsv"}).empty();
}

Input open_ten_x_folder(const fs::path& folder) {
  Input input = open_matrix_market(the_one_ending(folder, {"matrix.mtx"}));
  TenXList features = ten_x_list(the_one_ending(folder, {"features.tsv", "genes.tsv"}), input.shape.rows);
  input.labels.rows = std::move(features.labels);
  input.feature_types = std::move(features.types);
  input.labels.columns = ten_x_list(the_one_ending(folder, {"barcodes.tsv"}), input.shape.columns).labels;
  return input;
}

}  // namespace snmf
