#include "host/io/left_out.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/core/json.hpp"

namespace snmf {

void LeftOut::add(Index first, Index last, std::string_view reason, std::string_view start) {
  if (!ranges_.empty() && ranges_.back().last + 1 == first && ranges_.back().reason == reason) {
    ranges_.back().last = last;
  } else {
    ranges_.push_back({first, last, std::string(reason), start.empty() ? "" : " " + brief(start)});
  }
}

std::vector<std::string> LeftOut::phrases(std::string_view noun) const {
  std::vector<Range> ranges = ranges_;
  std::ranges::sort(ranges, {}, &Range::first);
  std::vector<std::string> phrases(ranges.size());
  std::ranges::transform(ranges, phrases.begin(), [&](const Range& range) {
    return fmt::format("{} {}{}{}{}{}", noun, range.first, range.start,
                       range.last > range.first ? fmt::format(" to {} {}", noun, range.last) : "",
                       range.reason.empty() ? "" : ": ", range.reason);
  });
  return phrases;
}

}  // namespace snmf
