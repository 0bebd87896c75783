// About an inner point, each wall is a point of the dual space, and each corner is a facet of their convex
// hull. Qhull keeps that hull. It starts as a large artificial simplex, and gains the wall that most cuts off
// the furthest corner.
#include "host/uniqueness/fan.hpp"

#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <memory>
#include <numeric>
#include <random>

#include "host/core/sparseness.hpp"
#include "host/uniqueness/mixing.hpp"

extern "C" {
#include <libqhull_r/qhull_ra.h>
}

namespace snmf {
namespace {

/// A hull of simplices. Qhull reports a fault by longjmp, so no C++ object may live in the calls that it
/// leaves.
class Hull {
 public:
  /// Starts with the first `dimension + 1` columns.
  explicit Hull(Matrix& points) {
    static std::FILE* const silence = std::fopen("/dev/null", "we");
    qh_zero(qh_.get(), silence);
    // Q0 merges no facets.
    std::string options = "qhull Q0";
    const auto dimension = static_cast<int>(points.rows());
    is_sound_ = qh_new_qhull(qh_.get(), dimension, dimension + 1, points.data(), False, options.data(),
                             nullptr, silence) == 0;
  }
  Hull(const Hull&) = delete;
  Hull& operator=(const Hull&) = delete;
  ~Hull() {
    int ignored = 0;
    qh_->NOerrexit = True;
    qh_freeqhull(qh_.get(), False);
    qh_memfreeshort(qh_.get(), &ignored, &ignored);
  }

  /// The point lies beyond that facet, and must outlive the hull.
  void add(double* point, facetT* facet) {
    is_sound_ = false;
    if (setjmp(qh_->errexit) != 0) return;  // NOLINT(cert-err52-cpp)
    qh_->NOerrexit = False;
    is_sound_ = qh_addpoint(qh_.get(), point, facet, False) != 0;
  }

  [[nodiscard]] bool is_sound() const { return is_sound_; }
  [[nodiscard]] Index facets() const { return qh_->num_facets; }
  [[nodiscard]] std::size_t facets_ever_made() const { return qh_->facet_id; }

  template <class F>
  void for_each_facet(F f) const {
    for (facetT* facet = qh_->facet_list; facet != nullptr && facet->next != nullptr; facet = facet->next)
      f(facet);
  }

  template <class Member>
  static std::span<Member*> members(setT* set, Index count) {
    return {SETaddr_(set, Member), static_cast<std::size_t>(count)};
  }

 private:
  std::unique_ptr<qhT> qh_ = std::make_unique<qhT>();
  bool is_sound_ = false;
};

class FanSearch {
 public:
  FanSearch(const FanRequest& request, double& operations)
      : request_(request), rank_(request.walls.rank()), dimension_(rank_ - 1), operations_(operations) {}

  Fan run() && {
    if (!find_inner_point() || !find_directions()) return {};
    make_points();
    Hull hull(points_);
    for (bool has_grown = true; has_grown && std::ssize(fan_.outside) < request_.most_outside;) {
      if (!hull.is_sound()) return {};
      // One more wall can multiply the facets several times over.
      if (hull.facets() > kMostBases || operations_ < 2 * static_cast<double>(hull.facets()) * facet_cost())
        return {Fan::kPastTheLimit};
      has_grown = cut_off_a_corner(hull);
    }
    fan_.outcome = fan_.outside.empty() ? Fan::kInside : Fan::kPokes;
    if (fan_.outside.empty()) hull.for_each_facet([&](facetT* facet) { add_basis(facet); });
    if (!fan_.outside.empty() && std::ssize(fan_.outside) < request_.most_outside) add_crossings(hull);
    return std::move(fan_);
  }

 private:
  /// A corner is kHarmless if it is inside or an allowed axis, and kTrue if no wall cuts it off.
  struct Corner {
    enum State : char { kNew, kHarmless, kOpen, kTrueAndHarmless, kTrueAndOutside };
    State state = kNew;
    double squared_norm = 0;
  };

  [[nodiscard]] double facet_cost() const { return 2e4 + 4 * std::pow(static_cast<double>(rank_), 3); }
  [[nodiscard]] Index wall_count() const { return request_.walls.count() + std::ssize(request_.cuts); }
  [[nodiscard]] std::span<const double> normal(Index wall) const {
    const Index own = request_.walls.count();
    return wall < own ? request_.walls.normal(wall) : request_.cuts[wall - own];
  }

  /// Negative for the artificial walls.
  [[nodiscard]] Index wall_of(const vertexT* vertex) const {
    return (vertex->point - points_.data()) / dimension_ - rank_;
  }
  [[nodiscard]] std::span<vertexT*> vertices_of(facetT* facet) const {
    return Hull::members<vertexT>(facet->vertices, dimension_);
  }
  [[nodiscard]] std::span<facetT*> neighbours_of(facetT* facet) const {
    return Hull::members<facetT>(facet->neighbors, dimension_);
  }

