#include "host/core/hash.hpp"

#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <xxhash.h>

#include <array>

#include "host/core/blocks.hpp"

namespace snmf {
namespace {

std::string hex(XXH128_hash_t hash) { return fmt::format("{:016x}{:016x}", hash.high64, hash.low64); }

}  // namespace

std::string hash_of_bytes(std::string_view bytes) { return hex(XXH3_128bits(bytes.data(), bytes.size())); }

std::uint64_t chained_hash(std::uint64_t earlier, std::string_view bytes) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), earlier);
}

std::string hash_of_stream(std::istream&& stream) {
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  for (std::string chunk(std::size_t{1} << 16, '\0');
       stream.read(chunk.data(), std::ssize(chunk)).gcount() > 0;)
    XXH3_128bits_update(&state, chunk.data(), stream.gcount());
  return hex(XXH3_128bits_digest(&state));
}

std::string hash_of_matrix(const DataView& x, int threads) {
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  const Shape shape = x.shape();
  XXH3_128bits_update(&state, &shape, sizeof shape);
  if (const SparseMatrix* const sparse = x.sparse()) {
    const auto add = [&](const auto& array) {
      XXH3_128bits_update(&state, array.data(), array.size() * sizeof array[0]);
    };
    add(sparse->starts());
    add(sparse->rows());
    add(sparse->values());
  }
  const auto add_block = [&](XXH128_hash_t& strip, const Block& block) {
    // NaN has many bit patterns, which must all hash alike.
    double* const end = block.values + block.size();
    if (x.dense().entry_bytes() >= sizeof(float) && std::isnan(std::reduce(block.values, end)))
      std::replace_if(
          block.values, end, [](double value) { return std::isnan(value); }, NAN);
    const std::array both{strip, XXH3_128bits(block.values, block.size() * sizeof(double))};
    strip = XXH3_128bits(both.data(), sizeof both);
  };
  for (const XXH128_hash_t& strip : Blocks(x.dense()).fold_strips<XXH128_hash_t>(threads, add_block))
    XXH3_128bits_update(&state, &strip, sizeof strip);
  return hex(XXH3_128bits_digest(&state));
}

}  // namespace snmf
