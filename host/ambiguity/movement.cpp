#include "host/ambiguity/movement.hpp"

#include <algorithm>
#include <numeric>

#include "host/core/sparseness.hpp"

namespace snmf {

void Envelope::add(const Factors& part, const std::vector<Index>& components) {
  for (const auto side : {kW, kH}) {
    for (Index place = 0; place < std::ssize(components); ++place) {
      const Index k = components[place];
      for (Index i = 0; i < part[side].rows(); ++i) {
        low[side](i, k) = std::min(low[side](i, k), part[side](i, place));
        high[side](i, k) = std::max(high[side](i, k), part[side](i, place));
      }
    }
  }
}

Angles angles_to(const Factors& unit_solution, const Factors& other) {
  const Factors unit_other = kernels::with_unit_vectors(other);
  Angles angles;
  for (const auto side : {kW, kH}) {
    const Matrix cosines = cosines_between(unit_other[side], unit_solution[side]);
    for (Index k = 0; k < cosines.columns(); ++k)
      angles[side].push_back(std::acos(std::min(1.0, std::ranges::max(column_of(cosines, k)))));
  }
  return angles;
}

void widen(Angles& widest, const Angles& more) {
  for (const auto side : {kW, kH}) {
    widest[side].resize(more[side].size());
    std::ranges::transform(widest[side], more[side], widest[side].begin(), std::ranges::max);
  }
}

Factors ComponentGroup::part_of(const Factors& factors) const {
  Factors part;
  for (const auto side : {kW, kH}) {
    part[side] = Matrix(factors[side].rows(), std::ssize(members));
    for (Index place = 0; place < std::ssize(members); ++place)
      std::ranges::copy(column_of(factors[side], members[place]), part[side].column(place));
  }
  return part;
}

void ComponentGroup::put_back(const Factors& part, Factors& factors) const {
  for (const auto side : {kW, kH}) {
    for (Index place = 0; place < std::ssize(members); ++place)
      std::ranges::copy(column_of(part[side], place), factors[side].column(members[place]));
  }
}

std::vector<ComponentGroup> groups_of(const Factors& factors, Index most) {
  constexpr Index kGroupSize = 4;
  const Index rank = factors[kW].columns();
  std::vector<Index> all(rank);
  std::iota(all.begin(), all.end(), 0);
  if (rank <= most) return {{all, rank}};
  const Factors unit = kernels::with_unit_vectors(factors);
  const Factors cosines{inner_products(unit[kW], unit[kW]), inner_products(unit[kH], unit[kH])};
  std::vector<ComponentGroup> groups;
  for (Index k = 0; k < rank; ++k) {
    std::ranges::sort(all, {},
                      [&](Index j) { return std::tuple(j != k, -cosines[kW](j, k) - cosines[kH](j, k), j); });
    groups.push_back({{all.begin(), all.begin() + kGroupSize}, 1});
  }
  return groups;
}

}  // namespace snmf
