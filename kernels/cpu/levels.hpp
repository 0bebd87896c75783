// The instruction sets, and the leaf routines that are compiled once for each (in level_*.cpp).
// Everything else in kernels/cpu is compiled for the baseline only.
#pragma once

#include <atomic>

#include "kernels/fused/prepared.hpp"
#include "kernels/losses/losses.hpp"
#include "kernels/math/tile.hpp"
#include "kernels/math/working_entry.hpp"
#include "kernels/sample_loss.hpp"
#include "kernels/solvers/batch.hpp"

namespace snmf::kernels::cpu {

// A tile of kTilePacks x kTileColumns packs, with its operands, fills the register file.
struct Avx512 {
  static constexpr const char* kName = "AVX-512";
  static constexpr int kBytes = 64;
  static constexpr int kTilePacks = 4;
  static constexpr int kTileColumns = 6;
  static constexpr int kGramTile = 5;
  static constexpr bool kMultipliesBytes = true;
};
struct Avx2 {
  static constexpr const char* kName = "AVX2";
  static constexpr int kBytes = 32;
  static constexpr int kTilePacks = 2;
  static constexpr int kTileColumns = 6;
  static constexpr int kGramTile = 3;
  static constexpr bool kMultipliesBytes = true;
};
struct Baseline {
  static constexpr const char* kName = "baseline";
  static constexpr int kBytes = 16;
  static constexpr int kTilePacks = 2;
  static constexpr int kTileColumns = 5;
  static constexpr int kGramTile = 3;
  static constexpr bool kMultipliesBytes = false;
};

/// The rows of one tile. Matrices are cut into bands of this many rows.
template <class Level, class T>
constexpr Index kBandRows = Index{Level::kTilePacks} * Level::kBytes / sizeof(T);

/// A band of a column-major matrix: at most kBandRows rows, aligned and padded to whole packs.
template <class T>
struct Band {
  const T* data;
  Index rows;
  Index stride;
  Index columns;

  [[nodiscard]] SNMF_MATH Band columns_from(Index first) const {
    return {data == nullptr ? nullptr : data + first * stride, rows, stride, columns - first};
  }
};

/// A destination for bands. Columns are `stride` apart, and bands are `band_entries` apart.
template <class T>
struct Bands {
  T* data;
  Index stride;
  Index band_entries;
};

template <class Level, class T, class S>
struct LevelLayout {
  /// Lays a stored matrix out in bands, with zeros up to a whole pack of rows.
  static void convert(Strided<S> source, Shape shape, const ToWorking<T, S>& to_working, const Bands<T>& out);
};

template <class Level, class T>
struct LevelKernels {
  /// As LevelLayout::convert, for entries that are already of the working type.
  static void lay_out(Strided<T> source, Shape shape, const Bands<T>& out);

  /// out = band * B, or out += band * B with `adds`. B has `columns` columns.
  static void multiply(const Band<T>& band, const T* b, Index b_stride, Index columns, T* out,
                       Index out_stride, bool adds);
  /// The sums of the residual x - a B', for bands of the same rows. The divergence is 0 for least squares.
  /// `weights` lies as x does, or has no data.
  static FitSums measure(const Band<T>& x, const Band<T>& weights, const Band<T>& a, const T* b,
                         Index b_stride, const FitScale& loss);
  /// As ratio_product, with each part of the loss's Slope in place of the ratio.
  static void slope_products(const Band<T>& x, const Band<T>& weights, const Band<T>& a, const T* b,
                             Index b_stride, const FitScale& loss, const Slope<T*>& out, Index out_stride,
                             bool adds);
  /// out = (x / a B') B, or out += that with `adds`. x and a are bands of the same rows.
  static void ratio_product(const Band<T>& x, const Band<T>& a, const T* b, Index b_stride, T* out,
                            Index out_stride, bool adds);
  /// Columns `first` to `first + kGramTile` of B'B down to the diagonal, and their mirror image.
  static void gram_columns(const T* b, Index stride, Index length, Index rank, Index first, T* gram);
  /// sweep_rows over a band.
  static void sweep(const HalfStep<T>& step, Index slot, Index first_row, Index rows, int sweeps, bool lags);
};

// Bytes are multiplied in groups of four neighbours along the sum. A strip of X holds the first group of each
// of its lines, then the second, and so on.
constexpr int kGroupBytes = 4;
constexpr int kBytePacks = 8;
template <class Level>
constexpr Index kByteStripLines = Index{kBytePacks} * Level::kBytes / kGroupBytes;
/// A tile of a strip takes half of the smallest L1 cache.
template <class Level>
constexpr Index kByteTileDepth = Index{16} * 1024 / kByteStripLines<Level>;
/// Without VNNI, this many groups are added in 16 bits before they are widened. That leaves a step five bits,
/// which converge as quickly as eight.
constexpr int kGroupsIn16Bits = 4;

/// A strip's bytes for kByteTileDepth entries of a step.
struct ByteTile {
  const std::uint8_t* bytes;
  Index lines;
  /// The tile to prefetch.
  const std::uint8_t* coming;
};

template <class Level>
struct LevelBytes {
  /// Writes a band's part of a strip, by the ByteGrid of its rows.
  static void round(const Band<float>& band, const float* lowest, const float* units, std::uint8_t* out);
  /// out = tile * numbers, or out += that with `adds`.
  static void multiply(const ByteTile& tile, const Stack<std::int8_t>& numbers,
                       const Stack<std::int32_t>& out, bool adds, bool has_vnni);
};

template <class Level, class T>
struct LevelLanes {
  static constexpr Index kCount = Level::kBytes / sizeof(T);
  /// Takes slots until none is left. `memory` has room for kCount lanes.
  static void solve(const PreparedJob<T>& job, T* memory, std::atomic<Index>& next_slot);
};

/// See sample_loss.hpp.
template <class Level>
struct LevelCodes {
  static double evaluate(const SampleLoss& sample, const double* h, const SampleSlopes& out, bool measures);
  static void form_hessian(const SampleLoss& sample, const SampleSlopes& at, double least, double* hessian);
};

template <class Level, class Task>
struct LevelTask {
  static void run(const Task& task, Index index);
};

}  // namespace snmf::kernels::cpu
