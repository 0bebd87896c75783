#pragma once

#include <string>
#include <vector>

#include "snmf/matrix.hpp"

namespace snmf {

/// The lines of a file that were left out. Neighbours with one reason are kept as a range.
class LeftOutLines {
 public:
  /// An empty reason means that the user asked for it. `start` is how the first line starts.
  void add(Index first, Index last, std::string_view reason, std::string_view start);

  /// Such as `line 1 "Results": above the table`, in order.
  [[nodiscard]] std::vector<std::string> phrases() const;

 private:
  struct Range {
    Index first;
    Index last;
    std::string reason;
    std::string start;
  };
  std::vector<Range> ranges_;
};

}  // namespace snmf
