#pragma once

#include <string>
#include <vector>

#include "snmf/matrix.hpp"

namespace snmf {

/// The lines, rows or columns of an input that were left out. Neighbours with one reason are kept as a range.
class LeftOut {
 public:
  /// An empty reason means that the user asked for it. `start` is the first one's label, or how it starts.
  void add(Index first, Index last, std::string_view reason, std::string_view start);

  /// Such as `line 1 "Results": above the table`, in order, where "line" is the `noun`.
  [[nodiscard]] std::vector<std::string> phrases(std::string_view noun) const;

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
