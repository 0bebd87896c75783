#include "host/engine/spread.hpp"

#include <algorithm>
#include <numeric>

#include "host/core/memory.hpp"
#include "host/engine/codec.hpp"
#include "host/engine/runners.hpp"

namespace snmf {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SharedChoices, refines, shrinkage, path, splits_samples, exponent, sum,
                                   squares, precision, leaves_out_weightless, recasting, has_missing,
                                   refined_restarts)

namespace {

class Spread final : public Restarts {
 public:
  Spread(const Placement& placement, const kernels::ScaledData& data, const Peers& peers,
         int runners_per_device)
      : placement_(placement),
        local_(placement, data, runners_per_device),
        queue_(local_, peers.network, runners_by_rank(placement, peers, runners_per_device)) {
    const bool is_sent = peers.network != nullptr && is_worth_sending(placement);
    if (is_sent) send_choices(*peers.network, placement, data, false);

    // Every order's factors may be on this host at once, and an MPI message holds less than 2 GiB.
    constexpr double kCopies = 3;
    constexpr double kMostMessageBytes = 1.5e9;
    const kernels::Problem& problem = placement.problem;
    const double restart_bytes =
        kCopies * Shape{problem.shape.rows + problem.shape.columns, problem.rank}.cells() * sizeof(double);
    const double bytes = std::min(is_sent ? kMostMessageBytes : HUGE_VAL,
                                  host_budget({}).bytes / 2 / static_cast<double>(queue_.places() + 1));
    order_size_ = std::min({placement.plan.wave_size, peers.wave_size,
                            std::max<Index>(1, static_cast<Index>(bytes / restart_bytes))});
  }

  void take_over(std::deque<RunningRestart> begun) override { begun_ = std::move(begun); }

  std::unique_ptr<kernels::FinishedRestarts> next(Index first, Index most, const kernels::Factors* given,
                                                  const Tick& tick) override {
    if (!unordered_) {
      unordered_ = first;
      order_size_ = std::min(order_size_, kernels::divide_up(most, queue_.places()));
    }
    for (;;) {
      give_orders(*unordered_, first + most, given);
      if (!orders_.front().finished.empty()) break;
      collect();
      tick(progress());
    }
    Pending& order = orders_.front();
    auto finished = std::move(order.finished.front());
    order.finished.pop_front();
    if (order.left == 0 && order.finished.empty()) orders_.pop_front();
    give_orders(*unordered_, first + most, given);
    return finished;
  }

  std::deque<RunningRestart> in_progress() override {
    const auto is_saved = [&](const Pending& order) {
      return order.first + order.count <= resumable_until(placement_);
    };
    for (Pending& order : orders_) {
      order.snapshot.reset();
      if (is_saved(order) && order.left > 0) queue_.send(order.rank, {order.first, 0, {}, {}});
    }
    while (std::ranges::any_of(
        orders_, [&](const Pending& order) { return is_saved(order) && order.left > 0 && !order.snapshot; }))
      collect();

    // A checkpoint's restarts are neighbours, so it ends at the first that has not begun.
    std::deque<RunningRestart> all;
    const auto append = [&](std::deque<RunningRestart> more) {
      std::ranges::move(more, std::back_inserter(all));
    };
    for (Pending& order : orders_) {
      if (!is_saved(order)) return all;
      for (const auto& finished : order.finished) append(ended_restarts(*finished));
      std::deque<RunningRestart> running =
          std::exchange(order.snapshot, {}).value_or(std::deque<RunningRestart>{});
      const bool is_whole = std::ssize(running) == order.left;
      append(std::move(running));
      if (!is_whole) return all;
    }
    append(begun_);
    return all;
  }

 private:
  struct Pending {
    Index first;
    Index count;
    int rank;
    /// How many have not been reported as finished.
    Index left;
    BatchProgress progress = {};
    /// Reported, but not yet returned by `next`.
    std::deque<std::unique_ptr<kernels::FinishedRestarts>> finished = {};
    std::optional<std::deque<RunningRestart>> snapshot = std::nullopt;
  };

  /// Receiving a tiny restart's factors would cost rank 0 more than running it.
  static bool is_worth_sending(const Placement& placement) {
    constexpr double kLeastWork = 1000;
    return placement.plan.path != Path::kFused ||
           placement.problem.shape.cells() * static_cast<double>(placement.problem.rank) >= kLeastWork;
  }

