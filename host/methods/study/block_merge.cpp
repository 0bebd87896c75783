#include "host/methods/study/block_merge.hpp"

#include <algorithm>

#include "host/engine/codec.hpp"

namespace snmf {

void MergedTally::add(std::string_view bytes) {
  auto later = from_bytes<RestartTally>(bytes);
  if (whole_) {
    whole_->merge(std::move(later));
  } else {
    whole_ = std::move(later);
  }
}

std::string MergedTally::bytes() const { return to_bytes(whole_.value()); }

Index restarts_per_span(Index block_size) {
  // Only a small matrix has large blocks, and so small tallies.
  constexpr Index kBlockSizeForEach = 1024;
  return block_size * std::max<Index>(1, block_size / kBlockSizeForEach);
}

RestartTally tally_of_blocks(Index restarts, Index block_size,
                             const std::function<std::string(Index)>& bytes_of) {
  const Index span = restarts_per_span(block_size);
  MergedTally whole;
  for (Index first = 0; first < restarts; first += span) {
    MergedTally part;
    for (Index block = first; block < std::min(first + span, restarts); block += block_size)
      part.add(bytes_of(block));
    whole.add(part.bytes());
  }
  return from_bytes<RestartTally>(whole.bytes());
}

}  // namespace snmf
