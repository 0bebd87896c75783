#pragma once

#include "host/io/input.hpp"

namespace snmf::test {

inline Matrix read(const std::filesystem::path& path, const ReadOptions& options = {},
                   Storage keep = Storage::kInMemory) {
  return Matrix(as_dense(open_input(path, options)).load(keep).view());
}

}  // namespace snmf::test
