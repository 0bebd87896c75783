// Every model, on every kind of data and every path. Each such cell either agrees with tests/reference, or is
// listed as a hole and refused.
#include <map>

#include "host/solve/backends.hpp"
#include "tests/reference/models.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/planted.hpp"

namespace snmf::test {
namespace {

constexpr Shape kCellShape{30, 40};

struct NamedModel {
  std::string name;
  void (*set)(Options&);
};

void PrintTo(const NamedModel& model, std::ostream* out) { *out << model.name; }

const std::vector<NamedModel> kEveryModel{
    {"free", [](Options&) {}},
    {"sparseness_w", [](Options& o) { o.sparseness_w = 0.3; }},
    {"sparseness_h", [](Options& o) { o.sparseness_h = 0.3; }},
    {"penalty_w",
     [](Options& o) {
       o.penalty_w = {0.5, 0.03};
     }},
    {"penalty_h",
     [](Options& o) {
       o.penalty_h = {0.5, 0.03};
     }},
    {"penalty_both",
     [](Options& o) {
       o.penalty_w = {2, 0.5}, o.penalty_h = {1, 1};
     }},
    {"fixed_w",
     [](Options& o) {
       o.init = Init::kGiven;
       o.init_w = random_matrix(kCellShape.rows, 1, 1);
       o.fixed_w = 1;
     }},
    {"sample_weights", [](Options& o) { o.weights = random_matrix(1, kCellShape.columns, 2, 0.1F); }},
    {"entry_weights",
     [](Options& o) { o.weights = random_matrix(kCellShape.rows, kCellShape.columns, 3, 0.1F); }},
    {"kl", [](Options& o) { o.loss = Loss::kKl; }},
    {"kl_sparseness", [](Options& o) { o.loss = Loss::kKl, o.sparseness_w = 0.3; }},
    {"kl_sparseness_h", [](Options& o) { o.loss = Loss::kKl, o.sparseness_h = 0.3; }},
    {"kl_penalty_h",
     [](Options& o) {
       o.loss = Loss::kKl, o.penalty_h = {0.2, 0.01};
     }},
    {"kl_penalty_both",
     [](Options& o) {
       o.loss = Loss::kKl, o.penalty_w = {1, 0}, o.penalty_h = {0, 1};
     }},
    {"penalty_and_sparseness",
     [](Options& o) {
       o.sparseness_w = 0.3, o.penalty_h = {0.5, 0};
     }},
    {"is", [](Options& o) { o.loss = Loss::kItakuraSaito; }},
    {"beta", [](Options& o) { o.loss = Loss::kBeta, o.beta = 1.5; }},
    {"huber", [](Options& o) { o.loss = Loss::kHuber, o.huber_delta = 0.5; }}};

struct NamedData {
  std::string name;
  Matrix x;
};

/// Positive, noisy, and in units other than the solver's.
const Matrix kCellData =
    times(on_a_baseline(with_noise(planted(kCellShape.rows, kCellShape.columns, 2, 1), 0.05, 1), 0.05), 23);

const std::vector<NamedData> kEveryKindOfData{
    {"dense", kCellData},
    {"sparse", mapped(kCellData, [](double entry) { return entry < 2 ? 0 : entry; })},
    {"missing_10", with_missing(kCellData, 0.1, 1)},
    {"missing_80", with_missing(kCellData, 0.8, 1)}};

const std::map<std::string, Path> kEveryPath{
    {"general", Path::kGeneral}, {"fused", Path::kFused}, {"blocks", Path::kBlocks}};

/// Regular expressions for the names of cells that are refused.
struct Hole {
  std::string models;
  std::string data;
  std::string paths;
};

const std::vector<Hole> kHoles{// These need every entry.
                               {"is|beta|huber|entry_weights", "sparse", ".*"},
                               // The fused path is the fast case of least squares on a whole matrix.
                               {"fixed_w|entry_weights|kl.*|is|beta|huber", ".*", "fused"},
                               {".*", "missing_.*", "fused"}};

struct TableCell {
  std::string name;
  bool is_hole;
  bool is_sparse;
  Matrix x;
  Options options;

