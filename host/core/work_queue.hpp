// Hands out orders to threads, cards and ranks as they fall free, and brings their reports to the main thread
// of rank 0.
//
// A `Crew` is one process's threads. It has the types Order and Report, `give(order)`, a Mailbox `reports`,
// and for the network `encode` for both types, `order_from` and `report_from`.
#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>

#include "host/core/network.hpp"

namespace snmf {

/// MPI cannot wake a sleeping thread, and its own waits would spin on a core that a crew needs.
inline constexpr std::chrono::milliseconds kNetworkPoll{1};

template <class Report>
class Mailbox {
 public:
  void put(Report report) {
    const std::lock_guard lock(mutex_);
    reports_.push_back(std::move(report));
    has_news_.notify_one();
  }

  /// Call it in a handler. `take` throws that exception, after the reports.
  void put_failure() {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
    has_news_.notify_one();
  }

  /// Waits at most this long. Reports come in the order made.
  std::optional<Report> take(std::chrono::milliseconds patience) {
    std::unique_lock lock(mutex_);
    if (!has_news_.wait_for(lock, patience, [&] { return !reports_.empty() || failure_; }))
      return std::nullopt;
    if (reports_.empty()) std::rethrow_exception(failure_);
    Report report = std::move(reports_.front());
    reports_.pop_front();
    return report;
  }

 private:
  std::mutex mutex_;
  std::condition_variable has_news_;
  std::deque<Report> reports_;
  std::exception_ptr failure_;
};

/// A *place* is room for one piece of work on some rank.
template <class Crew>
class WorkQueue {
 public:
  /// `network` may be null. The ranks take turns, so that a short job reaches them all.
  WorkQueue(Crew& own, Network* network, const std::vector<int>& places_by_rank)
      : own_(own), network_(network) {
    for (int turn = 0; turn < std::ranges::max(places_by_rank); ++turn) {
      for (int rank = 0; rank < std::ssize(places_by_rank); ++rank) {
        if (turn < places_by_rank[rank]) free_.push_back(rank);
      }
    }
    places_ = std::ssize(free_);
  }

  [[nodiscard]] std::ptrdiff_t places() const { return places_; }
  [[nodiscard]] bool has_room() const { return !free_.empty(); }
  [[nodiscard]] bool is_idle() const { return std::ssize(free_) == places_; }

  /// Returns its rank.
  int take_place() {
    const int rank = free_.front();
    free_.pop_front();
    return rank;
  }
  void free_place(int rank) { free_.push_back(rank); }

  void send(int rank, typename Crew::Order order) {
    rank == 0 ? own_.give(std::move(order)) : network_->send(rank, Crew::encode(order));
  }

  /// Calls keep(report, rank) for what has come, and waits a moment if nothing has.
  template <class Keep>
  void collect(Keep keep) {
    using namespace std::chrono_literals;
    const auto message = network_ != nullptr ? network_->receive() : std::nullopt;
    if (message) keep(Crew::report_from(message->bytes), message->from);
    if (auto report = own_.reports.take(message ? 0ms : (network_ != nullptr ? kNetworkPoll : 50ms)))
      keep(std::move(*report), 0);
  }

 private:
  Crew& own_;
  Network* network_;
  std::deque<int> free_;
  std::ptrdiff_t places_ = 0;
};

/// For the other ranks: works until rank 0 calls Network::dismiss_others.
template <class Crew>
void serve_orders(Crew&& crew, Network& network) {
  for (;;) {
    while (const auto message = network.receive()) {
      if (message->is_dismissal()) return;
      crew.give(crew.order_from(message->bytes));
    }
    if (const auto report = crew.reports.take(kNetworkPoll)) network.send(0, crew.encode(*report));
  }
}

}  // namespace snmf
