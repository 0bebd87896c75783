#include "host/core/nearest.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>

namespace snmf {
namespace {

/// Levenshtein's distance, less the square of the longest run of three or more letters that the two share, so
/// that "n_restarts" and "iterations" find "restarts" and "max_iter".
int unlikeness(std::string_view a, std::string_view b) {
  std::vector<int> edits(b.size() + 1);
  std::vector<int> runs(b.size() + 1);
  std::iota(edits.begin(), edits.end(), 0);
  int longest_run = 0;
  for (const char letter : a) {
    const std::vector<int> edits_above = edits;
    const std::vector<int> runs_above = runs;
    ++edits[0];
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const bool same = std::tolower(static_cast<unsigned char>(letter)) == b[j - 1];
      edits[j] = std::min({edits_above[j] + 1, edits[j - 1] + 1, edits_above[j - 1] + (same ? 0 : 1)});
      runs[j] = same ? runs_above[j - 1] + 1 : 0;
      longest_run = std::max(longest_run, runs[j]);
    }
  }
  // A shared run counts most where it is a whole word of the choice.
  const std::string_view last_word = b.substr(b.rfind('_') + 1);
  if (last_word.size() >= 3 && a.find(last_word) != std::string_view::npos) ++longest_run;
  return edits.back() - (longest_run >= 3 ? longest_run * longest_run : 0);
}

}  // namespace

std::string nearest(std::string_view typed, const std::vector<std::string>& choices) {
  constexpr std::size_t kLongest = 100;
  return *std::ranges::min_element(
      choices, {}, [&](const std::string& choice) { return unlikeness(typed.substr(0, kLongest), choice); });
}

}  // namespace snmf
