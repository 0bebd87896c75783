// The MPI module. MPI's own errors end the job, as is its default.
#include <mpi.h>

#include <climits>
#include <list>
#include <stdexcept>
#include <thread>

#include "host/core/network.hpp"
#include "snmf/version.hpp"

namespace snmf {
namespace {

class MpiNetwork final : public Network {
 public:
  MpiNetwork() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &place_.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &place_.ranks);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, place_.rank, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &place_.local_rank);
    MPI_Comm_size(machine, &place_.local_ranks);
    MPI_Comm_free(&machine);
  }

  [[nodiscard]] Place place() const override { return place_; }

  std::vector<std::string> exchange(const std::string& value) override {
    const auto length = static_cast<int>(value.size());
    std::string all(value.size() * place_.ranks, '\0');
    MPI_Allgather(value.data(), length, MPI_BYTE, all.data(), length, MPI_BYTE, MPI_COMM_WORLD);
    std::vector<std::string> values(place_.ranks);
    for (std::size_t rank = 0; rank < values.size(); ++rank) values[rank] = all.substr(rank * length, length);
    return values;
  }

  void send(int to, std::string bytes) override {
    if (bytes.size() > INT_MAX)
      throw std::runtime_error("a batch's results are too big for MPI; run this job without it");
    Outgoing& message = outgoing_.emplace_back(Outgoing{std::move(bytes), MPI_REQUEST_NULL});
    MPI_Isend(message.bytes.data(), static_cast<int>(message.bytes.size()), MPI_BYTE, to, 0, MPI_COMM_WORLD,
              &message.request);
  }

  std::optional<Message> receive() override {
    outgoing_.remove_if([](Outgoing& message) {
      int is_sent = 0;
      MPI_Test(&message.request, &is_sent, MPI_STATUS_IGNORE);
      return is_sent != 0;
    });
    int has_come = 0;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &has_come, &status);
    if (has_come == 0) return std::nullopt;
    int length = 0;
    MPI_Get_count(&status, MPI_BYTE, &length);
    Message message{status.MPI_SOURCE, std::string(length, '\0')};
    MPI_Recv(message.bytes.data(), length, MPI_BYTE, message.from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return message;
  }

  void flush() override {
    for (Outgoing& message : outgoing_) MPI_Wait(&message.request, MPI_STATUS_IGNORE);
    outgoing_.clear();
  }

  void close() override {
    // A job that stops at its time limit leaves messages unread, and their senders would wait for ever.
    const auto discard = [&] {
      if (!receive()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    };
    while (!outgoing_.empty()) discard();
    MPI_Request all_sent = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &all_sent);
    for (int is_over = 0; is_over == 0; MPI_Test(&all_sent, &is_over, MPI_STATUS_IGNORE)) discard();
    MPI_Finalize();
  }

 private:
  struct Outgoing {
    std::string bytes;
    MPI_Request request;
  };

  Place place_;
  std::list<Outgoing> outgoing_;
};

std::unique_ptr<Network> join() { return std::make_unique<MpiNetwork>(); }

std::string library_name() {
  std::string text(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return text.substr(0, text.find_first_of(std::string(",\n\0", 3)));
}

}  // namespace
}  // namespace snmf

extern "C" __attribute__((visibility("default")))
const snmf::MpiModule snmf_mpi_module{snmf::kVersion, snmf::join, snmf::library_name};
