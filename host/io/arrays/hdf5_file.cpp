#include "host/io/arrays/hdf5_file.hpp"

#include <fmt/format.h>
#include <hdf5.h>

#include <algorithm>
#include <cstring>

#include "host/core/files.hpp"
#include "host/core/json.hpp"
#include "host/io/arrays/lzf.hpp"
#include "host/io/arrays/packing.hpp"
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

/// An HDF5 filter that only unpacks. It returns the new length, or 0 for a failure.
std::size_t lzf_filter(unsigned /*flags*/, std::size_t /*count*/, const unsigned* /*parameters*/,
                       std::size_t bytes, std::size_t* capacity, void** buffer) noexcept try {
  const std::string plain = unpack_lzf({static_cast<const char*>(*buffer), bytes});
  void* const larger = plain.empty() ? nullptr : H5resize_memory(*buffer, plain.size());
  if (larger == nullptr) return 0;
  *buffer = std::memcpy(larger, plain.data(), plain.size());
  *capacity = plain.size();
  return plain.size();
} catch (const std::bad_alloc&) {
  return 0;
}

hid_t open_for_reading(const fs::path& path) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  // h5py brings this filter with it, so its users do not know that HDF5 lacks it.
  constexpr H5Z_filter_t kLzf = 32000;
  static constexpr H5Z_class2_t kFilter{H5Z_CLASS_T_VERS, kLzf, 0, 1, "lzf", nullptr, nullptr, lzf_filter};
  [[maybe_unused]] static const bool has_lzf = H5Zfilter_avail(kLzf) > 0 || H5Zregister(&kFilter) >= 0;
  open_file(path);
  // A reader needs no lock, and some network file systems have none to give.
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_file_locking(access, false, true);
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, access);
  if (file < 0) refuse_file(path, "is truncated, is still being written, or is not an HDF5 file");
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

