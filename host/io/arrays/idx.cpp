#include "host/io/arrays/formats.hpp"

#include <fmt/format.h>

#include <map>

#include "host/core/files.hpp"
#include "host/io/archive.hpp"
#include "host/io/arrays/array.hpp"
#include "host/io/limits.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

const std::map<char, std::string>& type_codes() {
  static const std::map<char, std::string> codes{{8, "u1"},  {9, "i1"},  {11, "i2"},
                                                 {12, "i4"}, {13, "f4"}, {14, "f8"}};
  return codes;
}

struct IdxFile {
  explicit IdxFile(const fs::path& path) : path(path), bytes(path) {
    const std::string magic = word();
    if (!is_idx(magic)) refuse_file(path, "is not an IDX file");
    code = type_codes().at(magic[2]);
    layout.dimensions.resize(static_cast<unsigned char>(magic[3]));
    for (Index& length : layout.dimensions) {
      for (const unsigned char byte : word()) length = length << 8 | byte;
    }
    left = stored_bytes(layout, code);
  }

  std::string word() {
    std::string four(4, '\0');
    if (bytes.read(four.data(), four.size()) < four.size())
      refuse_file(path, "is truncated within its header");
    return four;
  }

  void read(char* out, std::size_t count) {
    if (bytes.read(out, count) < count) refuse_file(path, "is truncated");
    left -= static_cast<double>(count);
    char next = 0;
    if (left == 0 && bytes.read(&next, 1) > 0) refuse_file(path, "has more entries than its header says");
  }

  fs::path path;
  Unzipped bytes;
  std::string code;
  ArrayLayout layout{{}, Order::kC};
  double left;
};

}  // namespace

bool is_idx(std::string_view start) {
  return start.size() >= 4 && start[0] == 0 && start[1] == 0 && type_codes().contains(start[2]);
}

Input open_idx(const fs::path& path) {
  const IdxFile header(path);
  Input input = streamed_array(path, header.layout, header.code, true, [path]() -> ByteReader {
    return [file = std::make_shared<IdxFile>(path)](char* out, std::size_t count) { file->read(out, count); };
  });
  const auto size = static_cast<double>(size_of_file(path));
  if (open_file(path).peek() == 0 && size < header.left) {
    refuse_file(path, fmt::format("is truncated: too short for {} entries",
                                  describe_dimensions(header.layout.dimensions)));
  }
  check_expansion(path, size, header.left);
  return input;
}

}  // namespace snmf
