#include "host/io/arrays/array.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <numeric>

#include "host/core/files.hpp"
#include "host/core/json.hpp"
#include "host/core/spelling.hpp"
#include "host/io/limits.hpp"
#include "kernels/panels.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little);

struct Half {
  std::uint16_t bits;

  explicit operator float() const {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    const float special = fraction == 0 ? HUGE_VALF : NAN;
    const auto digits = static_cast<float>(exponent == 0 ? fraction : fraction + 1024);
    const float size = exponent == 31 ? special : std::ldexp(digits, std::max(exponent, 1) - 25);
    return bits >> 15 != 0 ? -size : size;
  }
};

template <class Stored, class Held>
void read_entries(const ByteReader& read, bool swap_bytes, EntryPointer out, Index count) {
  constexpr Index kChunk = Index{1} << 16;
  std::vector<std::array<char, sizeof(Stored)>> raw(std::min(count, kChunk));
  Held* const values = std::get<Held*>(out);
  for (Index first = 0; first < count; first += kChunk) {
    const Index size = std::min(kChunk, count - first);
    read(reinterpret_cast<char*>(raw.data()), size * sizeof(Stored));
    for (Index i = 0; swap_bytes && i < size; ++i) std::ranges::reverse(raw[i]);
    for (Index i = 0; i < size; ++i) values[first + i] = static_cast<Held>(std::bit_cast<Stored>(raw[i]));
  }
}

struct EntryType {
  std::size_t stored_bytes;
  EntryPointer held;
  decltype(&read_entries<float, float>) read;
};

template <class Stored, class Held = Stored>
constexpr EntryType kType{sizeof(Stored), static_cast<Held*>(nullptr), read_entries<Stored, Held>};

/// By NumPy type code. Entries are held in the smallest type that is exact for them, or else as double.
const std::map<std::string, EntryType>& entry_types() {
  static const std::map<std::string, EntryType> types{{"b1", kType<std::uint8_t>},
                                                      {"u1", kType<std::uint8_t>},
                                                      {"i1", kType<std::int8_t, float>},
                                                      {"u2", kType<std::uint16_t>},
                                                      {"i2", kType<std::int16_t, float>},
                                                      {"u4", kType<std::uint32_t, double>},
                                                      {"i4", kType<std::int32_t, double>},
                                                      {"u8", kType<std::uint64_t, double>},
                                                      {"i8", kType<std::int64_t, double>},
                                                      {"f2", kType<Half, float>},
                                                      {"f4", kType<float>},
                                                      {"f8", kType<double>},
                                                      {"f16", kType<long double, double>}};
  return types;
}

double product_of(std::span<const Index> dimensions) {
  return std::accumulate(dimensions.begin(), dimensions.end(), 1.0,
                         [](double product, Index length) { return product * static_cast<double>(length); });
}

/// The length of the slowest-varying dimension. A slab is one index along it.
Index slab_count(const ArrayLayout& layout) {
  return layout.order == Order::kC ? layout.dimensions.front() : layout.dimensions.back();
}

/// Converts each image from row-major to column-major, in place.
template <class T>
void turn_images(T* pixels, Shape image, Index count) {
  for (Index k = 0; k < count; ++k, pixels += image.rows * image.columns) {
    const std::vector<T> by_rows(pixels, pixels + image.rows * image.columns);
    MatrixView::row_major(by_rows.data(), image).copy_to(pixels, image.rows);
  }
}

Input shaped_as(const fs::path& name, const ArrayLayout& layout) {
  std::vector<Index> sizes = layout.dimensions;
  for (const Index length : sizes) check_lengths(name, {length, 1});
  // Drop a channel axis of length 1.
  if (sizes.size() == 4 && layout.order == Order::kMatlab && sizes[2] == 1) sizes.erase(sizes.begin() + 2);
  if (sizes.size() == 4 && sizes[3] == 1) sizes.pop_back();
  if (sizes.size() == 4 && layout.order != Order::kMatlab && sizes[1] == 1) sizes.erase(sizes.begin() + 1);
  const Index channel_place = layout.order == Order::kMatlab ? 2 : 3;
  const bool is_rgb = sizes.size() == 4 && sizes[channel_place] == 3;
  if (is_rgb) sizes.erase(sizes.begin() + channel_place);
  if (sizes.empty() || sizes.size() > 3) {
    refuse_file(name, fmt::format("has {} dimensions ({}); reshape it to a matrix, or a stack of images",
                                  sizes.size(), describe_dimensions(sizes)));
  }
  Input input;
  input.is_vector = sizes.size() == 1;
  input.shape = {sizes[0], input.is_vector ? 1 : sizes[1]};
  if (sizes.size() == 3) {
    if (layout.order == Order::kMatlab) std::rotate(sizes.begin(), sizes.begin() + 2, sizes.end());
    input.may_be_colour_image =
        !is_rgb && layout.order != Order::kMatlab && sizes[2] == 3 && std::min(sizes[0], sizes[1]) >= 16;
    check_claim(name, {sizes[1], sizes[2]});
    input.images = {{sizes[1], sizes[2]}, is_rgb ? 3 : 1, is_rgb && layout.order == Order::kC};
    input.shape = {input.images->size(), sizes[0]};
  }
  check_claim(name, input.shape);
  return input;
}

}  // namespace

