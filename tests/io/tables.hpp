#pragma once

#include <zlib.h>

#include "host/io/input.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/scratch.hpp"

namespace snmf::test {

using Names = std::vector<std::string>;

class Tables : public InScratch {
 protected:
  Input open(const std::string& text) {
    return open_input(write("t.csv", text), {.table = options, .choices = choices});
  }
  Matrix read(const std::string& text) { return Matrix(open(text).load().view()); }
  testing::AssertionResult refuses(const std::string& text, const std::string& why) {
    return is_refused([&] { read(text); }, why);
  }

  fs::path gzipped(const std::string& piece, int count) {
    gzFile file = gzopen((folder / "t.csv.gz").c_str(), "wb");
    for (int i = 0; i < count; ++i) gzwrite(file, piece.data(), piece.size());
    gzclose(file);
    return folder / "t.csv.gz";
  }

  TableOptions options;
  Choices choices;
  const Matrix clean = matrix({{7.5, 2, 1200}, {4, 0.25, 6}, {9, 8, 3}});
};

}  // namespace snmf::test
