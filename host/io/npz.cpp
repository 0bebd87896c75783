#include "host/io/npz.hpp"

#include <fmt/format.h>
#include <zip.h>

#include <algorithm>
#include <array>
#include <map>

#include "host/config/json.hpp"
#include "host/io/files.hpp"
#include "host/io/limits.hpp"
#include "host/io/npy.hpp"
#include "host/io/sparse_arrays.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDamaged = "is damaged: its checksum or its compression is wrong";

class MemberStream : private std::streambuf, public std::istream {
 public:
  MemberStream(fs::path name, std::shared_ptr<zip_t> archive, const zip_stat_t& status)
      : std::istream(this),
        name_(std::move(name)),
        left_(static_cast<zip_int64_t>(status.size)),
        archive_(std::move(archive)),
        file_(zip_fopen_index(archive_.get(), status.index, 0), zip_fclose) {
    exceptions(badbit);
  }

 private:
  std::streambuf::int_type underflow() override {
    const zip_int64_t count = file_ ? zip_fread(file_.get(), buffer_.data(), buffer_.size()) : -1;
    left_ -= count;
    // The checksum is tested only by reading past the end.
    char next = 0;
    if (count < 0 || (left_ <= 0 && zip_fread(file_.get(), &next, 1) != 0)) refuse_file(name_, kDamaged);
    if (count == 0) return std::streambuf::traits_type::eof();
    setg(buffer_.data(), buffer_.data(), buffer_.data() + count);
    return std::streambuf::traits_type::to_int_type(buffer_[0]);
  }

  fs::path name_;
  zip_int64_t left_;
  std::shared_ptr<zip_t> archive_;
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_;
  std::array<char, 1 << 16> buffer_{};
};

class Archive {
 public:
  explicit Archive(fs::path path) : path_(std::move(path)) {
    open_file(path_);
    zip_t* const opened = zip_open(path_.c_str(), ZIP_RDONLY, nullptr);
    if (opened == nullptr) refuse_file(path_, "is truncated, or is not a .npz file");
    zip_.reset(opened, zip_discard);
  }

  [[nodiscard]] bool has(const std::string& name) const {
    return zip_name_locate(zip_.get(), (name + ".npy").c_str(), 0) >= 0;
  }

  [[nodiscard]] NpySource source(const std::string& name) const {
    zip_stat_t status;
    if (zip_stat(zip_.get(), (name + ".npy").c_str(), 0, &status) != 0)
      refuse_file(path_, fmt::format("is damaged: it has no array \"{}\"", name));
    check_expansion(path_, static_cast<double>(size_of_file(path_)), static_cast<double>(status.size));
    const fs::path member = fmt::format("{} ({})", path_.string(), name);
    return {member, status.size,
            [member, zip = zip_, status] { return std::make_unique<MemberStream>(member, zip, status); }};
  }

  [[nodiscard]] std::vector<Variable> variables() const {
    std::vector<Variable> found;
    for (zip_int64_t i = 0; i < zip_get_num_entries(zip_.get(), 0) && found.size() <= kMostVariables; ++i) {
      const char* const stored = zip_get_name(zip_.get(), i, 0);
      std::string name = stored != nullptr ? stored : "";
      if (!name.ends_with(".npy")) continue;
      name.resize(name.size() - 4);
      Variable& variable = found.emplace_back(npy_variable(name, source(name)));
      if (variable.description == kDamaged) variable.kind = Variable::kUnopened;
    }
    return found;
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

 private:
  fs::path path_;
  std::shared_ptr<zip_t> zip_;
};

}  // namespace

Input open_npz(const fs::path& path, const std::optional<std::string>& variable) {
  const Archive archive(path);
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
  return sparse_from_arrays(path, formats.at(format), stored_shape(path, open("shape")), open);
}

}  // namespace snmf
