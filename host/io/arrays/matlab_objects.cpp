#include <zlib.h>

#include "host/core/files.hpp"
#include "host/io/arrays/matlab.hpp"
#include "host/io/tables/cell.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

/// From version 5 to 7, a file is a header followed by elements that each state their type and length.
class MatElements {
 public:
  explicit MatElements(fs::path path) : path_(std::move(path)), file_(open_file(path_)) {
    file_.read(header_.data(), std::ssize(header_));
  }

  std::vector<Variable> objects() {
    std::vector<Variable> found;
    if (!header_.starts_with("MATLAB 5")) return found;
    std::uintmax_t end = header_.size();
    for (std::string start = bytes_at(end); start.size() >= kTagBytes && found.size() <= kMostVariables;
         start = bytes_at(end)) {
      end += kTagBytes + word(start, 4);
      if (word(start, 0) == kCompressedType) start = inflated(start.substr(kTagBytes));
      // The flags, which have the class, follow the element's tag and their own.
      if ((word(start, 2 * kTagBytes) & 255) != kObjectClass) continue;
      std::size_t place = 3 * kTagBytes;
      const std::string name = take_text(start, place);
      take_text(start, place);  // The type system, "MCOS".
      found.push_back(matlab_object(name, take_text(start, place)));
    }
    if (end > size_of_file(path_)) refuse_file(path_, "is truncated");
    return found;
  }

 private:
  static constexpr std::uint32_t kCompressedType = 15;
  static constexpr std::uint32_t kObjectClass = 17;
  static constexpr std::size_t kTagBytes = 8;
  /// Enough for an element's names.
  static constexpr std::size_t kStartBytes = 1024;

  std::string bytes_at(std::uintmax_t place) {
    std::string bytes(kStartBytes, '\0');
    file_.clear();
    file_.seekg(static_cast<std::streamoff>(place)).read(bytes.data(), std::ssize(bytes));
    return bytes.substr(0, file_.gcount());
  }

  /// As much as the start of a stream gives, followed by zeros.
  static std::string inflated(const std::string& start) {
    std::string bytes(kStartBytes, '\0');
    uLongf length = bytes.size();
    uncompress(reinterpret_cast<Bytef*>(bytes.data()), &length, reinterpret_cast<const Bytef*>(start.data()),
               start.size());
    return bytes;
  }

  /// 0 past the end.
  [[nodiscard]] std::uint32_t word(const std::string& bytes, std::size_t place) const {
    std::uint32_t value = 0;
    if (place < bytes.size()) bytes.copy(reinterpret_cast<char*>(&value), sizeof value, place);
    return header_.back() == 'M' ? value : __builtin_bswap32(value);
  }

  /// Moves `place` past a text's element. One of up to four bytes lies within its tag.
  std::string take_text(const std::string& bytes, std::size_t& place) const {
    const std::size_t short_length = word(bytes, place) >> 16;
    const std::size_t length = short_length > 0 ? short_length : word(bytes, place + 4);
    const std::size_t first = place + (short_length > 0 ? 4 : kTagBytes);
    place = (first + length + kTagBytes - 1) / kTagBytes * kTagBytes;
    return bytes.substr(std::min(first, bytes.size()), length);
  }

  fs::path path_;
  std::ifstream file_;
  std::string header_ = std::string(128, '\0');
};

}  // namespace

Variable matlab_object(const std::string& name, const std::string& matlab_class) {
  if (is_one_of(matlab_class, {"char", "string", "categorical", "datetime", "duration"}))
    return incidental_variable(name);
  return {name, "a cell array, a table or another object; save it as a matrix", Variable::kUnopened};
}

std::vector<Variable> matlab_objects_in(const fs::path& path) { return MatElements(path).objects(); }

}  // namespace snmf