std::string attribute_text(hid_t object, const char* name) {
  constexpr std::size_t kMostBytes = 1 << 16;
  const Handle stored(H5Aopen(object, name, H5P_DEFAULT));
  const Handle type(H5Aget_type(stored));
  if (H5Sget_simple_extent_npoints(Handle(H5Aget_space(stored))) != 1 || H5Tget_size(type) > kMostBytes)
    return "";
  const std::vector<std::string> texts =
      read_strings(type, 1, [&](void* buffer) { return H5Aread(stored, type, buffer); });
  return texts.empty() ? "" : texts.front();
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

Packing packing_of(hid_t file, const Hdf5Dataset& dataset) {
  double fill = NAN;
  H5Pget_fill_value(Handle(H5Dget_create_plist(dataset.id)), H5T_NATIVE_DOUBLE, &fill);
  const auto attribute = [&](const char* name) -> Packing::Attribute {
    const Handle type(H5Aget_type(Handle(H5Aopen(dataset.id, name, H5P_DEFAULT))));
    return {attribute_numbers(dataset.id, name), H5Tget_class(type) == H5T_FLOAT,
            attribute_text(dataset.id, name)};
  };
  // Before version 4.4.1, netCDF marked its files only by filling them with its defaults.
  const bool is_netcdf = H5Aexists(file, "_NCProperties") > 0 || fill == netcdf_default_fill(dataset.code);
  return {dataset.code, attribute, is_netcdf};
}

constexpr const char* kUnreadable =
    "is damaged, or is compressed by a filter that HDF5 lacks here; gzip and lzf are always there";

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
        packing_(packing_of(file_, dataset_)),
        start_(dataset_.extents.size()) {}

  void read(EntryPointer out, Index count) {
    std::vector<hsize_t> extents = dataset_.extents;
    extents.at(0) = count;
    const Handle memory(H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr));
    H5Sselect_hyperslab(dataset_.space, H5S_SELECT_SET, start_.data(), nullptr, extents.data(), nullptr);
    void* const target = std::visit([](auto* data) -> void* { return data; }, out);
    if (H5Dread(dataset_.id, memory_type(out), memory, dataset_.space, H5P_DEFAULT, target) < 0)
      refuse_file(path_, kUnreadable);
    packing_.unpack(out, H5Sget_simple_extent_npoints(memory));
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

Hdf5File::Hdf5File(fs::path path, std::string hidden) : hidden_(std::move(hidden)), path_(std::move(path)) {
  list_below(Handle(open_for_reading(path_)), "");
}

void Hdf5File::list(hid_t file, const std::string& name) {
  const H5I_type_t kind = H5Iget_type(Handle(H5Oopen(file, name.c_str(), H5P_DEFAULT)));
  if (kind == H5I_GROUP) {
    groups_.insert(name);
  } else if (kind == H5I_DATASET) {
    datasets_[name] = Hdf5Dataset(file, name).variable(name);
  } else if (kind != H5I_DATATYPE) {
    datasets_[name] = {name, "cannot be opened: it is damaged, or needs a newer HDF5", Variable::kUnopened};
  }
}

void Hdf5File::list_below(hid_t group, const std::string& prefix) {
  constexpr std::ptrdiff_t kMostDepth = 64;
  const Handle file(H5Iget_file_id(group));
  auto add = [&](std::string_view name, H5L_type_t link) -> herr_t {
    if (std::ranges::count(name, '/') >= kMostDepth) return 2;
    if (link == H5L_TYPE_HARD && (hidden_.empty() || !name.starts_with(hidden_)))
      list(file, prefix + std::string(name));
    return datasets_.size() > kMostVariables ? 1 : 0;
  };
  const auto visit = [](hid_t, const char* name, const H5L_info_t* link, void* f) {
    return (*static_cast<decltype(add)*>(f))(name, link->type);
  };
  const herr_t status = H5Lvisit(group, H5_INDEX_NAME, H5_ITER_INC, visit, &add);
  if (status < 0) refuse_file(path_, "is damaged");
  if (status == 2) refuse_file(path_, "nests its groups past the limit of 64");
}

void Hdf5File::follow(const std::string& name) {
  const Handle file(open_for_reading(path_));
  bool leads_outside = false;
  const auto stop = [](const char*, const char*, const char*, const char*, unsigned*, hid_t,
                       void* flag) -> herr_t {
    *static_cast<bool*>(flag) = true;
    return -1;
  };
  const Handle links(H5Pcreate(H5P_LINK_ACCESS));
  H5Pset_elink_cb(links, stop, &leads_outside);
  const Handle object(H5Oopen(file, name.c_str(), links));
  if (leads_outside)
    refuse_file(path_,
                fmt::format("has {} as a link to another file, which is not followed; give that file itself",
                            brief(name)));
  if (object < 0) return;
  list(file, name);
  if (groups_.contains(name)) list_below(object, name + "/");
}

std::vector<Index> Hdf5File::dimensions(const std::string& dataset) const {
  return Hdf5Dataset(Handle(open_for_reading(path_)), dataset).dimensions();
}

Input Hdf5File::array(const std::string& name, Order order) const {
  if (!datasets_.contains(name) || datasets_.at(name).kind != Variable::kNumeric)
    refuse_file(path_, fmt::format("is damaged: it has no array of real numbers named {}", brief(name)));
  const Handle file(open_for_reading(path_));
  const Hdf5Dataset dataset(file, name);
  const Packing packing = packing_of(file, dataset);
  ArrayLayout layout{dataset.dimensions(), order};
  if (order == Order::kMatlab) std::ranges::reverse(layout.dimensions);
  Input input = array_input(path_, layout, packing.held(held_type(dataset.code).value_or(EntryPointer{})),
                            [path = path_, name]() -> SlabReader {
                              return [slabs = std::make_shared<Slabs>(path, name)](
                                         EntryPointer out, Index count) { slabs->read(out, count); };
                            });
  check_expansion(path_, static_cast<double>(size_of_file(path_)), stored_bytes(layout, dataset.code));
  input.reading.notes = packing.notes();
  return input;
}

std::vector<std::string> Hdf5File::strings(const std::string& name, const std::string& field) const {
  if (!datasets_.contains(name)) return {};
  const Handle file(open_for_reading(path_));
  const Hdf5Dataset dataset(file, name);
  if (dataset.is_elsewhere() || dataset.extents.size() != 1) return {};
  const Index count = dataset.dimensions()[0];
  check_expansion(
      path_, static_cast<double>(size_of_file(path_)),
      static_cast<double>(count) * static_cast<double>(H5Tget_size(dataset.type) + sizeof(std::string)));
  const Handle type(field.empty()
                        ? H5Tcopy(dataset.type)
                        : H5Tget_member_type(dataset.type, H5Tget_member_index(dataset.type, field.c_str())));
  const auto read_as = [&](hid_t held, void* buffer) {
    const Handle record(H5Tcreate(H5T_COMPOUND, H5Tget_size(held)));
    H5Tinsert(record, field.c_str(), 0, held);
    const herr_t status =
        H5Dread(dataset.id, field.empty() ? held : record, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer);
    if (status < 0) refuse_file(path_, kUnreadable);
    return status;
  };
  if (H5Tget_class(type) != H5T_INTEGER)
    return read_strings(type, count, [&](void* buffer) { return read_as(type, buffer); });
  std::vector<std::int64_t> numbers(count);
  read_as(H5T_NATIVE_INT64, numbers.data());
  std::vector<std::string> texts(count);
  std::ranges::transform(numbers, texts.begin(), [](std::int64_t number) { return std::to_string(number); });
  return texts;
}

std::vector<double> Hdf5File::numbers_of(const std::string& object, const char* attribute) const {
  const Handle file(open_for_reading(path_));
  return attribute_numbers(Handle(H5Oopen(file, object.c_str(), H5P_DEFAULT)), attribute);
}

std::string Hdf5File::text_of(const std::string& object, const char* attribute) const {
  const Handle file(open_for_reading(path_));
  return attribute_text(Handle(H5Oopen(file, object.c_str(), H5P_DEFAULT)), attribute);
}

bool Hdf5File::refers_only_to(const std::string& name, const char* attribute,
                              const std::set<std::string>& texts) const {
  const Handle file(open_for_reading(path_));
  const Hdf5Dataset dataset(file, name);
  if (dataset.is_elsewhere() || H5Tequal(dataset.type, H5T_STD_REF_OBJ) <= 0) return false;
  const hssize_t count = std::max<hssize_t>(0, H5Sget_simple_extent_npoints(dataset.space));
  check_expansion(path_, static_cast<double>(size_of_file(path_)),
                  static_cast<double>(count) * sizeof(hobj_ref_t));
  std::vector<hobj_ref_t> references(count);
  if (H5Dread(dataset.id, H5T_STD_REF_OBJ, H5S_ALL, H5S_ALL, H5P_DEFAULT, references.data()) < 0)
    return false;
  return std::ranges::all_of(references, [&](const hobj_ref_t& reference) {
    return texts.contains(
        attribute_text(Handle(H5Rdereference2(file, H5P_DEFAULT, H5R_OBJECT, &reference)), attribute));
  });
}

}  // namespace snmf
