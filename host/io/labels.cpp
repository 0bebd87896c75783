#include "host/io/labels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "host/core/json.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

/// ASCII's unit separator, which no one types.
constexpr char kSeparator = '\x1f';

using Names = std::vector<std::string>;
using Parts = std::vector<std::size_t>;

/// The different values of each part.
std::vector<std::unordered_set<std::string_view>> values_by_part(const Names& labels) {
  std::vector<std::unordered_set<std::string_view>> values(parts_of(labels[0]).size());
  for (const std::string& label : labels) {
    const std::vector<std::string_view> parts = parts_of(label);
    for (std::size_t part = 0; part < values.size(); ++part) values[part].insert(parts.at(part));
  }
  return values;
}

/// Pairs each part of `wanted` with the part of `present` that shares the most values with it, if any does.
std::pair<Parts, Parts> paired_parts(const Names& wanted, const Names& present) {
  const auto ours = values_by_part(wanted);
  const auto theirs = values_by_part(present);
  std::pair<Parts, Parts> pairs;
  for (std::size_t part = 0; part < ours.size(); ++part) {
    std::pair<Index, bool> most{0, true};
    std::size_t best = 0;
    for (std::size_t other = 0; other < theirs.size(); ++other) {
      if (std::ranges::count(pairs.second, other) > 0) continue;
      const std::pair shared{
          std::ranges::count_if(ours[part], [&](auto value) { return theirs[other].contains(value); }),
          other == part};
      if (shared > most) most = shared, best = other;
    }
    if (most.first > 0) pairs.first.push_back(part), pairs.second.push_back(best);
  }
  return pairs;
}

Names with_only(const Names& labels, const Parts& kept) {
  Names shorter;
  for (const std::string& label : labels) {
    const std::vector<std::string_view> all = parts_of(label);
    std::vector<std::string_view> parts(kept.size());
    std::ranges::transform(kept, parts.begin(), [&](std::size_t part) { return all.at(part); });
    shorter.push_back(label_of(parts));
  }
  return shorter;
}

const std::string* first_repeat(const Names& labels) {
  std::unordered_set<std::string_view> seen;
  const auto repeat =
      std::ranges::find_if(labels, [&](const std::string& label) { return !seen.insert(label).second; });
  return repeat != labels.end() ? &*repeat : nullptr;
}

const std::string& first_absent(const Names& wanted, const LabelMatch& match) {
  return wanted[std::ranges::find(match.places, -1) - match.places.begin()];
}

/// For labels that match nothing. `holder` has the labels `present`, and `wanter` those `wanted`.
[[noreturn]] void refuse_unlike(const Names& wanted, const Names& present, std::string_view what,
                                std::string_view holder, std::string_view wanter) {
  throw InputError(fmt::format(
      "the {0} lacks {1} of the {2}'s {1} {3}: its labels are like {4}, and the {2}'s like {5}. Give both "
      "the same "
      "labels; or, if their order is the same, match by position: give the {0} without labels, as a .npy "
      "file or numbers alone",
      holder, wanted.size(), wanter, what, brief(shown(present[0])), brief(shown(wanted[0]))));
}

}  // namespace

std::string label_of(const std::vector<std::string_view>& parts, std::string (*clean)(std::string_view)) {
  std::string label;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) label += kSeparator;
    std::ranges::replace_copy(clean != nullptr ? clean(parts[i]) : std::string(parts[i]),
                              std::back_inserter(label), kSeparator, ' ');
  }
  return label;
}

std::vector<std::string_view> parts_of(std::string_view label) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; end != std::string_view::npos; label.remove_prefix(end + 1)) {
    end = label.find(kSeparator);
    parts.push_back(label.substr(0, end));
  }
  return parts;
}

std::string shown(std::string_view label) {
  std::string text;
  for (const std::string_view part : parts_of(label))
    text.append(text.empty() || part.empty() ? "" : " ").append(part);
  return text;
}

bool is_row_count(const std::vector<std::string>& labels, std::size_t part, bool may_be_shuffled) {
  std::vector<std::size_t> numbers;
  for (const std::string& label : labels) {
    const std::string_view text = parts_of(label).at(part);
    const auto [end, error] = std::from_chars(text.begin(), text.end(), numbers.emplace_back());
    if (error != std::errc{} || end != text.end() || (text.size() > 1 && text[0] == '0')) return false;
  }
  if (may_be_shuffled) std::ranges::sort(numbers);
  return !numbers.empty() && numbers[0] <= 1 &&
         std::ranges::adjacent_find(numbers, [](std::size_t a, std::size_t b) { return b != a + 1; }) ==
             numbers.end();
}