  static std::vector<int> runners_by_rank(const Placement& placement, const Peers& peers, int per_device) {
    std::vector<int> runners = peers.network != nullptr && is_worth_sending(placement)
                                   ? peers.runners
                                   : std::vector{static_cast<int>(placement.all_backends().size())};
    runners.front() *= per_device;
    return runners;
  }

  /// One order more than there are runners may be pending, so that they work while the oldest is analysed.
  void give_orders(Index& first, Index end, const kernels::Factors* given) {
    while (first < end && queue_.has_room() && std::ssize(orders_) <= queue_.places()) {
      RestartOrder order{first,
                         std::min(order_size_, end - first),
                         {},
                         first == 0 && given != nullptr ? *given : kernels::Factors{}};
      if (const Index until = resumable_until(placement_); first < until && until < end)
        order.count = std::min({order.count, until - first, kernels::divide_up(until, queue_.places())});
      if (!begun_.empty()) order.count = std::min(order.count, std::ssize(begun_));
      for (Index i = 0; i < order.count && !begun_.empty(); ++i, begun_.pop_front())
        order.begun.push_back(std::move(begun_.front()));
      orders_.push_back({first, order.count, queue_.take_place(), order.count});
      first += order.count;
      queue_.send(orders_.back().rank, std::move(order));
    }
  }

  void collect() {
    queue_.collect([this](RunnerReport report, int /*rank*/) { keep(std::move(report)); });
  }

  void keep(RunnerReport report) {
    Pending& order = *std::ranges::find(orders_, report.first, &Pending::first);
    order.progress = report.progress;
    if (report.kind == RunnerReport::kSnapshot) order.snapshot = std::move(report.in_progress);
    if (report.kind != RunnerReport::kFinished) return;
    const Index count = std::ssize(report.finished->records());
    // A snapshot that came earlier begins with these.
    if (order.snapshot)
      order.snapshot->erase(order.snapshot->begin(),
                            order.snapshot->begin() + std::min(count, std::ssize(*order.snapshot)));
    order.finished.push_back(std::move(report.finished));
    if ((order.left -= count) == 0) queue_.free_place(order.rank);
  }

  [[nodiscard]] BatchProgress progress() const {
    BatchProgress all;
    for (const Pending& order : orders_) {
      const BatchProgress& own = order.progress;
      all.ended += own.ended;
      all.size += own.size;
      for (const auto& finished : order.finished) {
        all.ended += std::ssize(finished->records());
        all.size += order.first < resumable_until(placement_) ? std::ssize(finished->records()) : 0;
      }
      all.iteration = std::max(all.iteration, own.iteration);
      all.lowest_error = std::min(all.lowest_error, own.lowest_error);
      all.work_done += own.work_done;
      if (own.work_left) all.work_left = all.work_left.value_or(0) + *own.work_left;
    }
    return all;
  }

  const Placement& placement_;
  Runners local_;
  WorkQueue<Runners> queue_;
  Index order_size_ = 0;
  /// The first restart that is in no order yet.
  std::optional<Index> unordered_;
  std::deque<RunningRestart> begun_;
  std::deque<Pending> orders_;
};

}  // namespace

std::unique_ptr<Restarts> spread_restarts(const Placement& placement, const kernels::ScaledData& data,
                                          const Peers& peers, int runners_per_device) {
  return std::make_unique<Spread>(placement, data, peers, runners_per_device);
}

void send_choices(Network& network, const Placement& placement, const kernels::ScaledData& data,
                  bool splits_samples) {
  const std::string bytes = to_bytes(
      SharedChoices{placement.refines, data.shrinkage, placement.plan.path, splits_samples, data.exponent,
                    data.sum, data.squares, placement.problem.precision, data.own_x != nullptr,
                    placement.recasting, data.missing() > 0, placement.refined_restarts});
  for (int rank = 1; rank < network.place().ranks; ++rank) network.send(rank, bytes);
}

std::optional<SharedChoices> await_choices(Network& network) {
  const Network::Message message = await_message(network);
  return message.is_dismissal() ? std::nullopt : std::optional(from_bytes<SharedChoices>(message.bytes));
}

void serve_restarts(const Placement& placement, const kernels::ScaledData& data, Network& network) {
  serve_orders(Runners(placement, data), network);
}

}  // namespace snmf
