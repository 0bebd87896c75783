// Numbers the pieces of work of several jobs in one sequence, so that one launch can take them all.
#pragma once

#include <span>
#include <vector>

#include "kernels/math/portable.hpp"
#include "kernels/transfers.hpp"

namespace snmf::kernels {

template <class Job>
struct Piece {
  const Job* job;
  /// Within the job.
  Index index;
};

template <class Job>
struct Shares {
  const Job* jobs;
  /// By job: the number of its first piece.
  const Index* firsts;
  int count;
  Index pieces;

  SNMF_MATH Piece<Job> operator[](Index number) const {
    int low = 0;
    for (int high = count; high - low > 1;) {
      const int middle = (low + high) / 2;
      if (firsts[middle] <= number) {
        low = middle;
      } else {
        high = middle;
      }
    }
    return {jobs + low, number - firsts[low]};
  }
};

/// Keeps Shares on a device.
template <class Device, class Job>
class HeldShares {
 public:
  template <class PiecesOf>
  HeldShares(const Device& device, const std::vector<Job>& jobs, PiecesOf pieces_of)
      : jobs_(uploaded(device, jobs)) {
    std::vector<Index> firsts{0};
    for (const Job& job : jobs) firsts.push_back(firsts.back() + pieces_of(job));
    firsts_ = uploaded(device, firsts);
    shares_ = {jobs_.get(), firsts_.get(), static_cast<int>(jobs.size()), firsts.back()};
  }

  [[nodiscard]] const Shares<Job>& get() const { return shares_; }

 private:
  typename Device::template Buffer<Job> jobs_;
  typename Device::template Buffer<Index> firsts_;
  Shares<Job> shares_{};
};

}  // namespace snmf::kernels
