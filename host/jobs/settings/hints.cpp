#include "host/jobs/settings/hints.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace snmf {
namespace {

/// Other tools' and the literature's names for ours, as `bare` spells them.
constexpr auto kSynonyms =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"kullbackleibler", "kl"},
                                                                  {"kldivergence", "kl"},
                                                                  {"poisson", "kl"},
                                                                  {"itakurasaito", "is"},
                                                                  {"euclidean", "frobenius"},
                                                                  {"leastsquares", "frobenius"},
                                                                  {"cd", "coordinate"},
                                                                  {"hals", "coordinate"},
                                                                  {"mu", "multiplicative"},
                                                                  {"ncomponents", "rank"},
                                                                  {"components", "rank"},
                                                                  {"iterations", "maxiter"},
                                                                  {"maxiterations", "maxiter"},
                                                                  {"tolerance", "tol"},
                                                                  {"randomstate", "seed"},
                                                                  {"nrestarts", "restarts"},
                                                                  {"nrun", "restarts"},
                                                                  {"njobs", "threads"},
                                                                  {"betaloss", "loss"},
                                                                  {"output", "out"},
                                                                  {"gpu", "cuda"},
                                                                  {"custom", "given"},
                                                                  {"32", "float32"},
                                                                  {"64", "float64"},
                                                                  {"single", "float32"},
                                                                  {"double", "float64"},
                                                                  {"true", "on"},
                                                                  {"false", "off"},
                                                                  {"true", "yes"},
                                                                  {"false", "no"},
                                                                  {"sparsityw", "sparsenessw"},
                                                                  {"sparsityh", "sparsenessh"},
                                                                  {"sparsity", "sparsenessw"},
                                                                  {"sparsity", "sparsenessh"},
                                                                  {"fixw", "fixedw"},
                                                                  {"gray", "grey"}});

/// In lower case, with only its letters and digits.
std::string bare(std::string_view name) {
  constexpr std::size_t kLongest = 100;
  std::string result;
  for (const unsigned char letter : name.substr(0, kLongest)) {
    if (std::isalnum(letter) != 0) result += static_cast<char>(std::tolower(letter));
  }
  return result;
}

/// Whether one letter is added, left out or wrong, or two neighbours have changed places.
bool is_one_slip(std::string_view a, std::string_view b) {
  while (!a.empty() && !b.empty() && a.front() == b.front()) a.remove_prefix(1), b.remove_prefix(1);
  while (!a.empty() && !b.empty() && a.back() == b.back()) a.remove_suffix(1), b.remove_suffix(1);
  return (a.size() <= 1 && b.size() <= 1) || (a.size() == 2 && b.size() == 2 && a[0] == b[1] && a[1] == b[0]);
}

/// Whether they differ in one last letter or digit, which names the factor or the variant: init_w is not
/// init_h.
bool are_siblings(std::string_view a, std::string_view b) {
  constexpr std::string_view kMarks = "wh0123456789";
  return a.size() == b.size() && a.substr(0, a.size() - 1) == b.substr(0, b.size() - 1) &&
         kMarks.find(a.back()) != std::string_view::npos && kMarks.find(b.back()) != std::string_view::npos;
}

/// The choices that `typed` is a misspelling of, or another tool's name for. It is empty if there are none,
/// since a name that only looks a little alike would lead to another meaning.
std::vector<std::string> meant_by(std::string_view typed, const std::vector<std::string>& choices) {
  // In a shorter name, one other letter is another word.
  constexpr std::size_t kLeastLength = 4;
  const std::string word = bare(typed);
  const auto where = [&](auto is_meant) {
    std::vector<std::string> found;
    std::ranges::copy_if(choices, std::back_inserter(found),
                         [&](const std::string& choice) { return is_meant(bare(choice)); });
    return found;
  };
  std::vector<std::string> same = where([&](const std::string& choice) {
    return choice == word || choice == word + "w" || choice == word + "h" ||
           std::ranges::count(kSynonyms, std::pair<std::string_view, std::string_view>(word, choice)) > 0;
  });
  // NNDSVDa is a method of its own, though it is one letter from two of ours.
  if (!same.empty() || word == "nndsvda") return same;
  return where([&](const std::string& choice) {
    return std::max(word.size(), choice.size()) >= kLeastLength && is_one_slip(word, choice) &&
           !are_siblings(word, choice);
  });
}

}  // namespace

std::string hint(std::string_view typed, const std::vector<std::string>& choices, std::string_view quote,
                 std::string_view fallback) {
  std::string names;
  for (const std::string& name : meant_by(typed, choices))
    names += fmt::format("{}{}{}{}", names.empty() ? "" : " or ", quote, name, quote);
  return names.empty() ? std::string(fallback) : fmt::format("did you mean {}?", names);
}

}  // namespace snmf
