// Whole fits of the models: they end at a minimum, their codes are the best, and their verdicts say what they
// rest on.
#include "snmf/transform.hpp"
#include "tests/reference/models.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/planted.hpp"

namespace snmf::test {
namespace {

Options plain_model(Index rank) {
  Options options;
  options.rank = rank;
  options.resources = {.device = Device::kCpu, .threads = 1};
  return options;
}

std::vector<Options> models_at_rank(Index rank) {
  std::vector<Options> models(8, plain_model(rank));
  models[0].loss = Loss::kItakuraSaito;
  models[1].loss = Loss::kBeta, models[1].beta = 1.5, models[1].penalty_h = {0.1, 0.01};
  models[2].loss = Loss::kHuber, models[2].huber_delta = 0.5;
  models[3].penalty_h = {1, 0.1};
  models[4].penalty_w = {0.5, 0.1}, models[4].penalty_h = {1, 0};
  models[5].loss = Loss::kKl, models[5].penalty_w = {0, 0.1}, models[5].penalty_h = {0.1, 0.1};
  models[6].loss = Loss::kKl, models[6].sparseness_w = 0.5;
  models[7].loss = Loss::kHuber, models[7].huber_delta = 0.5, models[7].sparseness_w = 0.1;
  return models;
}

const Matrix kData = times(on_a_baseline(with_noise(planted(12, 20, 3, 1), 0.1, 1), 0.05), 23);

/// The most that moving one entry a little gains, as a share of the objective. A column of W is then made
/// feasible.
double most_gain(const Matrix& w, const Matrix& h, const Options& options, bool moves_w) {
  const double now = reference::objective(kData, w, h, options);
  const bool has_unit_w = options.penalty_h.is_set() && !options.penalty_w.is_set();
  double least = now;
  for (std::size_t place = 0; place < (moves_w ? w : h).values().size(); ++place) {
    for (const double step : {-1e-3, 1e-3}) {
      Matrix moved = moves_w ? w : h;
      moved.data()[place] = std::max(0.0, moved.data()[place] + step * std::ranges::max(moved.values()));
      if (moves_w) {
        const Index k = static_cast<Index>(place) / w.rows();
        Vector part = reference::column(moved, k);
        if (options.sparseness_w) part = reference::project(part, *options.sparseness_w);
        const double norm = has_unit_w || options.sparseness_w ? std::sqrt(reference::dot(part, part)) : 1;
        std::ranges::transform(part, moved.column(k), [&](double entry) { return entry / norm; });
      }
      const double then = reference::objective(kData, moves_w ? moved : w, moves_w ? h : moved, options);
      least = then >= least ? least : then;
    }
  }
  return 1 - least / now;
}

TEST(ModelFits, EndWhereNoSmallMoveGains) {
  for (Options options : models_at_rank(3)) {
    options.precision = Precision::kFloat64;
    options.tol = 1e-6;
    const Result result = factorize(kData.view(), options);
    SCOPED_TRACE(testing::Message() << "loss " << static_cast<int>(options.loss) << ", penalty "
                                    << result.penalty);
    EXPECT_LT(most_gain(result.w, result.h, options, true), 1e-6);
    EXPECT_LT(most_gain(result.w, result.h, options, false), 1e-6);
  }
}

TEST(ModelFits, APenaltyOnAWhollyFixedWLeavesTheCodesFree) {
  Options options = plain_model(3);
  options.loss = Loss::kKl;
  options.init = Init::kGiven, options.init_w = random_matrix(12, 3, 5), options.fixed_w = 3;
  options.penalty_w.l1 = 0.01;
  const Matrix best = transform(kData.view(), options.init_w.view(), {Loss::kKl, {}}).h;
  for (const Path path : {Path::kGeneral, Path::kBlocks}) {
    options.path = path;
    EXPECT_LT(reference::objective(kData, options.init_w, factorize(kData.view(), options).h, options),
              1.001 * reference::objective(kData, options.init_w, best, options));
  }
}

TEST(ModelFits, AHugePenaltyOnFixedColumnsDoesNotHideTheErrorInBlocks) {
  Options options = plain_model(3);
  options.path = Path::kBlocks;
  options.init = Init::kGiven, options.init_w = random_matrix(12, 3, 5), options.fixed_w = 3;
  options.penalty_w.l2 = 1e10, options.penalty_h.l1 = 1e-3;
  const Result result = factorize(kData.view(), options);
  EXPECT_NEAR(result.best.relative_error, reference::relative_error(kData, result.w, result.h), 1e-6);
}

TEST(ModelFits, TransformFindsTheBestCodes) {
  const Matrix w = times(random_matrix(12, 4, 5), 300);
  for (const Options& options : models_at_rank(4)) {
    const Matrix h = transform(kData.view(), w.view(),
                               {options.loss,
                                {},
                                options.beta,
                                options.huber_delta,
                                {300 * options.penalty_h.l1, 9e4 * options.penalty_h.l2}})
                         .h;
    EXPECT_LT(most_gain(times(w, 1.0 / 300), times(h, 300), options, false), 1e-12)
        << static_cast<int>(options.loss);
  }
}

TEST(ModelFits, ABetaOfOneOrTwoIsTheLossOfThatName) {
  for (const auto& [beta, loss] :
       {std::pair(0.0, Loss::kItakuraSaito), std::pair(1.0, Loss::kKl), std::pair(2.0, Loss::kFrobenius)}) {
    Options named = plain_model(3);
    Options numbered = named;
    named.loss = loss;
    numbered.loss = Loss::kBeta, numbered.beta = beta;
    EXPECT_TRUE(all_near(factorize(kData.view(), numbered).w, factorize(kData.view(), named).w, 0));
  }
}

TEST(ModelFits, HuberAndWeightsSeeThroughOutliers) {
  const Matrix clean = planted(30, 60, 2, 3);
  Matrix x = clean;
  Options huber = plain_model(2);
  Options weighted = huber;
  huber.loss = Loss::kHuber;
  weighted.weights = on_a_baseline(Matrix(30, 60), 1);
  for (Index j = 0; j < 60; ++j) x(j * 7 % 30, j) += 1, weighted.weights(j * 7 % 30, j) = 0;
  const auto error_of = [&](const Options& options) {
    const Result result = factorize(x.view(), options);
    return reference::relative_error(clean, result.w, result.h);
  };
  EXPECT_GT(error_of(plain_model(2)), 0.2);
  EXPECT_LT(error_of(huber), 0.05);
  EXPECT_LT(error_of(weighted), 1e-3);
}

TEST(ModelFits, AnOutlierCutSeesThroughAnOcclusionThatCoversMostOfAPart) {
  const Matrix w = blocks({1, 1, 1, 1}, {10, 1});
  const Matrix h = on_a_baseline(times(random_matrix(4, 3, 1), 0.2), 1);
  Matrix x = reference::product(w, h);
  std::fill_n(x.column(1), 7, 9.0);
  TransformOptions options{Loss::kHuber, {}};
  EXPECT_GT(transform(x.view(), w.view(), options).h(0, 1), 5 * h(0, 1));
  options.outlier_cut = 1;
  const Encoding screened = transform(x.view(), w.view(), options);
  EXPECT_TRUE(all_near(screened.h, h, 1e-6));
  EXPECT_EQ(screened.outliers, 7);
  EXPECT_NEAR(screened.relative_error, reference::relative_error(x, w, screened.h), 1e-12);
}

TEST(ModelFits, KnownComponentsStayWhileAnotherIsLearnt) {
  const Matrix w =
      mapped(random_matrix(20, 3, 4, -1), [](double value) { return 500 * std::max(0.0, value); });
  const Matrix h = mapped(random_matrix(3, 50, 5, -1), [](double value) { return std::max(0.0, value); });
  const Matrix x = reference::product(w, h);
  for (const Loss loss : {Loss::kFrobenius, Loss::kKl}) {
    Options options = plain_model(3);
    options.loss = loss;
    options.restarts = 4;
    options.init = Init::kGiven;
    options.init_w = Matrix(w.view().block(0, 0, {20, 2}));
    options.fixed_w = 2;
    const Result result = factorize(x.view(), options);
    EXPECT_EQ(reference::column(result.w, 1), reference::column(w, 1));
    EXPECT_LT(reference::distance(result.w, result.h, w, h), 1e-2);
    const Verdict verdict = result.verdict.value_or(Verdict{});
    EXPECT_EQ(verdict.uniqueness, Uniqueness::kNoAlternativeFound);
    EXPECT_THAT(verdict.reason,
                testing::HasSubstr("no theorem covers fixed components, so this rests on restarts"));
  }
}

TEST(ModelFits, ALearntComponentThatCanTakeInAFixedOneIsNotUnique) {
  const Matrix w = blocks({1, 1}, {6, 1});
  Options options = plain_model(2);
  options.restarts = 8, options.fixed_w = 1, options.init = Init::kGiven;
  options.init_w = as_column(reference::column(w, 0));
  const Matrix x = reference::product(w, random_matrix(2, 30, 1, 0.6F));
  const Verdict verdict = factorize(x.view(), options).verdict.value_or(Verdict{});
  EXPECT_EQ(verdict.uniqueness, Uniqueness::kNotUnique);
  const Witness witness = verdict.witness.value_or(Witness{});
  EXPECT_EQ(reference::column(witness.w, 0), reference::column(w, 0));
  EXPECT_LT(reference::relative_error(x, witness.w, witness.h), 1e-4);
}

TEST(ModelFits, ExtremeWeightsAndBetasStillFit) {
  Matrix x = kData;
  for (Index i = 0; i < x.rows(); ++i) {
    for (Index j = 0; j < x.columns(); ++j) x(i, j) *= std::pow(10, -static_cast<double>(i));
  }
  Options weighted = plain_model(3);
  weighted.weights = mapped(x, [](double entry) { return 1 / (entry * entry); });
  EXPECT_LT(factorize(x.view(), weighted).best.relative_error, 0.5);
  Options negative = plain_model(3);
  negative.loss = Loss::kBeta, negative.beta = -2;
  // With more noise, the best fit at this beta gives up on the largest entries.
  const Matrix exact = on_a_baseline(planted(30, 40, 2, 1), 0.01);
  for (negative.seed = 0; negative.seed < 3; ++negative.seed)
    EXPECT_LT(factorize(exact.view(), negative).best.relative_error, 0.05);
}

TEST(ModelFits, APenaltyChangesWhatASecondSolutionIs) {
  const Matrix x = on_a_baseline(planted(12, 30, 2, 6), 0.3);
  Options options = plain_model(3);
  options.restarts = 8;
  const auto verdict = [&] { return factorize(x.view(), options).verdict.value_or(Verdict{}); };
  EXPECT_EQ(verdict().uniqueness, Uniqueness::kNotUnique);
  options.penalty_h.l1 = 0.05;
  EXPECT_EQ(verdict().uniqueness, Uniqueness::kNoAlternativeFound);
  EXPECT_THAT(verdict().reason, testing::HasSubstr("no theorem covers penalties"));
}

TEST(ModelFits, ThreadsAndSparseStorageChangeNothing) {
  const Matrix x = mostly_zero(40, 70, 2);
  for (Options options : models_at_rank(3)) {
    if (options.loss == Loss::kItakuraSaito) continue;
    options.restarts = 3, options.max_iter = 10, options.precision = Precision::kFloat64;
    const Result one = factorize(x.view(), options);
    options.resources.threads = 3;
    EXPECT_TRUE(all_near(factorize(x.view(), options).h, one.h, 0));
    if (options.loss == Loss::kFrobenius || options.loss == Loss::kKl) {
      EXPECT_TRUE(all_near(factorize(sparse_of(x), options).h, one.h, 1e-8));
    }
  }
}

TEST(ModelFits, WhatIsNotBuiltIsRefusedByName) {
  const auto refuses = [](auto change, const std::string& why) {
    Options options = plain_model(2);
    change(options);
    return is_refused([&] { factorize(mostly_zero(6, 7, 1).view(), options); }, why);
  };
  EXPECT_TRUE(refuses([](Options& o) { o.loss = Loss::kItakuraSaito; },
                      "is zero, at which this divergence is infinite"));
  EXPECT_TRUE(refuses([](Options& o) { o.loss = Loss::kBeta; }, "beta is missing"));
  EXPECT_TRUE(refuses(
      [](Options& o) {
        o.loss = Loss::kKl, o.init = Init::kGiven, o.fixed_w = 2,
        o.init_w = matrix({{1, 0}, {0, 1}, {0, 0}, {0, 0}, {0, 0}, {0, 0}});
      },
      "in no fixed component"));
  EXPECT_TRUE(refuses([](Options& o) { o.beta = 1; }, "beta is for the beta loss"));
  EXPECT_TRUE(refuses([](Options& o) { o.penalty_w.l2 = NAN; }, "l2_w is nan"));
  EXPECT_TRUE(refuses([](Options& o) { o.fixed_w = 1; }, "init_w, which is missing"));
  EXPECT_TRUE(refuses([](Options& o) { o.weights = Matrix(6, 7); }, "weights: every entry is zero"));
  EXPECT_TRUE(refuses([](Options& o) { o.loss = Loss::kHuber, o.path = Path::kFused; },
                      "path is fused, which takes no loss but frobenius"));
  EXPECT_TRUE(refuses([](Options& o) { o.penalty_h.l1 = 1, o.solver = Solver::kHoyer; },
                      "hoyer solver for least squares cannot be combined with penalties"));
  EXPECT_TRUE(refuses([](Options& o) { o.penalty_h.l1 = 1, o.bands.are_wanted = true; }, "bands cannot"));
  EXPECT_TRUE(refuses([](Options& o) { o.penalty_h.l1 = 1, o.w_sums_to_one = true; }, "scale_w sum cannot"));
}

TEST(ModelFits, OnlyASmallMatrixsFirstRestartsAreRefinedUnderAnyModel) {
  const Matrix x = with_noise(planted(12, 30, 3, 1), 0.05, 1);
  Options options;
  options.rank = 3;
  options.loss = Loss::kKl;
  const auto gain_in_iterations = [&](Index restart) {
    options.first_restart = restart;
    options.refine = true;
    const Index refined = factorize(x.view(), options).best.iterations;
    options.refine = false;
    return refined - factorize(x.view(), options).best.iterations;
  };
  EXPECT_GT(gain_in_iterations(255), 0);
  EXPECT_EQ(gain_in_iterations(256), 0);
}

TEST(ModelFits, AFusedRestartsRecordHasItsErrorApartFromItsPenalty) {
  const Matrix x = with_noise(planted(12, 30, 3, 1), 0.05, 1);
  // Lanes take the lower rank, and a team the higher.
  for (const Index rank : {3, 9}) {
    for (const auto& [on_w, on_h] : {std::pair(0.05, 0.0), std::pair(0.0, 0.05), std::pair(0.05, 0.02)}) {
      Options options;
      options.rank = rank;
      options.penalty_w.l1 = on_w;
      options.penalty_h.l1 = on_h;
      options.refine = false;
      options.restarts = 8;
      options.verdict = Judge::kNever;
      options.path = Path::kFused;
      const Result fused = factorize(x.view(), options);
      EXPECT_NEAR(fused.restarts[fused.best.restart].relative_error,
                  reference::relative_error(x, fused.w, fused.h), 1e-5);
      options.path = Path::kGeneral;
      EXPECT_NEAR(fused.best.misfit / factorize(x.view(), options).best.misfit, 1, 2e-3);
    }
  }
}

}  // namespace
}  // namespace snmf::test
