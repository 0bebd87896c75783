#pragma once

#include "host/io/input.hpp"

namespace snmf::test {

inline Matrix read(const std::filesystem::path& path, const ReadOptions& options = {},
                   Keep keep = Keep::kInMemory) {
  return Matrix(as_dense(open_input(path, options)).load(keep).view());
}

}  // namespace snmf::test