std::string describe_dimensions(const std::vector<Index>& dimensions) {
  return fmt::format("{}", fmt::join(dimensions, " x "));
}

Input array_input(const fs::path& name, ArrayLayout layout, EntryPointer type,
                  std::function<SlabReader()> open) {
  Input input = shaped_as(name, layout);
  input.entry_bytes = entry_bytes_of(type);
  input.read = [shape = input.shape, image = input.images, layout = std::move(layout), type,
                open = std::move(open)](Storage keep) {
    EntryPointer entries = type;
    LoadedMatrix matrix =
        LoadedMatrix::allocate(shape, layout.order == (image ? Order::kFortran : Order::kC), keep, entries);
    if (shape.cells() == 0) return matrix;
    const SlabReader read = open();
    const Index slabs = slab_count(layout);
    const Index slab = shape.rows * shape.columns / slabs;
    const Index together = std::max<Index>(1, kernels::kLargePanel / slab);
    for (Index first = 0; first < slabs; first += together) {
      const Index count = std::min(together, slabs - first);
      const auto fill = [&](auto* data) {
        read(data + first * slab, count);
        if (image && !image->is_row_major && layout.order == Order::kC)
          turn_images(data + first * slab, image->shape, count);
      };
      std::visit(fill, entries);
      kernels::release(matrix.view());
    }
    return matrix;
  };
  return input;
}

std::optional<EntryPointer> held_type(const std::string& code) {
  return entry_types().contains(code) ? std::optional(entry_types().at(code).held) : std::nullopt;
}

double stored_bytes(const ArrayLayout& layout, const std::string& code) {
  return product_of(layout.dimensions) * static_cast<double>(entry_types().at(code).stored_bytes);
}

Input streamed_array(const fs::path& name, const ArrayLayout& layout, const std::string& code,
                     bool is_big_endian, std::function<ByteReader()> open) {
  const EntryType type = entry_types().at(code);
  return array_input(name, layout, type.held, [=, open = std::move(open)]() -> SlabReader {
    const Index slab = static_cast<Index>(product_of(layout.dimensions)) / slab_count(layout);
    return [=, read = open()](EntryPointer out, Index count) {
      type.read(read, is_big_endian, out, count * slab);
    };
  });
}

std::string choose_variable(const fs::path& path, const std::vector<Variable>& variables,
                            const std::optional<std::string>& wanted) {
  constexpr std::size_t kMostListed = 40;
  if (variables.size() > kMostVariables)
    refuse_file(path, fmt::format("has more than the limit of {} variables", kMostVariables));
  const auto numeric = std::ranges::count(variables, Variable::kNumeric, &Variable::kind);
  const auto unopened = std::ranges::count(variables, Variable::kUnopened, &Variable::kind);
  const auto found = std::ranges::find_if(variables, [&](const Variable& each) {
    return each.kind == Variable::kNumeric && each.name == wanted.value_or(each.name);
  });
  if (found != variables.end() && (wanted || numeric + unopened == 1)) return found->name;
  std::string list;
  for (std::size_t i = 0; i < std::min(variables.size(), kMostListed); ++i)
    list += fmt::format("\n  {}: {}", brief(variables[i].name), variables[i].description);
  if (variables.size() > kMostListed) list += "\n  ... and more, which snmf inspect lists";
  if (variables.empty()) refuse_file(path, "holds no variables");
  if (wanted)
    refuse_file(path, fmt::format("has no array of real numbers named {}; it has{}", brief(*wanted), list));
  if (numeric == 0) refuse_file(path, "holds no array of real numbers; it has" + list);
  if (numeric == 1) {
    throw VariableNeeded(
        fmt::format("{} has a variable that cannot be opened, which may be the data; to take {} "
                    "all the same, give it with {}{}",
                    path.string(), brief(found->name), setting("variable"), list));
  }
  throw SeveralVariables(fmt::format("{} has several variables; choose one with {}{}", path.string(),
                                     setting("variable", "NAME"), list),
                         variables);
}

Input named(Input input, const std::string& variable) {
  input.reading.notes.insert(input.reading.notes.begin(), "variable " + brief(variable));
  return input;
}

}  // namespace snmf