  [[nodiscard]] Result fit(const Monitor& monitor = {}, std::string_view checkpoint = {}) const {
    return is_sparse ? factorize(sparse_of(x), options, monitor, checkpoint)
                     : factorize(x.view(), options, monitor, checkpoint);
  }
};

std::vector<TableCell> cells_of(const NamedModel& model) {
  const auto is_in = [](const std::string& name, const std::string& pattern) {
    return testing::Value(name, testing::MatchesRegex(pattern));
  };
  Options options;
  options.rank = 2;
  options.resources = {.device = Device::kCpu, .threads = 1};
  // The reference has no term for it.
  options.shrinkage = 0;
  model.set(options);
  std::vector<TableCell> cells;
  for (const NamedData& data : kEveryKindOfData) {
    for (const auto& path : kEveryPath) {
      const bool is_hole = std::ranges::any_of(kHoles, [&](const Hole& hole) {
        return is_in(model.name, hole.models) && is_in(data.name, hole.data) && is_in(path.first, hole.paths);
      });
      options.path = path.second;
      cells.push_back({model.name + ", " + data.name + ", " + path.first, is_hole, data.name == "sparse",
                       data.x, options});
    }
  }
  return cells;
}

/// W or H', with a vector for each component, and what the model requires of those.
struct HeldFactor {
  bool is_w;
  Matrix vectors;
  Index fixed;
  std::optional<double> sparseness;
  bool has_unit_norms;
};

std::array<HeldFactor, 2> held_factors(const Result& result, const Options& options) {
  const bool on_w = options.penalty_w.is_set();
  const bool on_h = options.penalty_h.is_set();
  return {{{true, result.w, options.fixed_w, options.sparseness_w, on_h && !on_w},
           {false, result.h.transposed(), 0, options.sparseness_h, on_w && !on_h}}};
}

double reference_norm(const Vector& vector) { return std::sqrt(reference::dot(vector, vector)); }

void expect_constraints_hold(const Result& result, const Options& options) {
  // A few dozen roundings of a sum over one vector.
  const double rounding = options.precision == Precision::kFloat32 ? 2e-6 : 1e-12;
  for (const HeldFactor& factor : held_factors(result, options)) {
    EXPECT_THAT(factor.vectors.values(), testing::Each(testing::Ge(0)));
    for (Index k = 0; k < options.rank; ++k) {
      const Vector vector = reference::column(factor.vectors, k);
      // Zero vectors are stationary too.
      EXPECT_GT(reference_norm(vector), 0.1);
      if (k < factor.fixed) {
        EXPECT_EQ(vector, reference::column(options.init_w, k));
      } else if (factor.sparseness) {
        EXPECT_NEAR(reference::sparseness(vector), *factor.sparseness, rounding);
      } else if (factor.has_unit_norms) {
        EXPECT_NEAR(reference_norm(vector), 1, rounding);
      }
    }
  }
}

void expect_true_figures(const Result& result, const TableCell& cell) {
  // They are recomputed in float64, whatever the fit's precision.
  constexpr double kRounding = 1e-10;
  Options unpenalised = cell.options;
  unpenalised.penalty_w = unpenalised.penalty_h = {};
  const double loss = reference::objective(cell.x, result.w, result.h, unpenalised);
  const double objective = reference::objective(cell.x, result.w, result.h, cell.options);
  const double squared_error = reference::objective(cell.x, result.w, result.h, {}) /
                               reference::objective(cell.x, times(result.w, 0), result.h, {});
  EXPECT_NEAR(result.loss / loss, 1, kRounding);
  EXPECT_NEAR(result.penalty, objective - loss, kRounding * objective);
  EXPECT_NEAR(result.best.relative_error, std::sqrt(squared_error), kRounding);
  EXPECT_EQ(result.plan.path, cell.options.path);
  EXPECT_EQ(result.plan.device, cell.options.resources.device);
}

/// The factor's vectors after one entry is moved, and its vector is made feasible again.
Matrix with_entry_moved(const HeldFactor& factor, Index i, Index k, double share) {
  Vector vector = reference::column(factor.vectors, k);
  // Not the target, or the move would also gain by undoing float32's rounding.
  const double sparseness = reference::sparseness(vector);
  vector[i] = std::max(0.0, vector[i] + share * std::ranges::max(vector));
  const double norm = factor.has_unit_norms ? 1 : reference_norm(vector);
  if (factor.sparseness) vector = reference::project(vector, sparseness);
  Matrix moved = factor.vectors;
  std::ranges::copy(times(as_column(vector), norm / reference_norm(vector)).values(), moved.column(k));
  return moved;
}

/// What small moves of each entry in turn would gain in all, as a share of the objective. It keeps a NaN.
double gain_of_small_moves(const Result& result, const TableCell& cell) {
  const double now = reference::objective(cell.x, result.w, result.h, cell.options);
  double gain = 0;
  for (const HeldFactor& factor : held_factors(result, cell.options)) {
    for (Index k = factor.fixed; k < factor.vectors.columns(); ++k) {
      for (Index i = 0; i < factor.vectors.rows(); ++i) {
        for (const double share : {-1e-4, 1e-4}) {
          const Matrix moved = with_entry_moved(factor, i, k, share);
          const double then = reference::objective(cell.x, factor.is_w ? moved : result.w,
                                                   factor.is_w ? result.h : moved.transposed(), cell.options);
          gain += then >= now ? 0 : 1 - then / now;
        }
      }
    }
  }
  return gain;
}

using EveryModel = testing::TestWithParam<NamedModel>;
INSTANTIATE_TEST_SUITE_P(, EveryModel, testing::ValuesIn(kEveryModel), testing::PrintToStringParamName());

TEST_P(EveryModel, IsRefusedInItsHoles) {
  for (const TableCell& cell : cells_of(GetParam())) {
    if (!cell.is_hole) continue;
    EXPECT_THROW(static_cast<void>(cell.fit()), InputError) << cell.name << " is no longer a hole";
  }
}

TEST_P(EveryModel, EndsAtAStationaryPointAndReportsItTruly) {
  for (TableCell& cell : cells_of(GetParam())) {
    if (cell.is_hole) continue;
    for (const Precision precision : {Precision::kFloat32, Precision::kFloat64}) {
      SCOPED_TRACE(cell.name + (precision == Precision::kFloat32 ? ", float32" : ", float64"));
      cell.options.precision = precision;
      cell.options.tol = 1e-6;
      // The ladder's first rung would fit so few samples whole. From a given W, the passes do the work.
      if (precision == Precision::kFloat64 && cell.options.path == Path::kBlocks) {
        cell.options.init = Init::kGiven;
        cell.options.init_w = random_matrix(kCellShape.rows, 2, 1);
      }
      const Result result = cell.fit();
      expect_constraints_hold(result, cell.options);
      expect_true_figures(result, cell);
      // In float32, each of the 140 entries may also gain a rounding of the objective.
      EXPECT_LT(gain_of_small_moves(result, cell),
                precision == Precision::kFloat32 ? 2e-5 : cell.options.tol);
    }
  }
}

TEST_P(EveryModel, ResumesToTheSameBits) {
  for (TableCell& cell : cells_of(GetParam())) {
    if (cell.is_hole) continue;
    SCOPED_TRACE(cell.name);
    // Shrinkage is then chosen, and is part of the state.
    cell.options.shrinkage.reset();
    cell.options.restarts = 2;
    cell.options.verdict = Judge::kNever;
    const Result unbroken = cell.fit();
    std::string checkpoint;
    // It stops at every chance, but not in the search for that weight, which no checkpoint holds.
    const Monitor stop{[](const Progress& progress) { return progress.best_error == HUGE_VAL; },
                       [&](const std::string& state, auto) { checkpoint = state; }};
    Result resumed;
    int stops = 0;
    while (resumed.finished == 0 && stops < cell.options.max_iter) {
      try {
        resumed = cell.fit(stop, std::string(checkpoint));
      } catch (const Interrupted&) {
        ++stops;
      }
    }
    EXPECT_GT(stops, 0);
    EXPECT_TRUE(all_near(resumed.w, unbroken.w, 0));
    EXPECT_TRUE(all_near(resumed.h, unbroken.h, 0));
    EXPECT_EQ(resumed.best.iterations, unbroken.best.iterations);
  }
}

/// The stand-in is too slow to converge, so a few iterations must gain what they do on the CPU.
TEST(EveryCell, MatchesTheCpuOnTheCudaBackEnd) {
  if (gpus().backends.empty()) GTEST_SKIP() << "no GPU: " << gpus().why_none;
  for (const NamedModel& model : kEveryModel) {
    for (TableCell& cell : cells_of(model)) {
      if (cell.is_hole) continue;
      SCOPED_TRACE(cell.name);
      cell.options.precision = Precision::kFloat64;
      cell.options.max_iter = 3;
      const Result on_cpu = cell.fit();
      cell.options.resources.device = Device::kCuda;
      const Result result = cell.fit();
      expect_constraints_hold(result, cell.options);
      expect_true_figures(result, cell);
      // Only the order of the sums differs.
      EXPECT_NEAR((result.loss + result.penalty) / (on_cpu.loss + on_cpu.penalty), 1, 1e-9);
    }
  }
}

}  // namespace
}  // namespace snmf::test
