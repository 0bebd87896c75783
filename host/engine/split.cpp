#include "host/engine/split.hpp"

#include "host/engine/codec.hpp"

namespace snmf {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Subsample, columns, scales)

namespace {

using Message = nlohmann::json;

/// The first element of an order. The arguments of that function follow.
enum BlockOrder { kBegin, kPass, kUnexplained, kCodes };

Message message_of(const PairwiseSum& total) {
  Message parts = Message::array();
  for (const auto& [span, sums] : total.parts()) {
    Message held = Message::array();
    for (const auto part : kernels::kHeldSums)
      held.push_back(sums.*part ? Message((sums.*part)->fetched()) : Message());
    parts.push_back(Message::array(
        {span, held, sums.code_penalties, sums.squared_error, sums.squared_misfit, sums.data_squares}));
  }
  return parts;
}

void add_parts(const Message& parts, const kernels::Problem& problem, PairwiseSum& total) {
  for (const Message& part : parts) {
    kernels::BlockSums sums{nullptr, nullptr, nullptr, part[2], part[3], part[4], part[5]};
    for (std::size_t i = 0; i < kernels::kHeldSums.size(); ++i) {
      if (!part[1][i].is_null())
        sums.*kernels::kHeldSums.at(i) =
            std::make_shared<kernels::HeldOnHost>(part[1][i].get<Matrix>(), problem.precision);
    }
    total.add(part[0], std::move(sums));
  }
}

class SplitBlocks final : public SampleBlocks {
 public:
  SplitBlocks(const Placement& placement, const kernels::ScaledData& data, Network& network)
      : placement_(placement),
        network_(network),
        ranks_(network.place().ranks),
        own_(sample_blocks(placement, data, 0, ranks_)) {}

  void begin(Subsample subsample, Codes codes) override {
    const kernels::Problem& problem = placement_.problem;
    const BlockLayout layout(
        problem, subsample.columns.empty() ? problem.shape.columns : std::ssize(subsample.columns),
        placement_.plan.device);
    for (int rank = ranks_ - 1; rank > 0; --rank) {
      const Index first =
          codes.empty() ? 0 : layout.first_sample(layout.first_block(rank, ranks_)) * problem.code_bytes();
      network_.send(rank, to_bytes(Message::array(
                              {kBegin, subsample, Message::binary({codes.begin() + first, codes.end()})})));
      codes.resize(first);
    }
    own_->begin(std::move(subsample), std::move(codes));
  }

  PairwiseSum pass(const kernels::HeldMatrix& w, Index number, bool measures) override {
    order(Message::array({kPass, w.fetched(), number, measures}));
    PairwiseSum total = own_->pass(w, number, measures);
    for (const Message& reply : replies()) add_parts(reply, placement_.problem, total);
    return total;
  }

  std::vector<double> unexplained(const Matrix& directions) override {
    order(Message::array({kUnexplained, directions}));
    std::vector<double> all = own_->unexplained(directions);
    for (const Message& reply : replies()) all.insert(all.end(), reply.begin(), reply.end());
    return all;
  }

  Codes codes(bool is_last) override {
    order(Message::array({kCodes, is_last}));
    Codes all = own_->codes(is_last);
    for (const Message& reply : replies())
      all.insert(all.end(), reply.get_binary().begin(), reply.get_binary().end());
    return all;
  }

 private:
  void order(const Message& message) {
    const std::string bytes = to_bytes(message);
    for (int rank = 1; rank < ranks_; ++rank) network_.send(rank, bytes);
    network_.flush();
  }

  /// In the order of the ranks.
  std::vector<Message> replies() {
    std::vector<Message> all(ranks_ - 1);
    for (int left = ranks_ - 1; left > 0; --left) {
      const Network::Message reply = await_message(network_);
      all[reply.from - 1] = Message::from_cbor(reply.bytes);
    }
    return all;
  }

  const Placement& placement_;
  Network& network_;
  int ranks_;
  std::unique_ptr<SampleBlocks> own_;
};

}  // namespace

std::unique_ptr<SampleBlocks> split_blocks(const Placement& placement, const kernels::ScaledData& data,
                                           Network& network) {
  return std::make_unique<SplitBlocks>(placement, data, network);
}

void serve_blocks(const Placement& placement, const kernels::ScaledData& data, Network& network) {
  const auto own = sample_blocks(placement, data, network.place().rank, network.place().ranks);
  for (Network::Message message; !(message = await_message(network)).is_dismissal();) {
    Message order = Message::from_cbor(message.bytes);
    switch (order[0].get<BlockOrder>()) {
      case kBegin:
        own->begin(order[1], std::move(order[2].get_binary()));
        break;
      case kPass:
        network.send(
            0,
            to_bytes(message_of(own->pass(kernels::HeldOnHost(order[1].get<Matrix>()), order[2], order[3]))));
        break;
      case kUnexplained:
        network.send(0, to_bytes(own->unexplained(order[1])));
        break;
      case kCodes:
        network.send(0, to_bytes(Message::binary(own->codes(order[1]))));
        break;
    }
  }
}

}  // namespace snmf
