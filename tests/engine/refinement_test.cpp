// A default fit ends near the best, on data where a plain descent does not.
#include <set>

#include "host/engine/checkpoint.hpp"
#include "snmf/snmf.hpp"
#include "tests/support/on_backend.hpp"
#include "tests/support/planted.hpp"

namespace snmf::test {
namespace {

Options defaults(Index rank, std::uint64_t seed = 0, Loss loss = Loss::kFrobenius) {
  Options options;
  options.rank = rank;
  options.seed = seed;
  options.loss = loss;
  options.verdict = Judge::kNever;
  return options;
}

Matrix uneven_blocks() { return blocks({10, 6, 3, 2, 1}, {8, 6}); }

/// The best fit is no worse than the one that made the data.
double noise_level(const Matrix& noisy, const Matrix& clean) {
  double residual = 0;
  double whole = 0;
  for (std::size_t i = 0; i < noisy.values().size(); ++i) {
    residual += std::pow(noisy.values()[i] - clean.values()[i], 2);
    whole += std::pow(noisy.values()[i], 2);
  }
  return std::sqrt(residual / whole);
}

SNMF_ON_EVERY_BACKEND(Refinement, Path::kGeneral, Path::kFused);

TEST_P(Refinement, FindsTheWeakestGroupWhichPlainRestartsLose) {
  const Matrix x = blocks({6, 3, 1}, {2, 2});
  Options options = options_for(3);
  options.restarts = 6;
  EXPECT_GT(std::ranges::max(solve(x, options).restarts, {}, &RestartRecord::misfit).misfit, 0.01);
  options.refine = true;
  for (const RestartRecord& record : solve(x, options).restarts) {
    EXPECT_LT(record.misfit, 1e-5);
    EXPECT_EQ(record.status, Status::kConverged);
  }
}

TEST_P(Refinement, SeesPastABaselineThatFloat32CannotSeePast) {
  const Matrix clean = on_a_baseline(planted(6, 7, 1, 1), 1000);
  const Matrix x = with_noise(clean, 1e-3, 1);
  Options options = options_for(2);
  options.refine = options.momentum = true;
  options.max_iter = 1500;
  EXPECT_LT(solve(x, options).best.relative_error, noise_level(x, clean));
}

TEST(DefaultFit, IsExactOnUnevenGroupsUnderEitherLossAndStorage) {
  const Matrix x = uneven_blocks();
  const SparseMatrix sparse = sparse_of(x);
  for (unsigned seed = 0; seed < 10; ++seed) {
    for (const Loss loss : {Loss::kFrobenius, Loss::kKl}) {
      Options options = defaults(5, seed, loss);
      EXPECT_LT(factorize(x.view(), options).best.relative_error, 1e-5) << seed;
      options.path = Path::kGeneral;
      EXPECT_LT(factorize(sparse, options).best.relative_error, 1e-5) << seed;
    }
  }
}

TEST(DefaultFit, ReachesTheNoiseUnderABaseline) {
  for (unsigned seed = 0; seed < 3; ++seed) {
    const Matrix clean = on_a_baseline(planted(70, 90, 3, seed), 100);
    const Matrix x = with_noise(clean, 0.003, seed);
    for (const Loss loss : {Loss::kFrobenius, Loss::kKl})
      EXPECT_LT(factorize(x.view(), defaults(4, seed, loss)).best.relative_error, noise_level(x, clean))
          << seed;
  }
}

TEST(DefaultFit, FitsTheRestBesideADominantFeatureOrSample) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    Matrix clean = planted(60, 80, 4, seed);
    Matrix x = with_noise(clean, 0.003, seed);
    for (Index j = 0; j < x.columns(); ++j) x(0, j) = clean(0, j) *= std::pow(10, 3 + seed);
    EXPECT_LT(factorize(x.view(), defaults(4, seed)).best.relative_error, noise_level(x, clean)) << seed;
    EXPECT_LT(factorize(x.view().transposed(), defaults(4, seed)).best.relative_error, noise_level(x, clean))
        << seed;
  }
}

TEST(DefaultFit, MergesTheTwoLightestGroupsUnderKlWhenTheRankIsShort) {
  const Matrix x = matrix({{5, 0, 0, 0}, {0, 3, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}});
  for (unsigned seed = 0; seed < 6; ++seed)
    EXPECT_NEAR(factorize(x.view(), defaults(3, seed, Loss::kKl)).loss, 2 * std::log(2), 1e-4) << seed;
}

TEST(DefaultFit, HasNotConvergedIfNoIterationIsLeftForATrial) {
  Options options = defaults(3, 1);
  options.max_iter = 32;
  const Result result = factorize(matrix({{6, 0, 0}, {0, 3, 0}, {0, 0, 1}}).view(), options);
  EXPECT_GT(result.best.relative_error, 0.1);
  EXPECT_EQ(result.best.status, Status::kMaxIter);
}

TEST(DefaultFit, LeavesAStartWhoseZerosLockMultiplicativeUpdates) {
  Options options = defaults(2, 0, Loss::kKl);
  options.init = Init::kGiven;
  options.init_w = matrix({{0, 1}, {1, 0}, {1, 0}, {0, 1}});
  options.init_h = matrix({{1, 0, 0}, {0, 1, 1}});
  EXPECT_LT(
      factorize(matrix({{1, 0, 2}, {0, 1, 1}, {1, 1, 3}, {2, 1, 5}}).view(), options).best.relative_error,
      1e-5);
}

