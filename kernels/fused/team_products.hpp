// The small matrix products of one restart, shared out over a team in tiles that stay in registers.
//
// Besides what math/portable.hpp lists, the team offers
//   Rows<T>, across(rows)        the neighbouring rows that a member takes at a time, and their sum
//   kTilePacks, kTileColumns     how many of those, and how many columns, its registers hold
//   members()                    its threads
// Where there are more members than tiles, a sum is cut into slices, which are then added in order.
#pragma once

#include "kernels/fused/team_layout.hpp"
#include "kernels/math/tile.hpp"

namespace snmf::kernels {

template <class Team, class T>
class TeamProducts {
 public:
  using Rows = typename Team::template Rows<T>;
  static constexpr int kRows = kLanes<Rows, T>;

  /// `parts` is TeamLayout's.
  SNMF_MATH TeamProducts(const Team& team, T* parts) : team_(team), parts_(parts) {}

  /// Calls f(first row, Constant<packs>) for tiles that cover `rows`, each on the same member every time.
  template <int MostPacks, class F>
  SNMF_MATH void each_row_tile(int rows, F f) const {
    team_.each_index(divide_up(rows, Index{MostPacks} * kRows), [&](Index tile) {
      const int first = static_cast<int>(tile) * MostPacks * kRows;
      with_constant<MostPacks>(divide_up(rows - first, kRows), [&](auto packs) { f(first, packs); });
    });
  }

  /// out = A B, with its columns `stride` apart.
  SNMF_OWN_REGISTERS void multiply(Banded<const T> a, int rows, Strided<T> b, int columns, T* out,
                                   int stride) const {
    const int packs = static_cast<int>(divide_up(rows, kRows));
    const int slices = slices_for(packs, a.columns);
    T* const written = slices > 1 ? parts_ : out;
    const int step = slices > 1 ? packs * kRows : stride;
    each_product(a, rows, b, columns, slices, [&](int row, int column, int slice, Rows sum) {
      store_pack(written + (slice * columns + column) * step + row, 0, sum);
    });
    team_.sync();
    if (slices == 1) return;
    team_.each_index(packs * columns, [&](Index item) {
      const int place = static_cast<int>(item);
      Rows sum{};
      for (int slice = 0; slice < slices; ++slice)
        sum += load_pack<Rows>(parts_, slice * columns * packs + place);
      store_pack(out + place / packs * stride, place % packs, sum);
    });
    team_.sync();
  }

  /// |X - A B|^2.
  [[nodiscard]] SNMF_OWN_REGISTERS double residual_squares(Banded<const T> x, Banded<const T> a, int rows,
                                                           Strided<T> b) const {
    // A member's sum is widened after this many terms, so that its error stays small.
    constexpr int kChunk = 64;
    double total = 0;
    Rows squares{};
    int terms = 0;
    each_product(a, rows, b, x.columns, 1, [&](int row, int column, int /*slice*/, Rows fitted) {
      const Rows residual = load_pack<Rows>(&x.at(row, column), 0) - fitted;
      squares += residual * residual;
      if (++terms % kChunk == 0) total += Team::across(squares), squares = Rows{};
    });
    return team_.sum(total + Team::across(squares));
  }

  /// G = B'B, for vectors that lie `stride` apart.
  SNMF_OWN_REGISTERS void form_gram(const T* b, int stride, int length, int rank, T* gram) const {
    constexpr int kSide = kTeamGramTile;
    const int side = (rank + kSide - 1) / kSide;
    const int tiles = side * (side + 1) / 2;
    const int packs = static_cast<int>(divide_up(length, kRows));
    const int slices = slices_for(tiles, packs);
    team_.each_index(tiles * slices, [&](Index item) {
      const int slice = static_cast<int>(item) % slices;
      int down = 0;
      int along = static_cast<int>(item) / slices;
      while (along > down) along -= ++down;
      // A tile that reaches past the last vector repeats it.
      const auto component = [&](int tile, int i) { return smaller(tile * kSide + i, rank - 1); };
      Tile<Rows, kSide, kSide> sums{};
      for (int pack = slice; pack < packs; pack += slices) {
        Rows left[kSide];
        unrolled(Constant<kSide>{},
                 [&](int i) { left[i] = load_pack<Rows>(b + component(down, i) * stride, pack); });
        unrolled(Constant<kSide>{}, [&](int j) {
          const Rows right = load_pack<Rows>(b + component(along, j) * stride, pack);
          unrolled(Constant<kSide>{}, [&](int i) { sums.cell[j][i] += left[i] * right; });
        });
      }
      T* const out = slices > 1 ? parts_ + slice * rank * rank : gram;
      sums.each([&](int j, int i, Rows sum) {
        const int k = component(down, i);
        const int l = component(along, j);
        out[k * rank + l] = out[l * rank + k] = Team::across(sum);
      });
    });
    team_.sync();
    if (slices == 1) return;
    team_.each_index(rank * rank, [&](Index pair) {
      T sum = 0;
      for (int slice = 0; slice < slices; ++slice) sum += parts_[Index{slice} * rank * rank + pair];
      gram[pair] = sum;
    });
    team_.sync();
  }

 private:
  [[nodiscard]] SNMF_MATH int slices_for(int tiles, int depth) const {
    constexpr int kLeastDepth = 4;
    return team_.members() == 1 ? 1 : larger(1, smaller(team_.members() / tiles, depth / kLeastDepth));
  }

  /// Calls f(row, column, slice, sum) for each pack of A B. A slice takes every `slices`th term.
  template <class F>
  SNMF_MATH void each_product(Banded<const T> a, int rows, Strided<T> b, int columns, int slices, F f) const {
    constexpr int kTileRows = Team::kTilePacks * kRows;
    const int tiles = static_cast<int>(divide_up(rows, kTileRows));
    for_column_tiles<Team::kTileColumns>(columns, [&](Index first_column, auto width) {
      team_.each_index(tiles * slices, [&](Index item) {
        const int slice = slices == 1 ? 0 : static_cast<int>(item) / tiles;
        const int first = (static_cast<int>(item) - slice * tiles) * kTileRows;
        with_constant<Team::kTilePacks>(divide_up(rows - first, kRows), [&](auto packs) {
          Tile<Rows, decltype(packs)::kValue, decltype(width)::kValue> tile{};
          tile.add_product(&a.at(first, slice), Index{a.band_rows} * slices,
                           {b.data + slice * b.row_step + first_column * b.column_step, b.row_step * slices,
                            b.column_step},
                           (a.columns - slice + slices - 1) / slices);
          tile.each([&](int column, int pack, Rows sum) {
            f(first + pack * kRows, static_cast<int>(first_column) + column, slice, sum);
          });
        });
      });
    });
  }

  Team team_;
  T* parts_;
};

}  // namespace snmf::kernels