std::vector<Index> distinct_in_each_part(const Names& labels) {
  std::vector<Index> counts;
  for (const auto& values : values_by_part(labels)) counts.push_back(std::ssize(values));
  return counts;
}

void erase_part(std::vector<std::string>& labels, std::size_t part) {
  if (!labels.empty() && parts_of(labels[0]).size() == 1) labels.clear();
  for (std::string& label : labels) {
    std::vector<std::string_view> parts = parts_of(label);
    parts.erase(parts.begin() + static_cast<std::ptrdiff_t>(part));
    label = label_of(parts);
  }
}

LabelMatch match_labels(const Names& wanted, const Names& present, std::string_view what) {
  const auto in_order = [&](std::string_view cause) {
    return LabelMatch{
        {}, 0, fmt::format("the {} are taken in the order that they come in, since {}", what, cause)};
  };
  if (wanted.empty()) return {};
  if (present.empty()) return in_order("they have no labels");
  const auto [our_parts, their_parts] = paired_parts(wanted, present);
  if (our_parts.empty()) {
    if (is_row_count(wanted, 0, false) || is_row_count(present, 0, false))
      return in_order("a count is no label");
    return {std::vector<Index>(wanted.size(), -1), std::ssize(wanted), ""};
  }
  const Names ours = with_only(wanted, our_parts);
  const Names theirs = with_only(present, their_parts);
  const std::string* const repeat = first_repeat(ours) != nullptr ? first_repeat(ours) : first_repeat(theirs);
  if (repeat != nullptr) {
    const std::string cause =
        fmt::format("labels that repeat cannot be matched, and {} comes twice", brief(shown(*repeat)));
    if (ours == theirs) return in_order(cause);
    throw InputError(
        fmt::format("the {} have other labels, or another order, but {}; add a column of labels that tells "
                    "them apart",
                    what, cause));
  }
  if (ours == theirs) return {};
  std::unordered_map<std::string_view, Index> places;
  for (Index i = 0; i < std::ssize(theirs); ++i) places[theirs[i]] = i;
  LabelMatch match;
  for (const std::string& label : ours) match.places.push_back(places.contains(label) ? places[label] : -1);
  match.absent = std::ranges::count(match.places, -1);
  return match;
}

LabelMatch match_start_labels(const Names& wanted, const Names& present, std::string_view what,
                              std::string_view owner) {
  if (present.empty()) return {};
  LabelMatch match = match_labels(wanted, present, fmt::format("{}'s {}", owner, what));
  if (match.absent == 0) return match;
  if (match.absent == std::ssize(wanted)) refuse_unlike(wanted, present, what, owner, "data");
  throw InputError(fmt::format("the {} lacks {} of the data's {} {}, such as {}", owner, match.absent,
                               wanted.size(), what, brief(shown(first_absent(wanted, match)))));
}

LabelMatch match_model_labels(const Names& wanted, const Names& present) {
  LabelMatch match = match_labels(wanted, present, "features");
  if (match.absent > 0 && match.absent == std::ssize(wanted))
    refuse_unlike(wanted, present, "features", "input", "model");
  if (2 * match.absent > std::ssize(wanted)) {
    throw InputError(
        fmt::format("the input lacks {} of the model's {} features, such as {}; it must lie as the model's "
                    "own did, with the same labels",
                    match.absent, wanted.size(), brief(shown(first_absent(wanted, match)))));
  }
  return match;
}

LoadedMatrix rows_at(const DataView& x, const std::vector<Index>& places) {
  const Shape shape{std::ssize(places), x.shape().columns};
  if (x.sparse() == nullptr) {
    EntryPointer entries = static_cast<double*>(nullptr);
    LoadedMatrix ordered = LoadedMatrix::allocate(
        shape, true, x.dense().is_paged() ? Storage::kOnDisk : Storage::kInMemory, entries);
    double* next = std::get<double*>(entries);
    for (const Index place : places) {
      for (Index j = 0; j < shape.columns; ++j) *next++ = place < 0 ? NAN : x.dense()(place, j);
    }
    return ordered;
  }
  const SparseMatrix rows = x.sparse()->transposed();
  std::vector<SparseMatrix::Entry> entries;
  for (std::int32_t row = 0; row < shape.rows; ++row) {
    if (const Index place = places[row]; place >= 0) {
      for (Index i = rows.starts()[place]; i < rows.starts()[place + 1]; ++i)
        entries.push_back({row, rows.rows()[i], rows.values()[i]});
    } else {
      for (std::int32_t j = 0; j < shape.columns; ++j) entries.push_back({row, j, NAN});
    }
  }
  return LoadedMatrix(SparseMatrix(shape, std::move(entries)));
}

}  // namespace snmf
