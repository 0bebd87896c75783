#include "host/io/arrays/hdf5_file.hpp"

#include <fmt/format.h>
#include <hdf5.h>

#include <algorithm>
#include <cstring>

#include "host/core/files.hpp"
#include "host/core/json.hpp"
#include "host/io/limits.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

/// Closes any of HDF5's objects. A failed call gives a negative id, with which later calls fail too.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(id) {}
  ~Handle() { H5Idec_ref(id_); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

hid_t open_for_reading(const fs::path& path) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  open_file(path);
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
  if (file < 0) refuse_file(path, "is truncated, is locked by a writer, or is not an HDF5 file");
  return file;
}

std::vector<double> attribute_numbers(hid_t object, const char* name) {
  constexpr hssize_t kMost = 64;
  const Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
  const hssize_t count = H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute)));
  std::vector<double> values(count > 0 && count <= kMost ? count : 0);
  if (values.empty() || H5Aread(attribute, H5T_NATIVE_DOUBLE, values.data()) < 0) values.clear();
  return values;
}

/// `read(buffer)` reads `count` strings in their stored type, whose length is fixed or variable.
template <class Read>
std::vector<std::string> read_strings(hid_t type, Index count, Read read) {
  if (H5Tget_class(type) != H5T_STRING) return {};
  std::vector<std::string> strings;
  if (H5Tis_variable_str(type) > 0) {
    std::vector<char*> texts(count);
    if (read(texts.data()) < 0) return {};
    for (char* const text : texts) strings.emplace_back(text != nullptr ? text : ""), H5free_memory(text);
    return strings;
  }
  const std::size_t size = H5Tget_size(type);
  std::string all(count * size, '\0');
  if (read(all.data()) < 0) return {};
  for (std::size_t at = 0; at < all.size(); at += size)
    strings.emplace_back(&all[at], strnlen(&all[at], size));
  return strings;
}

struct Hdf5Dataset {
  Hdf5Dataset(hid_t file, const std::string& name)
      : id(H5Dopen2(file, name.c_str(), H5P_DEFAULT)), space(H5Dget_space(id)), type(H5Dget_type(id)) {
    extents.resize(std::max(0, H5Sget_simple_extent_ndims(space)));
    H5Sget_simple_extent_dims(space, extents.data(), nullptr);
    const H5T_class_t kind = H5Tget_class(type);
    const bool is_unsigned = kind == H5T_INTEGER && H5Tget_sign(type) == H5T_SGN_NONE;
    // h5py writes a bool as an enum.
    if (kind == H5T_FLOAT || kind == H5T_INTEGER || (kind == H5T_ENUM && H5Tget_nmembers(type) == 2)) {
      code = fmt::format("{}{}", kind == H5T_FLOAT ? 'f' : (is_unsigned ? 'u' : 'i'), H5Tget_size(type));
    }
  }

  [[nodiscard]] std::vector<Index> dimensions() const { return {extents.begin(), extents.end()}; }

  [[nodiscard]] bool is_elsewhere() const {
    const Handle creation(H5Dget_create_plist(id));
    return H5Pget_external_count(creation) > 0 || H5Pget_layout(creation) == H5D_VIRTUAL;
  }

  [[nodiscard]] Variable variable(const std::string& name) const {
    if (is_elsewhere()) return {name, "stored in other files", Variable::kUnopened};
    if (H5Tget_class(type) == H5T_COMPOUND) return {name, "records or complex numbers", Variable::kUnopened};
    if (!held_type(code) || extents.empty()) return {name, "no array of real numbers", Variable::kOther};
    return {name, describe_dimensions(dimensions())};
  }

  Handle id;
  Handle space;
  Handle type;
  std::vector<hsize_t> extents;
  std::string code;
};

/// netCDF's packing: value = stored * scale + offset, and the stored values in `absent` mean missing.
struct Packing {
  std::vector<double> absent;
  double scale = 1;
  double offset = 0;

  explicit Packing(const Hdf5Dataset& dataset) {
    for (const char* name : {"_FillValue", "missing_value"}) {
      for (const double value : attribute_numbers(dataset.id, name))
        absent.push_back(dataset.code == "f4" ? static_cast<float>(value) : value);
    }
    for (const double value : attribute_numbers(dataset.id, "scale_factor")) scale = value;
    for (const double value : attribute_numbers(dataset.id, "add_offset")) offset = value;
  }

  [[nodiscard]] bool is_scaled() const { return scale != 1 || offset != 0; }

  /// The smallest type that holds the real numbers, and NaN if need be.
  [[nodiscard]] EntryPointer held(EntryPointer stored) const {
    if (is_scaled() || std::holds_alternative<double*>(stored)) return static_cast<double*>(nullptr);
    return absent.empty() ? stored : static_cast<float*>(nullptr);
  }

  template <class T>
  void unpack(T* entries, Index count) const {
    if constexpr (std::is_floating_point_v<T>) {
      if (absent.empty() && !is_scaled()) return;
      std::transform(entries, entries + count, entries, [&](T value) {
        return static_cast<T>(std::ranges::count(absent, value) > 0 ? NAN : value * scale + offset);
      });
    }
  }
};

hid_t memory_type(EntryPointer entries) {
  return std::array{H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE, H5T_NATIVE_UINT8, H5T_NATIVE_UINT16}.at(
      entries.index());
}