TEST(DefaultFit, KeepsToMaxIterAndNeverEndsAboveThePlainOne) {
  const Matrix x = with_noise(uneven_blocks(), 0.05, 1);
  for (const Index max_iter : {20, 37, 50, 90, 200}) {
    Options options = defaults(5);
    options.restarts = 8;
    options.max_iter = max_iter;
    const Result refined = factorize(x.view(), options);
    EXPECT_EQ(refined.trace.back().iteration, refined.best.iterations);
    options.refine = false;
    const Result plain = factorize(x.view(), options);
    for (Index i = 0; i < options.restarts; ++i) {
      EXPECT_LE(refined.restarts[i].iterations, max_iter);
      EXPECT_LE(refined.restarts[i].misfit, plain.restarts[i].misfit);
    }
  }
}

TEST(DefaultFit, IsReplayedByItsNumberAlone) {
  const Matrix x = with_noise(on_a_baseline(uneven_blocks(), 200), 0.01, 1);
  for (const Path path : {Path::kFused, Path::kGeneral}) {
    Options options = defaults(4);
    options.path = path;
    options.restarts = 20;
    options.max_iter = 3000;
    const Result all = factorize(x.view(), options);
    options.restarts = 1;
    options.resources.threads = 1;
    for (const Index restart : {3, 17}) {
      options.first_restart = restart;
      const RestartRecord alone = factorize(x.view(), options).restarts.at(0);
      EXPECT_EQ(alone.misfit, all.restarts[restart].misfit);
      EXPECT_EQ(alone.iterations, all.restarts[restart].iterations);
    }
  }
}

TEST(DefaultFit, MakesTrialsOnlyWhereTheResidualPromisesAGain) {
  const Matrix clean = blocks({10, 6, 3, 2, 1}, {40, 30});
  const Matrix x = with_noise(clean, 0.05, 1);
  int rescued = 0;
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    Options options = defaults(5, seed);
    const RestartRecord refined = factorize(x.view(), options).best;
    options.refine = false;
    const RestartRecord plain = factorize(x.view(), options).best;
    EXPECT_LT(refined.relative_error, noise_level(x, clean)) << seed;
    rescued += plain.relative_error > noise_level(x, clean) ? 1 : 0;

    const Matrix settled = with_noise(planted(200, 150, 5, seed), 0.3, seed);
    const Index without_trials = factorize(settled.view(), options).best.iterations;
    EXPECT_EQ(factorize(settled.view(), defaults(5, seed)).best.iterations, without_trials) << seed;
  }
  EXPECT_GT(rescued, 0);
}

TEST(DefaultFit, GoesOnFromACheckpointBetweenTwoRefreshes) {
  const Matrix x = in_levels(with_noise(planted(300, 450, 4, 1), 0.1, 1));
  Options options = defaults(4);
  options.sparseness_w = 0.5;
  options.restarts = 2;
  const Result unbroken = factorize(x.view(), options);
  std::string checkpoint;
  EXPECT_THROW(factorize(x.view(), options,
                         {[&](const Progress& progress) { return progress.iteration < 20; },
                          [&](const std::string& state, auto) { checkpoint = state; }}),
               Interrupted);
  options.resources.threads = 1;
  const Result resumed = factorize(x.view(), options, {}, checkpoint);
  EXPECT_TRUE(all_near(resumed.w, unbroken.w, 0));
  EXPECT_EQ(resumed.best.iterations, unbroken.best.iterations);
}

TEST(DefaultFit, GoesOnFromACheckpointInAnyStage) {
  Matrix x = with_noise(uneven_blocks(), 0.01, 1);
  for (Index j = 0; j < x.columns(); ++j) x(0, j) *= 1000;
  for (const Path path : {Path::kFused, Path::kGeneral}) {
    Options options = defaults(5);
    options.path = path;
    options.restarts = 3;
    Index ticks = 0;
    const Result unbroken = factorize(x.view(), options, {[&](const Progress&) { return ++ticks > 0; }, {}});
    std::set<Stage> stages;
    for (Index stop = 1; stop < ticks; stop += 1 + ticks / 15) {
      std::string checkpoint;
      Index left = stop;
      try {
        factorize(x.view(), options,
                  {[&](const Progress&) { return --left > 0; },
                   [&](const std::string& state, auto) { checkpoint = state; }});
      } catch (const Interrupted&) {
        const JobState state = decode_checkpoint(checkpoint, {}, scale_data(x.view(), 1), options.rank);
        for (const RunningRestart& restart : state.in_progress) stages.insert(restart.refinement.stage);
        const Result resumed = factorize(x.view(), options, {}, checkpoint);
        EXPECT_TRUE(all_near(resumed.w, unbroken.w, 0)) << stop;
        EXPECT_EQ(resumed.best.iterations, unbroken.best.iterations) << stop;
      }
    }
    EXPECT_GE(stages.size(), 2);
  }
}

}  // namespace
}  // namespace snmf::test
