#include "host/solve/blocks/sample_blocks.hpp"

#include <mutex>

#include "host/core/parallel.hpp"
#include "host/solve/entry_weights.hpp"
#include "host/solve/some_samples.hpp"

namespace snmf {

BlockLayout::BlockLayout(const kernels::Problem& problem, Index samples, Device device) : samples_(samples) {
  // A CPU's block stays in its last cache. A GPU's must repay the launches and the download of its sums.
  constexpr Index kCells = Index{1} << 23;
  // A sparse block's entries must outweigh its own copies of W.
  constexpr Index kEntriesForEachOfW = 16;
  const Index entries =
      problem.nonzeros > 0 ? kernels::divide_up(problem.nonzeros, problem.shape.columns) : problem.shape.rows;
  const Index each =
      std::max(std::clamp<Index>(kCells / entries, 512, 16384) * (device == Device::kCuda ? 16 : 1),
               problem.nonzeros > 0 ? kEntriesForEachOfW * problem.shape.rows / entries * problem.rank : 1);
  const Index least = problem.ties_entries(kernels::kH) ? 1 : kernels::divide_up(samples, each);
  // Equal blocks in a round number divide evenly among most numbers of workers.
  const auto round =
      std::min<Index>(16, static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(least))));
  count_ = kernels::divide_up(least, round) * round;
}

bool holds_blocks(const kernels::Problem& problem, Device device, Index samples) {
  // A CPU lays a block out in a small part of the time that its products take.
  constexpr double kMostCellsHeld = 1e7;
  return problem.copies > 0 && (device == Device::kCuda || problem.nonzeros > 0 ||
                                Shape{problem.shape.rows, samples}.cells() <= kMostCellsHeld);
}

kernels::Problem block_problem(const kernels::Problem& whole, Device device, Index samples, bool is_held) {
  kernels::Problem problem = for_samples(whole, samples);
  problem.momentum = false;
  const bool is_streamed = !is_held && (device == Device::kCpu || problem.ties_entries(kernels::kH));
  problem.copies = is_streamed ? 0 : (device == Device::kCuda ? 1 : 2);
  return problem;
}

namespace {

class OwnBlocks final : public SampleBlocks {
 public:
  OwnBlocks(const Placement& placement, const kernels::ScaledData& data, int process, int processes)
      : problem_(placement.problem),
        device_(placement.plan.device),
        backends_(placement.all_backends()),
        data_(data),
        process_(process),
        processes_(processes),
        layout_(problem_, problem_.shape.columns, device_) {}

  void begin(Subsample subsample, Codes codes) override {
    blocks_.clear();
    subsample_ = std::move(subsample);
    const Index samples =
        subsample_.columns.empty() ? problem_.shape.columns : std::ssize(subsample_.columns);
    layout_ = BlockLayout(problem_, samples, device_);
    is_held_ = holds_blocks(problem_, device_, samples);
    first_block_ = layout_.first_block(process_, processes_);
    blocks_.resize(layout_.first_block(process_ + 1, processes_) - first_block_);
    codes_ = std::move(codes);
  }

  PairwiseSum pass(const Matrix& w, Index number, bool measures) override {
    codes_.resize(own_samples_before(std::ssize(blocks_)) * problem_.code_bytes());
    PairwiseSum total;
    std::mutex adding;
    for_each_block([&](Index index, const Opened& opened) {
      if (number > 0 && opened.is_new) opened.block.load_codes(codes_of(index));
      kernels::BlockSums sums = opened.block.pass(w, number, measures);
      sums.data_squares = blocks_[index].squares;
      if (!is_held_) opened.block.save_codes(codes_of(index));
      const std::lock_guard lock(adding);
      total.add({first_block_ + index, 1}, std::move(sums));
    });
    return total;
  }