  bool find_inner_point() {
    const Point centre(rank_, 1 / static_cast<double>(rank_));
    if (request_.cuts.empty()) return fan_.inner_point = centre, true;
    for (const double margin : {3e-2, 1e-2, 1e-3, 1e-4, 1e-5}) {
      Polyhedron within(rank_);
      within.add_equation(Point(rank_, 1), -1);
      for (Index wall = 0; wall < wall_count(); ++wall)
        within.add(normal(wall), -margin * norm_of(normal(wall)));
      if (const auto point = within.nearest_to(centre, operations_)) return fan_.inner_point = *point, true;
    }
    return false;
  }

  /// The directions of sum 0 that are orthonormal in the sphere's metric.
  bool find_directions() {
    directions_ = Matrix(rank_, dimension_);
    for (Index j = 0; j < dimension_; ++j) {
      const std::span direction = column_of(directions_, j);
      direction[j] = 1, direction[dimension_] = -1;
      for (Index i = 0; i < j; ++i) {
        const double overlap = inner(request_.sphere, direction, column_of(directions_, i));
        for (Index k = 0; k < rank_; ++k) direction[k] -= overlap * directions_(k, i);
      }
      const double squares = inner(request_.sphere, direction, direction);
      if (!(squares > 1e-13)) return false;
      scale(direction, 1 / std::sqrt(squares));
      slopes_.push_back(2 * inner(request_.sphere, direction, fan_.inner_point));
    }
    inner_squared_norm_ = inner(request_.sphere, fan_.inner_point, fan_.inner_point);
    return true;
  }

  void make_points() {
    // Many walls meet at an axis. Moving each a little only chooses how they are split into bases.
    constexpr double kJitter = 1e-7;
    const double far = 8 * static_cast<double>(rank_);
    points_ = Matrix(dimension_, rank_ + wall_count());
    for (Index j = 0; j < dimension_; ++j) points_(j, j) = 1 / far, points_(j, dimension_) = -1 / far;
    std::mt19937 random(1);
    for (Index wall = 0; wall < wall_count(); ++wall) {
      const double height =
          dot(normal(wall), fan_.inner_point) * (1 + kJitter * 0x1p-32 * static_cast<double>(random()));
      for (Index j = 0; j < dimension_; ++j)
        points_(j, rank_ + wall) = -dot(normal(wall), column_of(directions_, j)) / height;
    }
  }

  [[nodiscard]] Point rough_position(const facetT* facet) const {
    Point position = fan_.inner_point;
    for (Index j = 0; j < dimension_; ++j) {
      for (Index k = 0; k < rank_; ++k) position[k] -= directions_(k, j) * facet->normal[j] / facet->offset;
    }
    return position;
  }

  /// Without the jitter.
  [[nodiscard]] Point position(facetT* facet) const {
    Matrix equations(rank_, rank_);
    Matrix sides(rank_, 1);
    sides(dimension_, 0) = 1;
    for (Index i = 0; i < rank_; ++i) {
      const Index wall = i < dimension_ ? wall_of(vertices_of(facet)[i]) : 0;
      if (wall < 0) return rough_position(facet);
      for (Index k = 0; k < rank_; ++k) equations(i, k) = i < dimension_ ? normal(wall)[k] : 1;
    }
    return solve_linear(std::move(equations), sides) ? sides.values() : rough_position(facet);
  }

  template <class Predicate>
  [[nodiscard]] bool any_allowed_axis(Predicate holds) const {
    if (request_.only_axis) return holds(*request_.only_axis);
    for (Index k = 0; k < rank_; ++k) {
      if (holds(k)) return true;
    }
    return false;
  }

  [[nodiscard]] Corner examine(facetT* facet) const {
    constexpr double kNearTheSphere = 1e-4;
    constexpr double kOnTheSphere = 1e-9;
    constexpr double kAtAnAxis = 1e-7;
    double squared_norm = inner_squared_norm_;
    for (Index j = 0; j < dimension_; ++j) {
      const double coordinate = -facet->normal[j] / facet->offset;
      squared_norm += coordinate * (coordinate + slopes_[j]);
    }
    const Corner harmless{Corner::kHarmless, squared_norm};
    if (squared_norm < 1 - kNearTheSphere) return harmless;
    const auto is_zero_in = [&](Index k) {
      return std::ranges::all_of(vertices_of(facet), [&](const vertexT* vertex) {
        return wall_of(vertex) >= 0 && normal(wall_of(vertex))[k] == 0;
      });
    };
    if (any_allowed_axis(is_zero_in)) return {Corner::kTrueAndHarmless, squared_norm};
    if (squared_norm > 1 + kNearTheSphere) return {Corner::kOpen, squared_norm};
    const Point exact = position(facet);
    const double size = std::transform_reduce(exact.begin(), exact.end(), 0.0, std::plus{},
                                              [](double x) { return std::abs(x); });
    if (any_allowed_axis([&](Index k) { return size - exact[k] < kAtAnAxis; }))
      return {Corner::kTrueAndHarmless, squared_norm};
    return inner(request_.sphere, exact, exact) < 1 - kOnTheSphere ? harmless
                                                                   : Corner{Corner::kOpen, squared_norm};
  }

