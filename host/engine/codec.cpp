#include "host/engine/codec.hpp"

#include <zlib.h>

#include <algorithm>

#include "host/core/parallel.hpp"

namespace snmf {
namespace {

using Bytes = std::vector<std::uint8_t>;

/// Bytes held as rows of this length, column by column.
Bytes transposed_bytes(const Bytes& bytes, std::size_t row_length) {
  const std::size_t rows = bytes.size() / row_length;
  Bytes columns(bytes.size());
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < row_length; ++j) columns[j * rows + i] = bytes[i * row_length + j];
  }
  return columns;
}

[[noreturn]] void refuse_matrix() {
  throw BadCheckpoint("the checkpoint is damaged (a matrix has the wrong size)");
}

Bytes inflated(const Bytes& deflated, double entries, double entry_bytes) {
  constexpr double kBestRatio = 1032;
  const double size = entries * entry_bytes;
  if (!(entries >= 1 && size >= 1 && size <= kBestRatio * static_cast<double>(deflated.size())))
    refuse_matrix();
  Bytes planes(static_cast<std::size_t>(size));
  uLongf length = planes.size();
  if (uncompress(planes.data(), &length, deflated.data(), deflated.size()) != Z_OK || length != planes.size())
    refuse_matrix();
  return transposed_bytes(planes, static_cast<std::size_t>(entries));
}

std::size_t binary_bytes(const nlohmann::json& json) {
  std::size_t bytes = 0;
  for (std::vector unseen{&json}; !unseen.empty();) {
    const nlohmann::json& next = *unseen.back();
    unseen.pop_back();
    if (next.is_binary()) bytes += next.get_binary().size();
    if (!next.is_structured()) continue;
    for (const nlohmann::json& part : next) unseen.push_back(&part);
  }
  return bytes;
}

/// Factors have no repeats but runs, and a search for others would take most of the time.
Bytes deflated_runs(Bytes& bytes) {
  constexpr int kUsualMemory = 8;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS, kUsualMemory, Z_RLE) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> ending(&stream, deflateEnd);
  Bytes deflated(deflateBound(&stream, bytes.size()));
  stream.next_in = bytes.data(), stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = deflated.data(), stream.avail_out = static_cast<uInt>(deflated.size());
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END) throw std::bad_alloc();
  deflated.resize(stream.total_out);
  return deflated;
}

void compress_factors(nlohmann::json& factors) {
  constexpr std::size_t kLeastBytes = std::size_t{1} << 16;
  // Past this, compressing would take longer than a fit of many samples does.
  constexpr std::size_t kMostBytes = std::size_t{1} << 22;
  for (nlohmann::json& matrix : factors) {
    const Bytes& bytes = matrix[2].get_binary();
    if (bytes.size() < kLeastBytes || bytes.size() > kMostBytes) continue;
    const std::size_t entry_bytes =
        bytes.size() / (matrix[0].get<std::size_t>() * matrix[1].get<std::size_t>());
    // The entries' exponents are alike, so they compress well once they lie together.
    Bytes planes = transposed_bytes(bytes, entry_bytes);
    matrix[2] = nlohmann::json::binary(deflated_runs(planes));
    matrix.push_back(entry_bytes);
  }
}

}  // namespace

std::string cbor_of(const nlohmann::json& json) {
  std::string bytes;
  // Growing would hold large factors twice.
  bytes.reserve(binary_bytes(json) / 4 * 5);
  nlohmann::json::to_cbor(json, bytes);
  return bytes;
}

void to_json(nlohmann::json& json, const Climb& climb) {
  json = {climb.rung,   climb.is_from_ladder, climb.basis,
          climb.passes, climb.history,        nlohmann::json::binary(climb.codes)};
}

void from_json(const nlohmann::json& json, Climb& climb) {
  climb = {json.at(0), json.at(1), json.at(2), json.at(3), json.at(4), json.at(5).get_binary()};
}

void to_json(nlohmann::json& json, const Matrix& matrix) {
  const std::vector<double>& values = matrix.values();
  const bool are_floats =
      std::ranges::all_of(values, [](double value) { return static_cast<float>(value) == value; });
  Bytes bytes(values.size() * (are_floats ? sizeof(float) : sizeof(double)));
  if (are_floats) {
    std::ranges::copy(values, reinterpret_cast<float*>(bytes.data()));
  } else {
    std::ranges::copy(values, reinterpret_cast<double*>(bytes.data()));
  }
  json = {matrix.rows(), matrix.columns(), nlohmann::json::binary(std::move(bytes))};
}

void compress_tally(nlohmann::json& tally, int threads) {
  std::vector all{&tally["best_factors"]};
  for (nlohmann::json& group : tally["groups"]) all.push_back(&group["factors"]);
  in_parallel(std::ssize(all), threads, [&](Index i) { compress_factors(*all[i]); });
}

void from_json(const nlohmann::json& json, Matrix& matrix) {
  const Shape shape{json.at(0), json.at(1)};
  const Bytes& stored = json.at(2).get_binary();
  const bool is_compressed = json.size() > 3;
  const Bytes restored = is_compressed ? inflated(stored, shape.cells(), json[3]) : Bytes();
  const Bytes& bytes = is_compressed ? restored : stored;
  const auto holds = [&](double entry_bytes) {
    return shape.cells() * entry_bytes == static_cast<double>(bytes.size());
  };
  if (shape.rows < 0 || !(holds(sizeof(float)) || holds(sizeof(double)))) refuse_matrix();
  const MatrixView::Pointer entries = holds(sizeof(float))
                                          ? MatrixView::Pointer(reinterpret_cast<const float*>(bytes.data()))
                                          : reinterpret_cast<const double*>(bytes.data());
  matrix = Matrix(MatrixView::column_major(entries, shape));
}

}  // namespace snmf
