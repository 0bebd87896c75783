#include "host/engine/bootstrap.hpp"

#include <algorithm>
#include <random>

#include "host/ambiguity/answers.hpp"
#include "host/core/memory.hpp"
#include "host/core/sparseness.hpp"
#include "host/core/stopwatch.hpp"
#include "host/core/weights.hpp"
#include "host/solve/solution.hpp"
#include "host/solve/some_samples.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

/// The chosen samples, held as the data is.
class DrawnSamples {
 public:
  DrawnSamples(const DataView& x, const std::vector<Index>& chosen) : shape_(x.shape()) {
    if (const SparseMatrix* const sparse = x.sparse()) {
      values_ = columns_of(*sparse, chosen);
      return;
    }
    const auto copy = [&]<class T>(const T* /*data*/) {
      auto& values = values_.emplace<std::vector<T>>(shape_.rows * shape_.columns);
      for (Index place = 0; place < shape_.columns; ++place)
        x.dense()
            .block(0, chosen[place], {shape_.rows, 1})
            .copy_to(&values[place * shape_.rows], shape_.rows);
    };
    std::visit(copy, x.dense().data());
  }

  [[nodiscard]] DataView view() const {
    const auto view_of = [&]<class Values>(const Values& values) -> DataView {
      if constexpr (std::is_same_v<Values, SparseMatrix>) {
        return values;
      } else {
        return MatrixView::column_major(values.data(), shape_);
      }
    };
    return std::visit(view_of, values_);
  }

 private:
  Shape shape_;
  std::variant<SparseMatrix, std::vector<float>, std::vector<double>, std::vector<std::uint8_t>,
               std::vector<std::uint16_t>>
      values_;
};

/// In rising order. Their weights, if any, go to `weights`. Under a sparseness in W, a draw is repeated until
/// every feature has some.
std::vector<Index> draw_samples(Index samples, const Options& options, std::mt19937_64& random,
                                Matrix& weights) {
  constexpr int kMostTries = 1000;
  std::vector<Index> chosen(samples);
  for (int tried = 0; tried < kMostTries; ++tried) {
    std::ranges::generate(chosen, [&] { return static_cast<Index>(random() % samples); });
    std::ranges::sort(chosen);
    for (Index place = 0; weights.rows() > 0 && place < samples; ++place)
      std::ranges::copy(column_of(options.weights, chosen[place]), weights.column(place));
    if (!options.sparseness_w || !first_weightless_column(weights.view().transposed())) return chosen;
  }
  throw InputError(
      "bootstrap: so many features have weight in only a few samples that every draw loses one; leave those "
      "out");
}

/// Whether some entry is positive and has weight. A sparse matrix is never given a weight of zero.
bool has_counted_entry(const DataView& x, const Matrix& weights) {
  const MatrixView stored = x.stored();
  const bool may_lack_weight = x.sparse() == nullptr && weights.rows() > 0;
  for (Index column = 0; column < stored.columns(); ++column) {
    for (Index row = 0; row < stored.rows(); ++row) {
      if (stored(row, column) > 0 && (!may_lack_weight || weights(row % weights.rows(), column) > 0))
        return true;
    }
  }
  return false;
}

}  // namespace

void check_bootstrap(const DataSize& size, const Options& options) {
  if (options.bootstrap == 0) return;
  const double bytes = size.nonzeros > 0
                           ? 2 * sizeof(SparseMatrix::Entry) * static_cast<double>(size.nonzeros)
                           : size.shape.cells() * static_cast<double>(size.entry_bytes);
  host_budget(options.resources).require(2 * bytes, "the data and one draw of the bootstrap");
}

std::vector<BootstrapOutcome> bootstrap(const DataView& x, const Options& options, const Monitor& monitor,
                                        const Result& result) {
  if (options.bootstrap == 0) return {};
  const Index samples = x.shape().columns;
  Options each = options;
  each.bootstrap = 0, each.bands = {}, each.verdict = Judge::kNever;
  each.restarts = 1, each.first_restart = 0;
  each.init = Init::kGiven, each.init_w = result.w, each.init_h = result.h;
  each.resources.device = result.plan.device;
  each.huber_delta = result.huber_delta;
  if (result.shrinkage > 0) each.shrinkage = result.shrinkage;
  std::mt19937_64 random(options.seed);
  std::vector<std::vector<double>> cosines(options.rank);
  const Stopwatch watch;
  for (Index draw = 0; draw < options.bootstrap; ++draw) {
    const std::vector<Index> chosen = draw_samples(samples, options, random, each.weights);
    for (Index place = 0; place < samples; ++place)
      std::copy_n(result.h.column(chosen[place]), options.rank, each.init_h.column(place));
    // A very sparse H may use none of the drawn samples.
    if (std::ranges::max(each.init_h.values()) == 0) each.init_h = result.h;
    const auto goes_on = [&](const Progress& /*own*/) {
      const double left =
          watch.seconds() * static_cast<double>(options.bootstrap - draw) / static_cast<double>(draw);
      return !monitor.on_progress ||
             monitor.on_progress({result.finished, result.finished, 0, result.best.misfit,
                                  draw > 0 ? std::optional(left) : std::nullopt});
    };
    if (!goes_on({})) throw Interrupted();
    const DrawnSamples drawn(x, chosen);
    // A draw may lack all the samples that have anything in them, and then it has no component.
    const Matrix w = has_counted_entry(drawn.view(), each.weights)
                         ? factorize(drawn.view(), each, {goes_on, {}}).w
                         : Matrix(result.w.rows(), options.rank);
    const Match pairing = match({result.w, result.w}, {w, w});
    for (Index k = 0; k < options.rank; ++k) cosines[k].push_back(pairing.cosines[k]);
  }
  std::vector<BootstrapOutcome> outcomes;
  for (std::vector<double>& own : cosines) {
    std::ranges::sort(own, std::greater{});
    const auto degrees_at = [&](double share) {
      const auto place = static_cast<std::size_t>(std::ceil(share * static_cast<double>(own.size()))) - 1;
      return in_degrees(std::acos(std::min(1.0, own[place])));
    };
    const auto found =
        std::ranges::count_if(own, [&](double cosine) { return cosine >= options.rival.cosine; });
    outcomes.push_back(
        {static_cast<double>(found) / static_cast<double>(own.size()), degrees_at(0.5), degrees_at(0.95)});
  }
  return outcomes;
}

}  // namespace snmf
