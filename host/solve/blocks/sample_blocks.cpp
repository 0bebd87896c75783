#include "host/solve/blocks/sample_blocks.hpp"

#include <mutex>

#include "host/core/blocks.hpp"
#include "host/core/parallel.hpp"
#include "host/solve/entry_weights.hpp"
#include "host/solve/some_samples.hpp"

namespace snmf {

BlockLayout::BlockLayout(const kernels::Problem& problem, Index samples, Device device) : samples_(samples) {
  // A CPU's block stays in its last cache. A GPU's must repay its launches and the host's waits.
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

bool keeps_whole_data(const kernels::Problem& problem, Device device) {
  return device == Device::kCuda && problem.copies > 0;
}

kernels::Problem basis_problem(const kernels::Problem& whole, Device device) {
  kernels::Problem problem = block_problem(whole, device, 1, true);
  problem.nonzeros = problem.missing = 0;
  problem.has_weights = false;
  return problem;
}

namespace {

/// This process's blocks of the whole data, or of a subsample.
class Rung {
 public:
  struct Block {
    std::unique_ptr<kernels::SampleBlock> held;
    /// Whether that has this rung's codes.
    bool has_codes = false;
    /// Only for a subsample.
    double squares = 0;
  };

  Rung(const kernels::Problem& problem, Device device, Subsample drawn, int process, int processes)
      : subsample(std::move(drawn)),
        is_held(holds_blocks(problem, device, samples_of(problem))),
        layout_(problem, samples_of(problem), device),
        first_block_(layout_.first_block(process, processes)) {
    blocks.resize(layout_.first_block(process + 1, processes) - first_block_);
  }

  [[nodiscard]] bool is_whole() const { return subsample.columns.empty(); }
  [[nodiscard]] Index number_of(Index index) const { return first_block_ + index; }
  [[nodiscard]] Index first_sample(Index index) const { return layout_.first_sample(number_of(index)); }
  [[nodiscard]] Index own_samples_before(Index index) const { return first_sample(index) - first_sample(0); }
  [[nodiscard]] Index own_samples() const { return own_samples_before(std::ssize(blocks)); }

  /// The whole data has no scales.
  [[nodiscard]] Subsample samples_in(Index index) const {
    Subsample own;
    for (Index j = first_sample(index); j < first_sample(index + 1); ++j) {
      own.columns.push_back(is_whole() ? j : subsample.columns[j]);
      if (!is_whole()) own.scales.push_back(subsample.scales[j]);
    }
    return own;
  }

  Subsample subsample;
  bool is_held;
  std::vector<Block> blocks;

 private:
  [[nodiscard]] Index samples_of(const kernels::Problem& problem) const {
    return is_whole() ? problem.shape.columns : std::ssize(subsample.columns);
  }

  BlockLayout layout_;
  Index first_block_;
};

class OwnBlocks final : public SampleBlocks {
 public:
  OwnBlocks(const Placement& placement, const kernels::ScaledData& data, int process, int processes)
      : problem_(placement.problem),
        device_(placement.plan.device),
        backends_(placement.all_backends()),
        data_(data),
        process_(process),
        processes_(processes),
        whole_(problem_, device_, {}, process, processes) {}

  void begin(Subsample subsample, Codes codes) override {
    end_rung();
    if (!subsample.columns.empty())
      part_.emplace(problem_, device_, std::move(subsample), process_, processes_);
    codes_ = std::move(codes);
  }

  PairwiseSum pass(const kernels::HeldMatrix& w, Index number, bool measures) override {
    codes_.resize(rung().own_samples() * problem_.code_bytes());
    // Several cards' threads cannot all fetch it from the first.
    const auto shared = backends_.size() > 1 ? std::optional<kernels::HeldOnHost>(w.fetched()) : std::nullopt;
    PairwiseSum total;
    std::mutex adding;
    for_each_block([&](Index index, kernels::SampleBlock& block, const SquaredNorms& norms) {
      Rung::Block& kept = rung().blocks[index];
      if (!rung().is_whole() && kept.squares == 0 && !data_.missing_entries) {
        const std::vector<double> each = norms();
        kept.squares = std::accumulate(each.begin(), each.end(), 0.0);
      }
      if (!std::exchange(kept.has_codes, rung().is_held) && number > 0) block.load_codes(codes_of(index));
      kernels::BlockSums sums = block.pass(shared ? *shared : w, number, measures);
      sums.data_squares = kept.squares;
      if (!rung().is_held) block.save_codes(codes_of(index));
      const std::lock_guard lock(adding);
      total.add({rung().number_of(index), 1}, std::move(sums));
    });
    return total;
  }

  std::vector<double> unexplained(const Matrix& directions) override {
    std::vector<double> parts(rung().own_samples());
    for_each_block([&](Index index, kernels::SampleBlock& block, const SquaredNorms& norms) {
      const Matrix overlaps = block.overlaps(directions);
      std::vector<double> left = norms();
      for (Index k = 0; k < overlaps.columns(); ++k) {
        for (Index j = 0; j < overlaps.rows(); ++j)
          left[j] = std::max(0.0, left[j] - overlaps(j, k) * overlaps(j, k));
      }
      std::ranges::copy(left, parts.begin() + rung().own_samples_before(index));
    });
    end_rung();
    return parts;
  }

  Codes codes(bool is_last) override {
    for (Index index = 0; index < std::ssize(rung().blocks); ++index) {
      if (rung().blocks[index].has_codes) rung().blocks[index].held->save_codes(codes_of(index));
    }
    if (!is_last) return codes_;
    end_rung();
    return std::exchange(codes_, {});
  }

 private:
  using SquaredNorms = std::function<std::vector<double>()>;
  using Visit = std::function<void(Index, kernels::SampleBlock&, const SquaredNorms&)>;

  Rung& rung() { return part_ ? *part_ : whole_; }

  void end_rung() {
    part_.reset();
    for (Rung::Block& block : whole_.blocks) {
      block.has_codes = false;
      if (!keeps_whole_data(problem_, device_)) block.held.reset();
    }
  }

  std::uint8_t* codes_of(Index index) {
    return codes_.data() + rung().own_samples_before(index) * problem_.code_bytes();
  }

  /// A card that has all of X takes its subsamples from that, so X is sent only once.
  std::vector<kernels::Held> gathered_on_card(const Subsample& wanted) {
    std::vector<kernels::Held> pieces;
    if (!keeps_whole_data(problem_, device_) || backends_.size() > 1 || processes_ > 1 ||
        problem_.nonzeros > 0 || data_.missing_entries)
      return pieces;
    for (Index index = 0, next = 0; index < std::ssize(whole_.blocks); ++index) {
      Subsample own;
      for (; next < std::ssize(wanted.columns) && wanted.columns[next] < whole_.first_sample(index + 1);
           ++next) {
        own.columns.push_back(wanted.columns[next] - whole_.first_sample(index));
        own.scales.push_back(wanted.scales[next]);
      }
      if (own.columns.empty()) continue;
      with_block(whole_, index, {}, [&](Index, kernels::SampleBlock& block, const SquaredNorms&) {
        pieces.push_back(block.gathered(own.columns, own.scales));
      });
    }
    return pieces;
  }

  void with_block(Rung& of, Index index, std::vector<kernels::Held> on_card, const Visit& visit) {
    Rung::Block& kept = of.blocks[index];
    std::optional<SomeSamples> some;
    const auto part = [&]() -> const kernels::ScaledData& {
      if (!some) {
        const Subsample own = of.samples_in(index);
        some.emplace(data_, own.columns, own.scales, problem_.precision, std::move(on_card));
      }
      return some->part();
    };
    std::unique_ptr<kernels::SampleBlock> block = std::move(kept.held);
    const Shape shape{problem_.shape.rows, of.first_sample(index + 1) - of.first_sample(index)};
    if (!block) {
      const DeviceInput input =
          device_input(block_problem(problem_, device_, shape.columns, of.is_held), part());
      block = backends_[index % backends_.size()]->open_block(input.problem, input.data);
    }
    visit(index, *block, [&] {
      std::optional<std::vector<double>> norms = block->squared_norms();
      return norms ? std::move(*norms) : squared_norms(part().x, part().exponent);
    });
    if (of.is_held) kept.held = std::move(block);
    if (some && of.is_whole() && data_.x.dense().is_paged()) release_up_to(of.first_sample(index), shape);
  }

  void release_up_to(Index first, Shape block) const {
    const MatrixView& x = data_.x.dense();
    if (x.row_stride() <= x.column_stride() ||
        kernels::leaves_mapped_stretch(x, first, first + block.columns, x.columns()))
      kernels::release(x.block(0, 0, {block.rows, first + block.columns}));
  }

  /// Threads take whole blocks if there are enough, and otherwise share each.
  void for_each_block(const Visit& visit) {
    const Index count = std::ssize(rung().blocks);
    const int workers = device_ == Device::kCuda ? static_cast<int>(backends_.size()) : problem_.threads;
    in_parallel(count, device_ == Device::kCpu && count < workers ? 1 : workers, [&](Index index) {
      const bool gathers = part_ && !part_->blocks[index].held;
      with_block(rung(), index,
                 gathers ? gathered_on_card(part_->samples_in(index)) : std::vector<kernels::Held>(), visit);
    });
  }

  const kernels::Problem& problem_;
  Device device_;
  std::vector<const kernels::Backend*> backends_;
  const kernels::ScaledData& data_;
  int process_;
  int processes_;

  Rung whole_;
  std::optional<Rung> part_;
  Codes codes_;
};

}  // namespace

std::unique_ptr<SampleBlocks> sample_blocks(const Placement& placement, const kernels::ScaledData& data,
                                            int process, int processes) {
  return std::make_unique<OwnBlocks>(placement, data, process, processes);
}

}  // namespace snmf
