// X is a graph whose vertices are its lines (the rows, and then the columns), joined by its entries. Its
// symmetries are found by individualisation and refinement (McKay and Piperno 2014). A line's colour is a
// hash of all that tells it from the others, so a symmetry can only exchange lines of one colour. Ordinary
// data has no two alike after one pass.
#include "host/uniqueness/symmetry.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>
#include <set>
#include <span>
#include <utility>

#include "host/core/blocks.hpp"

namespace snmf {
namespace {

using Colour = std::uint64_t;
/// By line.
using Colouring = std::vector<Colour>;
/// For each line, the line that it becomes.
using LineMap = std::vector<Index>;

/// The finaliser of SplitMix64, on a pair.
Colour blend(Colour first, Colour second) {
  Colour bits = first * 0x9e3779b97f4a7c15 + second;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31U);
}

/// Rounded to 32 bits of mantissa, since a formula's equal values may differ in their last digits.
Colour colour_of_number(double value) {
  constexpr unsigned kDropped = 20;
  if (std::isnan(value)) return ~Colour{0};
  return (std::bit_cast<Colour>(value + 0.0) + (Colour{1} << (kDropped - 1))) >> kDropped;
}

std::vector<Index> lines_by_colour(const Colouring& colours) {
  std::vector<Index> lines(colours.size());
  std::iota(lines.begin(), lines.end(), 0);
  std::ranges::stable_sort(lines, {}, [&](Index line) { return colours[line]; });
  return lines;
}

/// The sets of two or more lines that share a colour.
std::vector<std::vector<Index>> alike_lines(const Colouring& colours) {
  const std::vector<Index> lines = lines_by_colour(colours);
  std::vector<std::vector<Index>> sets;
  for (auto first = lines.begin(); first != lines.end();) {
    const auto end =
        std::find_if(first, lines.end(), [&](Index line) { return colours[line] != colours[*first]; });
    if (end - first > 1) sets.emplace_back(first, end);
    first = end;
  }
  return sets;
}

Index count_colours(Colouring colours) {
  std::ranges::sort(colours);
  return std::unique(colours.begin(), colours.end()) - colours.begin();
}

/// Pairs the lines of each colour in their order. Absent if the two have other colours.
std::optional<LineMap> map_by_colour(const Colouring& from, const Colouring& to) {
  const std::vector<Index> ours = lines_by_colour(from);
  const std::vector<Index> theirs = lines_by_colour(to);
  LineMap map(from.size());
  for (std::size_t place = 0; place < map.size(); ++place) {
    if (from[ours[place]] != to[theirs[place]]) return std::nullopt;
    map[ours[place]] = theirs[place];
  }
  return map;
}

/// A line that is not kept, and that could go elsewhere, since it shares its colour.
std::optional<Index> first_undecided(const Colouring& colours, const std::vector<bool>& is_kept) {
  for (const std::vector<Index>& alike : alike_lines(colours)) {
    const auto found = std::ranges::find_if(alike, [&](Index line) { return !is_kept[line]; });
    if (found != alike.end()) return *found;
  }
  return std::nullopt;
}

class Symmetries {
 public:
  Symmetries(const Factors& solution, const kernels::ScaledData& data, SymmetrySearch search)
      : solution_(solution),
        unit_solution_(kernels::with_unit_vectors(solution)),
        data_(data),
        search_(search),
        rows_(data.x.shape().rows),
        lines_(rows_ + data.x.shape().columns),
        visits_per_pass_(data.x.stored().shape().cells() + kVisitsPerLine * static_cast<double>(lines_)) {}

  bool offer_images(const std::function<bool(const Factors&)>& wants_more) {
    constexpr double kLeastPasses = 8;
    if (search_.visits < kLeastPasses * visits_per_pass_) return true;
    const auto goes_on_after = [&](const std::optional<LineMap>& map) {
      if (!map) return true;
      const Factors image = image_under(*map);
      return match(solution_, image).distance <= search_.least_distance || wants_more(image);
    };
    Colouring colours = refined(by_side(kW));
    if (search_.may_transpose && lines_ == 2 * rows_ &&
        !goes_on_after(symmetry_between(colours, refined(by_side(kH)))))
      return true;
    // Every symmetry is one that takes `line` to its place, after one that keeps `line` where it is.
    for (std::vector<Index> alike; has_budget() && !(alike = most_unevenly_fitted(colours)).empty();) {
      const Index line = alike.front();
      const Colouring kept = refined(singled_out(colours, line));
      const Colouring contents = recoloured(by_number());
      // Of several equal lines, one stands for all.
      std::set<Colour> tried;
      for (const Index other : std::span(alike).subspan(1)) {
        if (!has_budget() || !tried.insert(contents[other]).second) continue;
        if (!goes_on_after(symmetry_between(kept, refined(singled_out(colours, other))))) return true;
      }
      colours = kept;
    }
    return has_budget();
  }

 private:
  /// What sorting the colours costs.
  static constexpr double kVisitsPerLine = 50;

  [[nodiscard]] bool has_budget() const { return search_.visits > 0; }
  [[nodiscard]] kernels::Side side_of(Index line) const { return line < rows_ ? kW : kH; }
  [[nodiscard]] double entry_of(const Factors& factors, Index line, Index k) const {
    return factors[side_of(line)](line < rows_ ? line : line - rows_, k);
  }

