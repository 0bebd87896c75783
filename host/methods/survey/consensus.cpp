#include "host/methods/survey/consensus.hpp"

#include <algorithm>
#include <numeric>
#include <random>

namespace snmf {
namespace {

using Assignments = std::vector<std::vector<int>>;

double consensus_between(const Assignments& assignments, Index a, Index b) {
  const auto together =
      std::ranges::count_if(assignments, [&](const std::vector<int>& each) { return each[a] == each[b]; });
  return static_cast<double>(together) / static_cast<double>(assignments.size());
}

struct Merge {
  Index kept;
  Index absorbed;
  double distance;
  double pairs;
};

/// Average linkage by the nearest-neighbour chain algorithm. Merges are returned closest first.
std::vector<Merge> merges_of(Matrix distances) {
  const Index count = distances.rows();
  std::vector<double> sizes(count, 1);
  std::vector<Merge> merges;
  std::vector<Index> chain;
  while (std::ssize(merges) + 1 < count) {
    if (chain.empty()) chain.push_back(0);
    const Index last = chain.back();
    const Index before = chain.size() > 1 ? chain[chain.size() - 2] : -1;
    Index nearest = before;
    for (Index i = 0; i < count; ++i) {
      if (i != last && sizes[i] > 0 && (nearest < 0 || distances(i, last) < distances(nearest, last)))
        nearest = i;
    }
    chain.push_back(nearest);
    if (nearest != before) continue;
    chain.resize(chain.size() - 3);
    const auto [kept, absorbed] = std::minmax(last, before);
    merges.push_back({kept, absorbed, distances(kept, absorbed), sizes[kept] * sizes[absorbed]});
    const double share = sizes[absorbed] / (sizes[kept] + sizes[absorbed]);
    for (Index i = 0; i < count; ++i)
      distances(kept, i) = distances(i, kept) = std::lerp(distances(i, kept), distances(i, absorbed), share);
    sizes[kept] += std::exchange(sizes[absorbed], 0);
  }
  std::ranges::stable_sort(merges, {}, &Merge::distance);
  return merges;
}

/// A merge's height is the mean distance of the pairs that it joins, so the correlation is a ratio of
/// standard deviations.
double cophenetic_correlation(const Matrix& distances, const std::vector<Merge>& merges) {
  const Index count = distances.rows();
  const double mean =
      std::reduce(distances.values().begin(), distances.values().end()) / Shape{count, count - 1}.cells();
  double spread = 0;
  for (Index j = 0; j < count; ++j) {
    for (Index i = 0; i < j; ++i) spread += std::pow(distances(i, j) - mean, 2);
  }
  double explained = 0;
  for (const Merge& merge : merges) explained += merge.pairs * std::pow(merge.distance - mean, 2);
  return spread > 1e-12 ? std::sqrt(std::min(1.0, explained / spread)) : NAN;
}

/// Samples in the tree keep their cluster. Every other sample joins the cluster with which its consensus is
/// highest.
void assign(const Assignments& assignments, Index rank, const std::vector<std::vector<Index>>& clusters,
            Consensus& result) {
  const Index samples = std::ssize(assignments[0]);
  const Index restarts = std::ssize(assignments);
  result.clusters.assign(samples, -1);
  result.agreement.assign(samples, -1);
  std::vector<bool> is_placed(samples);
  for (int number = 0; number < std::ssize(clusters); ++number) {
    Matrix shares(rank, restarts);
    for (const Index member : clusters[number]) {
      for (Index r = 0; r < restarts; ++r)
        shares(assignments[r][member], r) += 1 / Shape{std::ssize(clusters[number]), restarts}.cells();
      result.agreement[member] = -1;
      is_placed[member] = false;
    }
    for (Index j = 0; j < samples; ++j) {
      double agreement = 0;
      for (Index r = 0; r < restarts; ++r) agreement += shares(assignments[r][j], r);
      if (!is_placed[j] && agreement > result.agreement[j])
        result.clusters[j] = number, result.agreement[j] = agreement;
    }
    for (const Index member : clusters[number]) is_placed[member] = true;
  }
}

}  // namespace

Consensus consensus_of(const Assignments& assignments, Index rank, std::uint64_t seed) {
  std::vector<Index> all(assignments[0].size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<Index> drawn;
  std::ranges::sample(all, std::back_inserter(drawn), kMostSamplesInTree, std::mt19937_64(seed));
  const Index count = std::ssize(drawn);
  Matrix distances(count, count);
  for (Index j = 0; j < count; ++j) {
    for (Index i = 0; i < j; ++i)
      distances(i, j) = distances(j, i) = 1 - consensus_between(assignments, drawn[i], drawn[j]);
  }
  const std::vector<Merge> merges = merges_of(distances);

  Consensus result;
  result.cophenetic = cophenetic_correlation(distances, merges);
  std::vector<std::vector<Index>> groups(count);
  for (Index i = 0; i < count; ++i) groups[i] = {drawn[i]};
  std::vector<Index> homes(count);
  std::iota(homes.begin(), homes.end(), 0);
  std::vector<std::vector<Index>> clusters;
  for (Index done = 0; done < count; ++done) {
    // Samples that were always together are never parted.
    if (clusters.empty() && count - done <= rank && (done + 1 == count || merges[done].distance > 0)) {
      std::ranges::copy_if(groups, std::back_inserter(clusters),
                           [](const std::vector<Index>& group) { return !group.empty(); });
    }
    if (done + 1 == count) break;
    // Rounding can sort a merge before one that it depends on.
    Index kept = merges[done].kept;
    Index absorbed = merges[done].absorbed;
    for (Index* place : {&kept, &absorbed}) {
      while (homes[*place] != *place) *place = homes[*place];
    }
    if (absorbed < kept) std::swap(kept, absorbed);
    std::ranges::copy(std::exchange(groups[absorbed], {}), std::back_inserter(groups[kept]));
    homes[absorbed] = kept;
  }
  std::ranges::stable_sort(clusters, std::greater{}, &std::vector<Index>::size);
  assign(assignments, rank, clusters, result);

  const Index side = kConsensusPictureSide;
  result.picture = Matrix(side, side);
  for (Index j = 0; j < side; ++j) {
    for (Index i = 0; i < side; ++i)
      result.picture(i, j) =
          consensus_between(assignments, groups[0][i * count / side], groups[0][j * count / side]);
  }
  return result;
}

}  // namespace snmf
