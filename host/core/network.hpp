// The processes that mpirun or srun started together. MPI is in a module that is loaded only in that case.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace snmf {

/// For the main thread only. A process that ends without `close` makes the launcher end the others.
class Network {
 public:
  struct Place {
    int rank = 0;
    int ranks = 1;
    /// Among the processes on this machine.
    int local_rank = 0;
    int local_ranks = 1;
  };
  struct Message {
    int from;
    std::string bytes;

    [[nodiscard]] bool is_dismissal() const { return bytes.empty(); }
  };

  virtual ~Network() = default;
  [[nodiscard]] virtual Place place() const = 0;
  /// All-gather: every rank calls it, and gets every rank's value. The values must have equal lengths.
  virtual std::vector<std::string> exchange(const std::string& value) = 0;
  /// `send` and `receive` do not block.
  virtual void send(int to, std::string bytes) = 0;
  virtual std::optional<Message> receive() = 0;
  /// Waits until all that was sent is on its way. A large message may otherwise stall while the sender
  /// computes.
  virtual void flush() = 0;
  virtual void close() = 0;

  /// For rank 0: tells every other rank that there is no more work.
  void dismiss_others() {
    for (int rank = 1; rank < place().ranks; ++rank) send(rank, "");
  }
};

/// Waits for one.
Network::Message await_message(Network& network);

/// Every rank's number, by rank.
std::vector<int> gather(Network& network, int own);

/// Null if this process was started alone. Throws InputError if the launcher is not of this build's MPI.
std::unique_ptr<Network> join_network();

/// What the MPI module exports, under the name kMpiModuleSymbol.
struct MpiModule {
  const char* version;
  std::unique_ptr<Network> (*join)();
  /// Such as "Open MPI v4.1.4".
  std::string (*library_name)();
};
inline constexpr const char* kMpiModuleSymbol = "snmf_mpi_module";

}  // namespace snmf
