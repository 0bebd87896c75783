// sample_loss.hpp, compiled for each level as level_kernels.cpp is.
#include "kernels/cpu/levels.hpp"
#include "kernels/cpu/simd_team.hpp"

namespace snmf::kernels::cpu {
namespace {

using V = Simd<double, SNMF_LEVEL::kBytes>;
constexpr int kCount = kLanes<V, double>;
constexpr int kPacks = SampleLoss::kBandRows / kCount;

/// The host's vectors are not aligned.
SNMF_MATH V load(const double* numbers, Index pack) {
  V value;
  memcpy(&value, numbers + pack * kCount, sizeof value);
  return value;
}
SNMF_MATH void store(double* numbers, Index pack, V value) {
  memcpy(numbers + pack * kCount, &value, sizeof value);
}

}  // namespace

template <class Level>
[[gnu::flatten]] double LevelCodes<Level>::evaluate(const SampleLoss& sample, const double* h,
                                                    const SampleSlopes& out, bool measures) {
  const FitScale loss = sample.loss;
  // The sample's largest entry is about 1, and the curvature at a lower fit could overflow.
  const V least_fit = V{} + (loss.degree() < 1 ? 1e-24 : 1e-140);
  V total{};
  for (Index row = 0; row < sample.length; row += SampleLoss::kBandRows) {
    const double* const band = sample.w + row * sample.rank;
    V fitted[kPacks]{};
    for (Index k = 0; k < sample.rank; ++k) {
      SNMF_UNROLL
      for (int pack = 0; pack < kPacks; ++pack) fitted[pack] += load(band, k * kPacks + pack) * h[k];
    }
    Slope<V> slopes[kPacks];
    for (int pack = 0; pack < kPacks; ++pack) {
      const V entry = load(sample.x + row, pack);
      const auto counts = entry > -kInfinity;
      const V x = counts ? entry : V{};
      const V p = counts ? larger(least_fit, fitted[pack]) : V{} + 1;
      const Slope<V> slope = loss.slope<double>(x, p);
      slopes[pack] = {counts ? slope.fall : V{}, counts ? slope.rise : V{}};
      store(out.fitted + row, pack, p);
      if (!measures) continue;
      total += counts ? loss.entry<double>(x, fitted[pack]) : V{};
      // A negative x is part of the rise, but has no part in the curvature.
      store(out.weights + row, pack, slopes[pack].rise / (p - smaller(V{}, x)));
      store(out.curvatures + row, pack, with_dense_loss(loss.loss, [&](auto kind) {
              return kind.relative_curvature(x, p, loss.parameter);
            }));
    }
    for (Index k = 0; k < sample.rank; ++k) {
      const Slope<double*> parts{out.parts.fall + k * SampleLoss::kParts,
                                 out.parts.rise + k * SampleLoss::kParts};
      Slope<V> sums{load(parts.fall, 0), load(parts.rise, 0)};
      SNMF_UNROLL
      for (int pack = 0; pack < kPacks; ++pack) {
        const V w = load(band, k * kPacks + pack);
        sums.fall += w * slopes[pack].fall, sums.rise += w * slopes[pack].rise;
      }
      store(parts.fall, 0, sums.fall), store(parts.rise, 0, sums.rise);
    }
  }
  return SimdTeam<Level>{}.sum(total);
}

template <class Level>
[[gnu::flatten]] void LevelCodes<Level>::form_hessian(const SampleLoss& sample, const SampleSlopes& at,
                                                      double least, double* hessian) {
  constexpr int kSide = Level::kGramTile;
  const Index rank = sample.rank;
  for (Index top = 0; top < rank; top += kSide) {
    for (Index left = 0; left <= top; left += kSide) {
      // A tile at the edge repeats the last component.
      const auto component = [&](Index k) { return smaller(k, rank - 1); };
      Tile<V, kSide, kSide> sums{};
      for (Index pack = 0; pack < sample.length / kCount; ++pack) {
        const double* const rows =
            sample.w + pack / kPacks * SampleLoss::kBandRows * rank + pack % kPacks * kCount;
        const V weight = load(at.weights, pack) * larger(V{} + least, load(at.curvatures, pack));
        V weighted[kSide];
        SNMF_UNROLL
        for (int i = 0; i < kSide; ++i) weighted[i] = load(rows, component(top + i) * kPacks) * weight;
        sums.each(
            [&](int j, int i, V& sum) { sum += weighted[i] * load(rows, component(left + j) * kPacks); });
      }
      sums.each([&](int j, int i, V sum) {
        hessian[component(top + i) * rank + component(left + j)] =
            hessian[component(left + j) * rank + component(top + i)] = SimdTeam<Level>{}.sum(sum);
      });
    }
  }
}

template struct LevelCodes<SNMF_LEVEL>;

}  // namespace snmf::kernels::cpu