class Slabs {
 public:
  Slabs(const fs::path& path, const std::string& name)
      : path_(path),
        file_(open_for_reading(path)),
        dataset_(file_, name),
        packing_(dataset_),
        start_(dataset_.extents.size()) {}

  void read(EntryPointer out, Index count) {
    std::vector<hsize_t> extents = dataset_.extents;
    extents.at(0) = count;
    const Handle memory(H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr));
    H5Sselect_hyperslab(dataset_.space, H5S_SELECT_SET, start_.data(), nullptr, extents.data(), nullptr);
    void* const target = std::visit([](auto* data) -> void* { return data; }, out);
    if (H5Dread(dataset_.id, memory_type(out), memory, dataset_.space, H5P_DEFAULT, target) < 0) {
      refuse_file(path_,
                  "is damaged, or is compressed by a filter that HDF5 lacks here; gzip is always there");
    }
    std::visit([&](auto* data) { packing_.unpack(data, H5Sget_simple_extent_npoints(memory)); }, out);
    start_[0] += count;
  }

 private:
  fs::path path_;
  Handle file_;
  Hdf5Dataset dataset_;
  Packing packing_;
  std::vector<hsize_t> start_;
};

}  // namespace

Hdf5File::Hdf5File(fs::path path) : path_(std::move(path)) {
  const auto add = [](hid_t root, const char* name, const H5L_info_t* link, void* self) -> herr_t {
    constexpr std::ptrdiff_t kMostDepth = 64;
    auto& file = *static_cast<Hdf5File*>(self);
    if (std::ranges::count(std::string_view(name), '/') >= kMostDepth) return 2;
    if (link->type != H5L_TYPE_HARD) return 0;
    const H5I_type_t kind = H5Iget_type(Handle(H5Oopen(root, name, H5P_DEFAULT)));
    if (kind == H5I_GROUP) {
      file.groups_.emplace_back(name);
    } else if (kind == H5I_DATASET) {
      file.datasets_[name] = Hdf5Dataset(root, name).variable(name);
    } else if (kind != H5I_DATATYPE) {
      file.datasets_[name] = {name, "cannot be opened: it is damaged, or needs a newer HDF5",
                              Variable::kUnopened};
    }
    return file.datasets_.size() > kMostVariables ? 1 : 0;
  };
  const herr_t status = H5Lvisit(Handle(open_for_reading(path_)), H5_INDEX_NAME, H5_ITER_INC, add, this);
  if (status < 0) refuse_file(path_, "is damaged");
  if (status == 2) refuse_file(path_, "nests its groups past the limit of 64");
}

Input Hdf5File::array(const std::string& name, Order order) const {
  if (!datasets_.contains(name) || datasets_.at(name).kind != Variable::kNumeric)
    refuse_file(path_, fmt::format("is damaged: it has no array of real numbers named {}", brief(name)));
  const Handle file(open_for_reading(path_));
  const Hdf5Dataset dataset(file, name);
  const Packing packing(dataset);
  ArrayLayout layout{dataset.dimensions(), order};
  if (order == Order::kMatlab) std::ranges::reverse(layout.dimensions);
  Input input = array_input(path_, layout, packing.held(held_type(dataset.code).value_or(EntryPointer{})),
                            [path = path_, name]() -> SlabReader {
                              return [slabs = std::make_shared<Slabs>(path, name)](
                                         EntryPointer out, Index count) { slabs->read(out, count); };
                            });
  check_expansion(path_, static_cast<double>(size_of_file(path_)), stored_bytes(layout, dataset.code));
  if (!packing.absent.empty())
    input.reading.notes.push_back(fmt::format("{:g} is missing", packing.absent.front()));
  if (packing.is_scaled())
    input.reading.notes.push_back(fmt::format("times {:g}, plus {:g}", packing.scale, packing.offset));
  return input;
}

std::vector<std::string> Hdf5File::strings(const std::string& name, Index count) const {
  if (!datasets_.contains(name)) return {};
  const Handle file(open_for_reading(path_));
  const Hdf5Dataset dataset(file, name);
  if (dataset.is_elsewhere() || dataset.dimensions() != std::vector{count}) return {};
  check_expansion(
      path_, static_cast<double>(size_of_file(path_)),
      static_cast<double>(count) * static_cast<double>(H5Tget_size(dataset.type) + sizeof(std::string)));
  return read_strings(dataset.type, count, [&](void* buffer) {
    return H5Dread(dataset.id, dataset.type, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer);
  });
}

std::vector<double> Hdf5File::numbers_of(const std::string& group, const char* attribute) const {
  const Handle file(open_for_reading(path_));
  return attribute_numbers(Handle(H5Gopen2(file, group.c_str(), H5P_DEFAULT)), attribute);
}

std::string Hdf5File::text_of(const std::string& group, const char* attribute) const {
  constexpr std::size_t kMostBytes = 1 << 16;
  const Handle file(open_for_reading(path_));
  const Handle stored(H5Aopen_by_name(file, group.c_str(), attribute, H5P_DEFAULT, H5P_DEFAULT));
  const Handle type(H5Aget_type(stored));
  if (H5Sget_simple_extent_npoints(Handle(H5Aget_space(stored))) != 1 || H5Tget_size(type) > kMostBytes)
    return "";
  const std::vector<std::string> texts =
      read_strings(type, 1, [&](void* buffer) { return H5Aread(stored, type, buffer); });
  return texts.empty() ? "" : texts.front();
}

}  // namespace snmf
