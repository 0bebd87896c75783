// What the readers of MATLAB's files share. matio reads versions 4 to 7, and HDF5 alone reads 7.3.
#pragma once

#include "host/io/arrays/array.hpp"

namespace snmf {

inline Variable incidental_variable(const std::string& name) {
  return {name, "text, or one number", Variable::kOther};
}

/// A variable that is no array. `matlab_class` is such as "table", or is empty if it is not known.
Variable matlab_object(const std::string& name, const std::string& matlab_class);

/// The tables, strings and other objects in a file of version 5 to 7, whose names matio does not read. Throws
/// InputError if the file is truncated, which matio would read as zeros.
std::vector<Variable> matlab_objects_in(const std::filesystem::path& path);

Input open_matlab_hdf5(const std::filesystem::path& path, const std::optional<std::string>& variable);

}  // namespace snmf
