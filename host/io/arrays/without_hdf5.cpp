// Stands in for hdf5.cpp and matlab.cpp in a build without their libraries.
#include "host/core/files.hpp"
#include "host/io/arrays/formats.hpp"

namespace snmf {

Input open_matlab(const std::filesystem::path& path, const std::optional<std::string>& /*variable*/) {
  refuse_file(path, "needs a build with matio and HDF5 (libmatio-dev and libhdf5-dev); or save it as .npy");
}

Input open_hdf5(const std::filesystem::path& path, const std::optional<std::string>& variable) {
  return open_matlab(path, variable);
}

}  // namespace snmf
