#include "host/checker/second_solution.hpp"

#include <cfloat>
#include <functional>
#include <numeric>

#include "host/checker/interval.hpp"

namespace snmf::checker {
namespace {

/// A vector of zeros stays as it is.
Matrix at_unit_norm(Matrix vectors) {
  for (Index k = 0; k < vectors.columns(); ++k) {
    long double squares = 0;
    for (Index i = 0; i < vectors.rows(); ++i) {
      require(vectors(i, k) >= 0 && std::isfinite(vectors(i, k)), "an entry is negative or not finite");
      squares += static_cast<long double>(vectors(i, k)) * vectors(i, k);
    }
    for (Index i = 0; squares > 0 && i < vectors.rows(); ++i)
      vectors(i, k) = static_cast<double>(vectors(i, k) / std::sqrt(squares));
  }
  return vectors;
}

std::vector<double> sorted_sparsenesses(const Matrix& unit_vectors) {
  const double most = std::sqrt(static_cast<double>(unit_vectors.rows()));
  std::vector<double> values(unit_vectors.columns());
  for (Index k = 0; k < unit_vectors.columns(); ++k)
    values[k] =
        (most - std::accumulate(unit_vectors.column(k), unit_vectors.column(k + 1), 0.0)) / (most - 1);
  std::ranges::sort(values);
  return values;
}

/// Whether each component can have a partner of its own, by augmenting paths.
bool can_pair_all(Index rank, const std::function<bool(Index, Index)>& are_near) {
  std::vector<Index> owners(rank, -1);
  std::vector<bool> is_visited;
  const std::function<bool(Index)> place = [&](Index k) {
    for (Index j = 0; j < rank; ++j) {
      if (is_visited[j] || !are_near(k, j)) continue;
      is_visited[j] = true;
      if (owners[j] < 0 || place(owners[j])) return owners[j] = k, true;
    }
    return false;
  };
  for (Index k = 0; k < rank; ++k) {
    is_visited.assign(rank, false);
    if (!place(k)) return false;
  }
  return true;
}

}  // namespace

void check_witness(const Sides& factors, const Sides& witness, Held held, double distance, double rounding) {
  require(factors[0].shape() == witness[0].shape() && factors[1].shape() == witness[1].shape() &&
              factors[0].columns() == factors[1].columns(),
          "its shape is not the factors'");
  const Sides ours{at_unit_norm(factors[0]), at_unit_norm(factors[1])};
  const Sides theirs{at_unit_norm(witness[0]), at_unit_norm(witness[1])};
  for (const int side : {0, 1}) {
    require(!held.at(side) ||
                std::ranges::equal(sorted_sparsenesses(ours.at(side)), sorted_sparsenesses(theirs.at(side)),
                                   [&](double a, double b) { return std::abs(a - b) <= rounding; }),
            "it does not keep the sparseness");
  }
  const auto are_near = [&](Index k, Index j) {
    for (const int side : {0, 1}) {
      const Matrix& vectors = ours.at(side);
      double squares = 0;
      for (Index i = 0; i < vectors.rows(); ++i)
        squares += std::pow(vectors(i, k) - theirs.at(side)(i, j), 2);
      const double error = static_cast<double>(vectors.rows() + 8) * DBL_EPSILON;
      if ((root(within(squares, error)) - 4 * DBL_EPSILON).low > distance) return false;
    }
    return true;
  };
  require(!can_pair_all(factors[0].columns(), are_near), "it is the same solution");
}

bool have_one_product(const Sides& factors, const Sides& witness, double tolerance) {
  const Index rank = factors[0].columns();
  const auto entry = [&](const Sides& sides, Index row, Index column) {
    long double sum = 0;
    for (Index k = 0; k < rank; ++k) sum += static_cast<long double>(sides[0](row, k)) * sides[1](column, k);
    return sum;
  };
  const auto inner = [](const Matrix& vectors, Index j, Index k) {
    long double sum = 0;
    for (Index i = 0; i < vectors.rows(); ++i) sum += static_cast<long double>(vectors(i, j)) * vectors(i, k);
    return sum;
  };
  long double squares = 0;
  for (Index k = 0; k < rank; ++k) {
    for (Index j = 0; j < rank; ++j) squares += inner(factors[0], j, k) * inner(factors[1], j, k);
  }
  const long double share = tolerance + static_cast<double>(2 * rank + 8) * DBL_EPSILON;
  long double left = share * share * squares;
  // By side and line: the squares of the product, and of the difference.
  std::array<std::vector<std::pair<long double, long double>>, 2> lines;
  for (const int side : {0, 1}) lines.at(side).resize(factors.at(side).rows());
  for (Index column = 0; column < factors[1].rows() && left >= 0; ++column) {
    for (Index row = 0; row < factors[0].rows(); ++row) {
      const long double own = entry(factors, row, column);
      const long double difference = own - entry(witness, row, column);
      left -= difference * difference;
      for (auto* line : {&lines[0][row], &lines[1][column]})
        line->first += own * own, line->second += difference * difference;
    }
  }
  // A small line hardly counts in the whole, so each that is more than rounding must also agree to six
  // digits.
  const auto agrees = [&](const auto& line) {
    return line.first <= 1e-27 * squares || line.second <= 1.1e-12 * line.first;
  };
  return left >= 0 && std::ranges::all_of(lines[0], agrees) && std::ranges::all_of(lines[1], agrees);
}

}  // namespace snmf::checker