  std::vector<double> unexplained(const Matrix& directions) override {
    std::vector<double> parts(own_samples_before(std::ssize(blocks_)));
    for_each_block([&](Index index, const Opened& opened) {
      const Matrix overlaps = opened.block.overlaps(directions);
      std::vector<double> left = squared_norms(opened.data.x, opened.data.exponent);
      for (Index k = 0; k < overlaps.columns(); ++k) {
        for (Index j = 0; j < overlaps.rows(); ++j)
          left[j] = std::max(0.0, left[j] - overlaps(j, k) * overlaps(j, k));
      }
      std::ranges::copy(left, parts.begin() + own_samples_before(index));
    });
    blocks_.clear();
    return parts;
  }

  Codes codes(bool is_last) override {
    for (Index index = 0; index < std::ssize(blocks_); ++index) {
      if (blocks_[index].held) blocks_[index].held->save_codes(codes_of(index));
    }
    if (!is_last) return codes_;
    blocks_.clear();
    return std::exchange(codes_, {});
  }

 private:
  struct Kept {
    std::unique_ptr<kernels::SampleBlock> held;
    /// Only for a subsample.
    double squares = 0;
  };
  struct Opened {
    kernels::SampleBlock& block;
    bool is_new;
    /// Only if it is new.
    const kernels::ScaledData& data;
  };

  [[nodiscard]] Index own_samples_before(Index index) const {
    return layout_.first_sample(first_block_ + index) - layout_.first_sample(first_block_);
  }
  std::uint8_t* codes_of(Index index) {
    return codes_.data() + own_samples_before(index) * problem_.code_bytes();
  }

  template <class F>
  void with_block(Index index, F f) {
    Kept& kept = blocks_[index];
    if (kept.held) return f(index, {*kept.held, false, data_});
    const Index first = layout_.first_sample(first_block_ + index);
    const Index count = layout_.first_sample(first_block_ + index + 1) - first;
    const bool is_subsample = !subsample_.columns.empty();
    std::vector<Index> columns(count);
    for (Index j = 0; j < count; ++j) columns[j] = is_subsample ? subsample_.columns[first + j] : first + j;
    const SomeSamples some(
        data_, columns,
        is_subsample ? std::span(subsample_.scales).subspan(first, count) : std::span<double>(),
        problem_.precision);
    const kernels::ScaledData& part = some.part();
    if (is_subsample && kept.squares == 0 && !part.missing_entries) {
      const std::vector<double> norms = squared_norms(part.x, part.exponent);
      kept.squares = std::accumulate(norms.begin(), norms.end(), 0.0);
    }
    const DeviceInput input = device_input(block_problem(problem_, device_, count, is_held_), part);
    auto block = backends_[index % backends_.size()]->open_block(input.problem, input.data);
    f(index, {*block, true, part});
    if (is_held_) kept.held = std::move(block);
    if (is_subsample || !data_.x.dense().is_paged()) return;
    const MatrixView stored = data_.x.dense().block(0, first, {problem_.shape.rows, count});
    if (stored.row_stride() <= stored.column_stride() ||
        kernels::leaves_mapped_stretch(stored, first, first + count, problem_.shape.columns))
      kernels::release(data_.x.dense().block(0, 0, {problem_.shape.rows, first + count}));
  }

  /// Threads take whole blocks if there are enough, and otherwise share each.
  template <class F>
  void for_each_block(F f) {
    const Index count = std::ssize(blocks_);
    const int workers = device_ == Device::kCuda ? static_cast<int>(backends_.size()) : problem_.threads;
    in_parallel(count, device_ == Device::kCpu && count < workers ? 1 : workers,
                [&](Index index) { with_block(index, f); });
  }

  const kernels::Problem& problem_;
  Device device_;
  std::vector<const kernels::Backend*> backends_;
  const kernels::ScaledData& data_;
  int process_;
  int processes_;

  Subsample subsample_;
  BlockLayout layout_;
  bool is_held_ = false;
  Index first_block_ = 0;
  std::vector<Kept> blocks_;
  Codes codes_;
};

}  // namespace

std::unique_ptr<SampleBlocks> sample_blocks(const Placement& placement, const kernels::ScaledData& data,
                                            int process, int processes) {
  return std::make_unique<OwnBlocks>(placement, data, process, processes);
}

}  // namespace snmf