  /// Tells the lines that are to be features from the others, and by their entries in W's fixed columns.
  [[nodiscard]] Colouring by_side(kernels::Side features) const {
    const Index fixed = data_.terms.fixed_w ? data_.terms.fixed_w->columns() : 0;
    Colouring colours(lines_);
    for (Index line = 0; line < lines_; ++line) {
      colours[line] = side_of(line) == features ? 1 : 2;
      for (Index k = 0; k < fixed && side_of(line) == kW; ++k)
        colours[line] = blend(colours[line], std::bit_cast<Colour>(solution_[kW](line, k)));
    }
    return colours;
  }

  [[nodiscard]] Colouring by_number() const {
    Colouring colours(lines_);
    std::iota(colours.begin(), colours.end(), 0);
    return colours;
  }

  static Colouring singled_out(Colouring colours, Index line) {
    colours[line] = blend(colours[line], 1);
    return colours;
  }

  /// For each line, a hash of its entries with the colours of the lines that they lie in, in any order.
  Colouring recoloured(const Colouring& colours) {
    search_.visits -= visits_per_pass_;
    Colouring sums(lines_);
    for_each_stored(data_.x, 0, [&](Index row, Index column, double value) {
      Colour entry = colour_of_number(value);
      if (data_.terms.weights) entry = blend(entry, colour_of_number(data_.terms.weight(row, column)));
      sums[row] += blend(entry, colours[rows_ + column]);
      sums[rows_ + column] += blend(entry, colours[row]);
    });
    return sums;
  }

  /// Splits the colours until the entries tell no more lines apart.
  Colouring refined(Colouring colours) {
    for (Index count = count_colours(colours); count < lines_ && has_budget();) {
      std::ranges::transform(colours, recoloured(colours), colours.begin(), blend);
      const Index before = std::exchange(count, count_colours(colours));
      if (count == before) break;
    }
    return colours;
  }

  /// For each line, whether the line that it becomes has the same entries, once the map has reordered them.
  std::vector<bool> lines_kept_by(const LineMap& map) {
    Colouring mapped(lines_);
    for (Index line = 0; line < lines_; ++line) mapped[map[line]] = line;
    const Colouring ours = recoloured(by_number());
    const Colouring theirs = recoloured(mapped);
    std::vector<bool> is_kept(lines_);
    for (Index line = 0; line < lines_; ++line) is_kept[line] = ours[line] == theirs[map[line]];
    return is_kept;
  }

  /// A symmetry that takes each line to one with its colour. Both colourings are refined.
  std::optional<LineMap> symmetry_between(const Colouring& from, const Colouring& to) {
    std::optional<LineMap> map = map_by_colour(from, to);
    if (!map) return std::nullopt;
    const std::vector<bool> is_kept = lines_kept_by(*map);
    if (std::ranges::all_of(is_kept, std::identity{})) return map;
    // Decide where one of the lines at fault goes, which narrows down the others.
    const std::optional<Index> line = first_undecided(from, is_kept);
    if (!line) return std::nullopt;
    const Colouring decided = refined(singled_out(from, *line));
    for (Index target = 0; target < lines_ && has_budget(); ++target) {
      if (to[target] != from[*line]) continue;
      if ((map = symmetry_between(decided, refined(singled_out(to, target))))) return map;
    }
    return std::nullopt;
  }

  /// The alike lines whose entries in the solution differ most. Empty if no exchange of alike lines could
  /// move the solution far enough.
  [[nodiscard]] std::vector<Index> most_unevenly_fitted(const Colouring& colours) const {
    const Index rank = solution_[kW].columns();
    // By component and side: a bound on the squared distance that the vector can move.
    Matrix reach(rank, 2);
    std::vector<Index> most_uneven;
    double widest = 0;
    for (const std::vector<Index>& alike : alike_lines(colours)) {
      for (Index k = 0; k < rank; ++k) {
        const auto entry = [&](Index line) { return entry_of(unit_solution_, line, k); };
        const auto [least, most] = std::ranges::minmax(alike, {}, entry);
        const double width = entry(most) - entry(least);
        reach(k, side_of(least)) += static_cast<double>(alike.size()) * width * width;
        if (width <= widest) continue;
        widest = width;
        most_uneven = alike;
      }
    }
    const bool can_move = std::ranges::max(reach.values()) > std::pow(search_.least_distance, 2);
    return can_move ? most_uneven : std::vector<Index>{};
  }

  /// For the inverse of the map, which is a symmetry too.
  [[nodiscard]] Factors image_under(const LineMap& map) const {
    Factors image = solution_;
    for (Index k = 0; k < image[kW].columns(); ++k) {
      for (Index line = 0; line < rows_; ++line) image[kW](line, k) = entry_of(solution_, map[line], k);
      for (Index line = rows_; line < lines_; ++line)
        image[kH](line - rows_, k) = entry_of(solution_, map[line], k);
    }
    return image;
  }

  const Factors& solution_;
  Factors unit_solution_;
  const kernels::ScaledData& data_;
  SymmetrySearch search_;
  Index rows_;
  Index lines_;
  double visits_per_pass_;
};

}  // namespace

bool for_each_symmetric_image(const Factors& solution, const kernels::ScaledData& data, SymmetrySearch search,
                              const std::function<bool(const Factors&)>& wants_more) {
  return Symmetries(solution, data, search).offer_images(wants_more);
}

}  // namespace snmf
