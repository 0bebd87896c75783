#include "host/io/arrays/formats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "host/core/files.hpp"
#include "host/core/json.hpp"
#include "host/io/archive.hpp"
#include "host/io/arrays/npy.hpp"
#include "host/io/arrays/sparse_arrays.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

/// A stream over the archive's current member.
class MemberStream : private std::streambuf, public std::istream {
 public:
  MemberStream(fs::path name, std::shared_ptr<Archive> archive)
      : std::istream(this), name_(std::move(name)), archive_(std::move(archive)) {
    exceptions(badbit);
  }

 private:
  std::streambuf::int_type underflow() override {
    const std::size_t count = archive_->read(buffer_.data(), buffer_.size(), name_);
    if (count == 0) return std::streambuf::traits_type::eof();
    setg(buffer_.data(), buffer_.data(), buffer_.data() + count);
    return std::streambuf::traits_type::to_int_type(buffer_[0]);
  }

  fs::path name_;
  std::shared_ptr<Archive> archive_;
  std::array<char, 1 << 16> buffer_{};
};

class NpzFile {
 public:
  explicit NpzFile(fs::path path) : path_(std::move(path)) {
    const auto archive = std::make_shared<Archive>(path_);
    while (variables_.size() <= kMostVariables && archive->next()) {
      if (!archive->name().ends_with(".npy")) continue;
      archive->check_member_size();
      const std::string name = archive->name().substr(0, archive->name().size() - 4);
      if (!sizes_.emplace(name, archive->size()).second)
        refuse_file(path_, fmt::format("has two arrays named {}", brief(name)));
      const fs::path member = shown(name);
      Variable& variable = variables_.emplace_back(npy_variable(
          name, {member, archive->size(), [&] { return std::make_unique<MemberStream>(member, archive); }}));
      if (variable.description == Archive::kDamaged) variable.kind = Variable::kUnopened;
    }
  }

  [[nodiscard]] bool has(const std::string& name) const { return sizes_.contains(name); }
  [[nodiscard]] const std::vector<Variable>& variables() const { return variables_; }

  [[nodiscard]] NpySource source(const std::string& name) const {
    if (!has(name)) refuse_file(path_, fmt::format("is damaged: it has no array \"{}\"", name));
    return {shown(name), sizes_.at(name), [path = path_, member = shown(name), name] {
              auto archive = std::make_shared<Archive>(path);
              while (archive->name() != name + ".npy") {
                if (!archive->next()) refuse_file(path, "changed while it was read");
              }
              return std::make_unique<MemberStream>(member, std::move(archive));
            }};
  }

  /// Such as "csr", stored as bytes or as UTF-32.
  [[nodiscard]] std::string format() const {
    const NpySource stored = source("format");
    const auto stream = stored.open();
    read_npy_header(stored.name, *stream);
    std::string letters(32, '\0');
    stream->read(letters.data(), std::ssize(letters));
    std::erase(letters, '\0');
    return letters;
  }

  [[nodiscard]] bool holds_booleans(const std::string& name) const {
    const NpySource stored = source(name);
    return read_npy_header(stored.name, *stored.open()).text.find("b1") != std::string::npos;
  }

 private:
  [[nodiscard]] fs::path shown(const std::string& name) const {
    return fmt::format("{} ({})", path_.string(), name);
  }

  fs::path path_;
  std::map<std::string, std::uintmax_t> sizes_;
  std::vector<Variable> variables_;
};

/// Repeated entries are added, but in SciPy a sum of booleans is a boolean.
Input with_sums_as_booleans(Input sparse) {
  sparse.read = [read = sparse.read](Storage keep) {
    const LoadedMatrix sums = read(keep);
    std::vector<SparseMatrix::Entry> entries;
    sums.data().sparse()->for_each([&](Index row, Index column, double) {
      entries.push_back({static_cast<std::int32_t>(row), static_cast<std::int32_t>(column), 1});
    });
    return LoadedMatrix(SparseMatrix(sums.shape(), std::move(entries)));
  };
  return sparse;
}

}  // namespace

Input open_npz(const fs::path& path, const std::optional<std::string>& variable) {
  const NpzFile archive(path);
  if (variable || !archive.has("format") || !archive.has("shape")) {
    const std::string name = choose_variable(path, archive.variables(), variable);
    return named(open_npy(archive.source(name)), name);
  }
  const std::map<std::string, SparseFormat> formats{
      {"csr", SparseFormat::kByRows},
      {"csc", SparseFormat::kByColumns},
      {"coo", archive.has("coords") ? SparseFormat::kCoordinates : SparseFormat::kRowsAndColumns}};
  const std::string format = archive.format();
  if (!formats.contains(format))
    refuse_file(path, fmt::format("holds a matrix in the format {}; save its tocsr()", brief(format)));
  const auto open = [archive](const std::string& name) { return open_npy(archive.source(name)); };
  Input input = sparse_from_arrays(path, formats.at(format), stored_shape(path, open("shape")), open);
  return archive.holds_booleans("data") ? with_sums_as_booleans(std::move(input)) : input;
}

}  // namespace snmf
