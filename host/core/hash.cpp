#include "host/core/hash.hpp"

#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <xxhash.h>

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

std::string hash_of_pieces(std::span<const std::string_view> pieces) {
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  for (const std::string_view piece : pieces) XXH3_128bits_update(&state, piece.data(), piece.size());
  return hex(XXH3_128bits_digest(&state));
}

Digest chained_digest(const Digest& earlier, std::string_view bytes) {
  const std::array both{XXH128_hash_t{earlier[0], earlier[1]}, XXH3_128bits(bytes.data(), bytes.size())};
  const XXH128_hash_t hash = XXH3_128bits(both.data(), sizeof both);
  return {hash.low64, hash.high64};
}

}  // namespace snmf
