#include <algorithm>
#include <numeric>
#include <random>

#include "host/core/blas.hpp"
#include "host/core/parallel.hpp"
#include "host/core/sparseness.hpp"
#include "host/core/stopwatch.hpp"
#include "host/methods/baselines/baselines.hpp"
#include "kernels/measure.hpp"

namespace snmf {
namespace {

class Clustering {
 public:
  /// Each centre is a sample, drawn in proportion to its squared distance from those before (Arthur and
  /// Vassilvitskii 2007).
  Clustering(const Matrix& x, Index clusters, std::mt19937_64 random)
      : centres(x.rows(), clusters), labels(x.columns()), x_(x), distances_(x.columns(), 1) {
    std::vector<double> cumulative(x.columns());
    for (Index k = 0; k < clusters; ++k) {
      std::partial_sum(distances_.begin(), distances_.end(), cumulative.begin());
      const double drawn = 0x1p-53 * static_cast<double>(random() >> 11) * cumulative.back();
      const Index chosen =
          std::min(x.columns() - 1, std::ranges::upper_bound(cumulative, drawn) - cumulative.begin());
      std::ranges::copy(column_of(x, chosen), centres.column(k));
      for (Index j = 0; j < x.columns(); ++j) {
        const double distance = squared_distance(column_of(x, j), column_of(centres, k));
        if (k == 0 || distance < distances_[j]) distances_[j] = distance, labels[j] = k;
      }
    }
  }

  /// Returns whether any sample changed its cluster.
  bool step(int threads) {
    move_centres();
    // Samples whose product with the centres needs no copy, and which then stay in the cache.
    constexpr Index kTogether = 32;
    std::vector<double> squares(centres.columns());
    for (Index k = 0; k < centres.columns(); ++k) squares[k] = std::pow(norm_of(column_of(centres, k)), 2);
    const std::vector<Index> before = labels;
    in_parallel(kernels::divide_up(x_.columns(), kTogether), threads, [&](Index part) {
      const Index first = part * kTogether;
      // |x - c|^2 less |x|^2, which is the same for every centre.
      Matrix scores(centres.columns(), std::min(kTogether, x_.columns() - first));
      gemm(CblasTrans, CblasNoTrans, scores.rows(), scores.columns(), x_.rows(), -2, centres.data(),
           x_.rows(), x_.column(first), x_.rows(), 0, scores.data(), scores.rows());
      for (Index j = first; j < first + scores.columns(); ++j) {
        const auto score = column_of(scores, j - first);
        std::ranges::transform(score, squares, score.begin(), std::plus{});
        const Index nearest = std::ranges::min_element(score) - score.begin();
        distances_[j] = squared_distance(column_of(x_, j), column_of(centres, labels[j]));
        // Decide by directly computed distances, so that rounding in `scores` cannot make a sample oscillate.
        const double there =
            nearest == labels[j] ? HUGE_VAL : squared_distance(column_of(x_, j), column_of(centres, nearest));
        if (there < distances_[j]) distances_[j] = there, labels[j] = nearest;
      }
    });
    return labels != before;
  }

  [[nodiscard]] double residual_squares() const { return std::reduce(distances_.begin(), distances_.end()); }

  Matrix centres;
  std::vector<Index> labels;

 private:
  /// An empty cluster starts again at the worst fitted sample.
  void move_centres() {
    centres = Matrix(x_.rows(), centres.columns());
    std::vector<double> sizes(centres.columns());
    for (Index j = 0; j < x_.columns(); ++j) {
      std::ranges::transform(column_of(x_, j), column_of(centres, labels[j]), centres.column(labels[j]),
                             std::plus{});
      ++sizes[labels[j]];
    }
    for (Index k = 0; k < centres.columns(); ++k) {
      if (sizes[k] > 0) {
        scale(column_of(centres, k), 1 / sizes[k]);
        continue;
      }
      const auto worst = std::ranges::max_element(distances_);
      std::ranges::copy(column_of(x_, worst - distances_.begin()), centres.column(k));
      *worst = 0;
    }
  }

  const Matrix& x_;
  std::vector<double> distances_;
};

}  // namespace

Baseline k_means(const MatrixView& data, const KMeansOptions& options,
                 const std::function<void(const Progress&)>& on_progress) {
  const SerialBlas serial;
  const ScaledCopy scaled(data);
  const Stopwatch watch;
  Baseline best;
  for (Index restart = 0; restart < options.restarts; ++restart) {
    std::seed_seq seeds{options.seed & 0xffffffffU, options.seed >> 32, static_cast<std::uint64_t>(restart)};
    Clustering clustering(scaled.x, options.clusters, std::mt19937_64(seeds));
    Baseline run;
    run.best = {restart, 0, 0, Status::kMaxIter, 0, 0};
    run.set_error(clustering.residual_squares(), scaled.squares, scaled.exponent);
    while (run.best.status == Status::kMaxIter && run.best.iterations < options.max_iter) {
      if (!clustering.step(options.threads)) run.best.status = Status::kConverged;
      run.set_error(clustering.residual_squares(), scaled.squares, scaled.exponent);
      run.trace.push_back({++run.best.iterations, run.best.misfit});
      const double left =
          watch.seconds() * static_cast<double>(options.restarts - restart) / static_cast<double>(restart);
      on_progress({restart, options.restarts, run.best.iterations, run.best.misfit,
                   restart > 0 ? std::optional(left) : std::nullopt});
    }
    std::vector<bool> is_used(options.clusters);
    for (const Index label : clustering.labels) is_used[label] = true;
    run.best.dead_components = std::count(is_used.begin(), is_used.end(), false);
    best.restarts.push_back(run.best);
    if (restart > 0 && !(run.best.misfit < best.best.misfit)) continue;
    run.w = Matrix(clustering.centres.view(), -scaled.exponent);
    run.h = Matrix(options.clusters, data.columns());
    for (Index j = 0; j < data.columns(); ++j) run.h(clustering.labels[j], j) = 1;
    run.restarts = std::move(best.restarts);
    best = std::move(run);
  }
  return best;
}

}  // namespace snmf
