#pragma once

#include <string>
#include <string_view>

namespace snmf {

/// Undoes Marc Lehmann's LZF compression, which h5py offers for HDF5 files. Empty if the bytes are damaged.
std::string unpack_lzf(std::string_view packed);

}  // namespace snmf
