#include "host/io/arrays/npy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include <cstring>

#include <regex>

#include "host/core/files.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMagic = "\x93NUMPY";
/// A matrix's header takes about 100 bytes.
constexpr std::uint32_t kMostHeaderBytes = 4096;

std::string header_field(const fs::path& path, const std::string& header, const std::string& key,
                         const std::string& value) {
  std::smatch match;
  if (!std::regex_search(header, match, std::regex("['\"]" + key + R"(['"]\s*:\s*)" + value))) {
    refuse_file(path, fmt::format("has no valid '{}' in its header", key));
  }
  return match[1];
}

std::vector<Index> read_dimensions(const fs::path& path, const std::string& header) {
  const std::string tuple =
      header_field(path, header, "shape", R"(\(((?:\s*\d{1,18}L?\s*(?:,|(?=\))))*)\s*\))");
  const std::regex number(R"(\d+)");
  std::vector<Index> dimensions;
  for (std::sregex_iterator at(tuple.begin(), tuple.end(), number); at != std::sregex_iterator(); ++at) {
    dimensions.push_back(std::stoll(at->str()));
  }

  return dimensions;
}

std::string header_bytes(Shape shape, bool as_vector) {
  constexpr std::size_t kHeaderBytes = 118;
  const std::string sizes = as_vector ? fmt::format("{},", shape.rows * shape.columns)
                                      : fmt::format("{}, {}", shape.rows, shape.columns);
  const std::string header =
      fmt::format("{{'descr': '<f8', 'fortran_order': False, 'shape': ({}), }}", sizes);
  return std::string(kMagic) + '\1' + '\0' + static_cast<char>(kHeaderBytes) + '\0' +
         fmt::format("{:<{}}\n", header, kHeaderBytes - 1);
}

struct Description {
  ArrayLayout layout;
  std::string code;
  bool is_big_endian;
  std::size_t data_start;
};

Description description_of(const NpySource& source) {
  const fs::path& path = source.name;
  const auto [header, data_start] = read_npy_header(path, *source.open());
  const std::string type = header_field(path, header, "descr", R"(['"]?([<>|=]?[\w\[]{1,8}))");
  const std::string code = type.substr(type.find_first_not_of("<>|="));
  if (!held_type(code)) {
    refuse_file(path, fmt::format("holds {}; save it as real numbers, with astype(float)",
                                  type[0] == '[' ? "records" : "entries of type " + type));
  }
  const bool is_row_major = header_field(path, header, "fortran_order", "(True|False)") == "False";
  const ArrayLayout layout{read_dimensions(path, header), is_row_major ? Order::kC : Order::kFortran};
  const double promised = stored_bytes(layout, code);
  const auto present = static_cast<double>(source.bytes) - static_cast<double>(data_start);
  if (present != promised) {
    refuse_file(path, fmt::format("{}: {} entries take {:.0f} bytes, but it has {:.0f}",
                                  present < promised ? "is truncated" : "is damaged, or holds several arrays",
                                  describe_dimensions(layout.dimensions), promised, present));
  }
  return {layout, code, type[0] == '>', data_start};
}

}  // namespace

NpyHeader read_npy_header(const fs::path& path, std::istream& file) {
  std::array<char, 8> start{};
  file.read(start.data(), start.size());
  if (std::string_view(start.data(), kMagic.size()) != kMagic) {
    refuse_file(path, "is not a .npy file");
  }
  const int version = static_cast<unsigned char>(start[6]);
  std::uint32_t length = 0;
  file.read(reinterpret_cast<char*>(&length), version == 1 ? 2 : 4);
  if (file && (version < 1 || version > 3))
    refuse_file(path, fmt::format("has the unknown .npy version {}", version));
  if (length > kMostHeaderBytes)
    refuse_file(path, fmt::format("has a header of {} bytes, which no matrix needs", length));
  std::string header(length, '\0');
  if (!file.read(header.data(), length)) refuse_file(path, "is truncated within its header");
  return {header, start.size() + (version == 1 ? 2 : 4) + length};
}

Input open_npy(const fs::path& path) {
  // Smaller files are copied into memory, so changing or deleting them during the job does no harm.
  constexpr std::uintmax_t kLeastMappedBytes = 32 << 20;
  const NpySource source{path, size_of_file(path),
                         [path] { return std::make_unique<std::ifstream>(open_file(path)); }};
  Input input = open_npy(source);
  const Description stored = description_of(source);
  const bool is_row_major = stored.layout.order == (input.images ? Order::kFortran : Order::kC);
  const bool is_as_held = !stored.is_big_endian && stored.code[0] != 'i' &&
                          stored.code.substr(1) == std::to_string(input.entry_bytes) && stored.code != "u8";
  if (!is_as_held || (input.images && !is_row_major) || stored.data_start % input.entry_bytes != 0)
    return input;
  input.is_mapped = source.bytes >= kLeastMappedBytes;
  input.read = [=](Storage keep) {
    if (!input.is_mapped && keep == Storage::kInMemory) return input.load();
    return LoadedMatrix::map(path, stored.data_start, input.shape, is_row_major,
                             held_type(stored.code).value_or(EntryPointer{}));
  };
  return input;
}

Input open_npy(const NpySource& source) {
  const Description stored = description_of(source);
  return streamed_array(source.name, stored.layout, stored.code, stored.is_big_endian,
                        [source]() -> ByteReader {
                          const std::shared_ptr<std::istream> stream = source.open();
                          read_npy_header(source.name, *stream);
                          return [stream, name = source.name](char* out, std::size_t count) {
                            if (!stream->read(out, static_cast<std::streamsize>(count)))
                              refuse_file(name, "could not be read to its end");
                          };
                        });
}

Variable npy_variable(const std::string& name, const NpySource& source) {
  try {
    const std::vector<Index> dimensions = description_of(source).layout.dimensions;
    return {name, dimensions.empty() ? "one number" : describe_dimensions(dimensions),
            dimensions.empty() ? Variable::kOther : Variable::kNumeric};
  } catch (const InputError& error) {
    return {name, std::string(error.what()).substr(source.name.string().size() + 1), Variable::kOther};
  }
}

Content npy_content(Shape shape, RowSource rows, bool as_vector) {
  return Content([=, rows = std::move(rows)](const Content::Sink& sink) {
    sink(header_bytes(shape, as_vector));
    for_each_row_block(shape, rows, [&](Index, const Matrix& block) {
      sink({reinterpret_cast<const char*>(block.data()), block.values().size() * sizeof(double)});
    });
  });
}

std::string npy_bytes(const Matrix& matrix, bool as_vector) {
  std::string bytes;
  npy_content(matrix.shape(), rows_of(matrix), as_vector).write_to([&](std::string_view piece) {
    bytes += piece;
  });
  return bytes;
}

}  // namespace snmf