  /// The dual point furthest beyond the facet, if any is.
  double* deepest_cut(const facetT* facet) {
    operations_ -= 2 * static_cast<double>(points_.values().size());
    double* deepest = nullptr;
    double most = -facet->offset * (1 + 1e-9);
    for (Index i = rank_; i < points_.columns(); ++i) {
      const double height =
          std::inner_product(facet->normal, facet->normal + dimension_, points_.column(i), 0.0);
      if (height > most && !is_added_[i]) most = height, deepest = points_.column(i);
    }
    return deepest;
  }

  /// Tests the corners that matter, furthest first, until a wall cuts one off. Returns whether one did.
  bool cut_off_a_corner(Hull& hull) {
    operations_ -= static_cast<double>(hull.facets_ever_made() - corners_.size()) * facet_cost();
    corners_.resize(hull.facets_ever_made());
    is_added_.resize(points_.columns());
    std::vector<std::pair<double, facetT*>> waiting;
    const auto queue_neighbours = [&](facetT* facet) {
      for (facetT* neighbour : neighbours_of(facet)) waiting.emplace_back(0, neighbour);
    };
    hull.for_each_facet([&](facetT* facet) {
      Corner& corner = corners_[facet->id];
      if (corner.state == Corner::kNew) corner = examine(facet);
      if (corner.state == Corner::kOpen) waiting.emplace_back(corner.squared_norm, facet);
      // An edge's crossing is true only if both its ends are.
      if (corner.state == Corner::kTrueAndOutside) queue_neighbours(facet);
    });
    const auto is_later = [](const auto& a, const auto& b) {
      return a.first != b.first ? a.first < b.first : a.second->id < b.second->id;
    };
    std::ranges::make_heap(waiting, is_later);
    bool has_new_outside = false;
    for (; !waiting.empty() && std::ssize(fan_.outside) < request_.most_outside; waiting.pop_back()) {
      std::ranges::pop_heap(waiting, is_later);
      facetT* const facet = waiting.back().second;
      Corner::State& state = corners_[facet->id].state;
      if (state != Corner::kOpen && state != Corner::kHarmless) continue;
      if (double* const point = deepest_cut(facet)) {
        is_added_[(point - points_.data()) / dimension_] = true;
        return hull.add(point, facet), true;
      }
      if (state == Corner::kOpen) fan_.outside.push_back(position(facet)), has_new_outside = true;
      state = state == Corner::kOpen ? Corner::kTrueAndOutside : Corner::kTrueAndHarmless;
    }
    return has_new_outside;
  }

  void add_basis(facetT* facet) {
    const Walls& walls = request_.walls;
    for (const vertexT* vertex : vertices_of(facet)) {
      const Index wall = wall_of(vertex);
      // An artificial wall has no line, and the check will refuse it.
      fan_.bases.push_back(wall < 0 ? -1
                           : wall < walls.count()
                               ? walls.lines[wall]
                               : request_.first_cut_line + static_cast<int>(wall - walls.count()));
    }
    std::sort(fan_.bases.end() - dimension_, fan_.bases.end());
  }

  void add_crossings(const Hull& hull) {
    hull.for_each_facet([&](facetT* facet) {
      if (corners_[facet->id].state != Corner::kTrueAndOutside) return;
      const Point from = rough_position(facet);
      for (facetT* neighbour : neighbours_of(facet)) {
        if (corners_[neighbour->id].state != Corner::kTrueAndOutside)
          fan_.crossings.push_back(first_crossing(request_.sphere, from, rough_position(neighbour)));
      }
    });
  }

  const FanRequest& request_;
  Index rank_;
  Index dimension_;
  double& operations_;
  Matrix directions_;
  /// At coordinates y in `directions_`, the squared norm is inner_squared_norm_ + slopes_ y + y y.
  double inner_squared_norm_ = 0;
  Point slopes_;
  /// The artificial walls' dual points, and then the others'.
  Matrix points_;
  std::vector<bool> is_added_;
  /// By Qhull's number of the facet.
  std::vector<Corner> corners_;
  Fan fan_;
};

}  // namespace

Fan find_fan(const FanRequest& request, double& operations) { return FanSearch(request, operations).run(); }

}  // namespace snmf
