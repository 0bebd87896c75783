// An instance's tally from those of its blocks.
//
// Merging depends a little on its order, so that is fixed: the blocks of each span in turn, and then the
// spans in turn. Spans can thus be merged side by side.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "host/uniqueness/restart_tally.hpp"

namespace snmf {

/// Takes serialised tallies in the order of their restarts.
class MergedTally {
 public:
  void add(std::string_view bytes);
  /// One must have been added.
  [[nodiscard]] std::string bytes() const;

 private:
  std::optional<RestartTally> whole_;
};

/// A whole number of blocks, whose tallies fit in one unit.
Index restarts_per_span(Index block_size);

/// All of it on this thread. `bytes_of` gives the tally of the block that begins at a restart.
RestartTally tally_of_blocks(Index restarts, Index block_size,
                             const std::function<std::string(Index)>& bytes_of);

}  // namespace snmf
