// How `auto` chooses a device, and what a job asks of a card before and after its work.
#include <dlfcn.h>
#include <fmt/format.h>

#include "host/engine/measure_rates.hpp"
#include "host/solve/backends.hpp"
#include "host/solve/cost_model.hpp"
#include "host/solve/rate_cache.hpp"
#include "tests/support/command.hpp"

namespace snmf::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

/// With every rate this many times as high.
Rates sped_up(Rates rates, double gain) {
  for (double* rate :
       {&rates.loaded_entries, &rates.read_bytes, &rates.product_operations, &rates.sweep_operations})
    *rate *= gain;
  for (Rates::Fused& form : rates.fused) form = {gain * form.operations, gain * form.lone_operations};
  rates.launch_seconds /= gain;
  return rates;
}

Workload fixed_fit(Shape shape, Index rank, Index restarts) {
  Options options;
  options.rank = rank;
  options.restarts = restarts;
  options.tol = 0;
  options.max_iter = 200;
  Workload workload;
  add_fit(workload, {shape}, options);
  return workload;
}

TEST(CostModel, ACardGainsNothingFromRestartsTooFewToFillIt) {
  const auto on_card = [](Index restarts) {
    return seconds_on_cards(fixed_fit({4, 10}, 4, restarts), shipped_card_rates(kReferencePeaks),
                            shipped_cpu_rates(), {});
  };
  EXPECT_EQ(on_card(1), on_card(100));
  EXPECT_DOUBLE_EQ(on_card(2'000'000), 2 * on_card(1'000'000));
  EXPECT_GT(on_card(1), seconds_on_cpu(fixed_fit({4, 10}, 4, 1), shipped_cpu_rates(), {}));
}

TEST(CostModel, InAStudyTheHostWorksWhileTheCardSolves) {
  const Rates cpu = shipped_cpu_rates();
  const Rates card = shipped_card_rates(kReferencePeaks);
  Workload workload = fixed_fit({4, 10}, 4, 1'000'000);
  const double solving = seconds_on_cards(workload, card, cpu, {});
  workload.host_seconds = solving / 2;
  EXPECT_DOUBLE_EQ(seconds_on_cards(workload, card, cpu, {}), 1.5 * solving);
  workload.overlaps = true;
  EXPECT_DOUBLE_EQ(seconds_on_cards(workload, card, cpu, {}), solving);
}

TEST(CostModel, ASlowerCardGetsNarrowerWaves) {
  kernels::Problem problem = fixed_fit({10000, 10000}, 50, 1).fits.front().problem;
  const kernels::CardPeaks small{6e12, 3e11, 1.0 / 32};
  EXPECT_GT(most_slots_in_a_launch(problem, kReferencePeaks), 5 * most_slots_in_a_launch(problem, small));
  problem.precision = Precision::kFloat64;
  EXPECT_EQ(most_slots_in_a_launch(problem, small), 1);
}

TEST(CostModel, ARateLeavesOutWhatEveryRunSpends) {
  const auto seconds_for = [](Index count) { return 0.5 + 0.01 * static_cast<double>(count); };
  EXPECT_NEAR(rate_by_difference(seconds_for, 0.1), 100, 1e-9);
}

class RateCache : public WithCommand {};

TEST_F(RateCache, KeepsWhatWasMeasuredAndIgnoresAStaleOrDamagedFile) {
  const MeasuredRates measured{measure_cpu_rates(0.001), {{"a card", shipped_card_rates({1e12, 1e11, 0.1})}}};
  write_rates(folder / "new/rates.json", measured);
  const Json good = json("new/rates.json");
  EXPECT_EQ(rates_json(read_rates(folder / "new/rates.json")), rates_json(measured));
  EXPECT_NE(good["cpu"]["lane_operations"], rates_json({})["cpu"]["lane_operations"]);

  std::vector<std::string> unusable{"", "[]", good.dump().substr(0, 200)};
  for (const char* place : {"/machine/version", "/machine/processor", "/machine/driver", "/cpu/read_bytes",
                            "/cards/a card/start_seconds", "/cards/a card"}) {
    for (const Json& value : {Json("other"), Json(-1), Json()}) {
      Json changed = good;
      changed[Json::json_pointer(place)] = value;
      unusable.push_back(changed.dump());
    }
  }
  for (const std::string& content : unusable)
    EXPECT_EQ(rates_json(read_rates(write("bad.json", content))), rates_json({})) << content;
  EXPECT_FALSE(read_rates(folder / "absent.json").cpu);
  EXPECT_FALSE(read_rates(folder).cpu);
}

TEST_F(RateCache, ADryRunOfABillionRestartsGivesBothTimesWithoutACard) {
  write("s.json", R"({"job": "study", "instances": 100, "restarts": 10000000, "max_iter": 50,
                      "grid": {"rows": 4, "columns": 10, "rank": 3}})");
  EXPECT_THAT(shell("env -u SNMF_CUDA_MODULE CUDA_VISIBLE_DEVICES= snmf run s.json --dry-run").out,
              AllOf(ContainsRegex("time: about .* on the CPU, from trials"),
                    HasSubstr("on a GPU, predicted and not measured, for NVIDIA H100, which this machine")));
}

class StandInAuto : public WithCommand {
 protected:
  void SetUp() override {
    WithCommand::SetUp();
    if (gpus().backends.empty() ||
        gpus().backends.front()->description().find("stand-in") == std::string::npos)
      GTEST_SKIP() << "needs the stand-in";
    write("x.npy", npy_bytes(random_matrix(8, 12, 1)));
  }

  /// Returns the start of a command that sees a CPU and a card which are so many times as fast as shipped.
  [[nodiscard]] std::string with_rates(double cpu_gain, double card_gain, double start_seconds = 0.5) const {
    Rates card = sped_up(shipped_card_rates(kReferencePeaks), card_gain);
    card.start_seconds = start_seconds;
    write_rates(folder / "rates.json",
                {sped_up(shipped_cpu_rates(), cpu_gain), {{gpus().backends.front()->description(), card}}});
    return "SNMF_RATES=rates.json SNMF_STAND_IN_COUNTS=counts.json ";
  }

  const std::string fit = "snmf factorize x.npy --rank 2 --threads 1 --tol 0 --max-iter 8 --verdict never ";
};

TEST_F(StandInAuto, EveryKindOfJobTakesTheFasterDeviceAndGivesBothTimes) {
  write("big.npy", npy_bytes(random_matrix(20, 30, 1)));
  write("d.jsonl", R"({"text": "red blue"}
                      {"text": "red green"}
                      {"text": "blue green"})");
  write("s.json",
        R"({"job": "study", "instances": 2, "tol": 0, "grid": {"rows": 4, "columns": 8, "rank": 2}})");
  write("p.json", R"({"job": "simulation", "rank": 2, "accepted": 100, "threshold": 0.02})");
  const auto both_times = ContainsRegex("auto: predicted .* on the CPU, and .* on the GPU");
  for (const std::string job : {"factorize x.npy --rank 2 --tol 0", "topics d.jsonl --rank 2",
                                "rank big.npy --ranks 2,3", "run s.json", "run p.json"}) {
    const std::string dry_run = "snmf " + job + " --dry-run";
    EXPECT_THAT(shell(with_rates(1e-6, 1) + dry_run).out, AllOf(HasSubstr("device: cuda"), both_times))
        << job;
    EXPECT_THAT(shell(with_rates(1e-6, 1e-12) + dry_run).out, AllOf(HasSubstr("device: cpu"), both_times))
        << job;
  }
}

TEST_F(StandInAuto, AJobTooSmallToRepayTheStartLoadsNoModule) {
  ASSERT_TRUE(ends(0, with_rates(1e-6, 1, 1e6) + fit + "--out r", "too little work"));
  EXPECT_FALSE(fs::exists(folder / "counts.json"));
}

TEST_F(StandInAuto, AShortJobStartsOnlyTheCardsThatItRepays) {
  const std::string cards = "SNMF_STAND_IN_CARDS=3 " + fit + "--dry-run --restarts 1e8";
  EXPECT_THAT(shell(with_rates(1e-3, 1, 1e-6) + cards).out, HasSubstr("3 cards"));
  EXPECT_THAT(shell(with_rates(1e-3, 1, 100) + cards).out,
              AllOf(HasSubstr("device: cuda"), testing::Not(HasSubstr("cards"))));
}

TEST_F(StandInAuto, ATrialFindsThatAStudyNeedsFewerIterationsThanUsual) {
  // Rank 1 is solved at once. At the usual count, the card would be well ahead.
  write("s.json", R"({"job": "study", "instances": 4, "restarts": 20000, "threads": 1,
                      "grid": {"rows": 10, "columns": 50, "rank": 1}})");
  const std::string plan = with_rates(1, 1, 5) + "snmf run s.json --dry-run ";
  EXPECT_THAT(shell(plan).out, HasSubstr("device: cpu"));
  EXPECT_THAT(shell(plan + "--set tol=0 --set max_iter=3000").out, HasSubstr("device: cuda"));
}

TEST_F(StandInAuto, AResumedFitKeepsItsDevice) {
  ASSERT_TRUE(ends(0, with_rates(1e-6, 1) + fit + "--restarts 2 --out card", "device: cuda"));
  ASSERT_TRUE(ends(0, with_rates(1, 1) + fit + "--restarts 2 --out cpu", "device: cpu"));
  EXPECT_TRUE(ends(0, with_rates(1, 1) + fit + "--restarts 3 --out card", "the job began on it"));
  EXPECT_TRUE(ends(0, with_rates(1e-6, 1) + fit + "--restarts 3 --out cpu", "the job began on it"));
  EXPECT_EQ(json("card/summary.json")["device"], "cuda");
  EXPECT_EQ(json("card/summary.json")["device_reason"], "the job began on it");
  EXPECT_EQ(json("cpu/summary.json")["device"], "cpu");
  EXPECT_TRUE(ends(0, "env -u SNMF_CUDA_MODULE CUDA_VISIBLE_DEVICES= " + fit + "--restarts 4 --out card",
                   "goes on without one"));
}

TEST_F(StandInAuto, OnlyAProductNeedsCublas) {
  const std::string refined = "snmf factorize x.npy --rank 2 --sparseness-h 0.4 --restarts 2 --max-iter 200 ";
  const std::string without = "SNMF_STAND_IN_NO_CUBLAS=1 ";
  EXPECT_TRUE(ends(0, without + refined + "--device cuda --out refined"));
  EXPECT_TRUE(ends(0, without + with_rates(1e-6, 1) + fit + "--out fused", "device: cuda"));
  EXPECT_EQ(json("counts.json")["handles"], 0);
  EXPECT_TRUE(ends(1, without + fit + "--path general --device cuda --out asked", "this job needs cuBLAS"));
  EXPECT_TRUE(ends(0, without + with_rates(1e-6, 1) + fit + "--path general --out general", "needs cuBLAS"));
  EXPECT_EQ(json("general/summary.json")["device"], "cpu");
}

TEST_F(StandInAuto, AJobThatFailsDoesNotWaitForTheCardToStart) {
  Matrix x = random_matrix(8, 12, 1);
  x(3, 4) = HUGE_VAL;
  write("x.npy", npy_bytes(x));
  EXPECT_TRUE(
      ends(2, "SNMF_STAND_IN_START_SECONDS=600 timeout 300 " + fit + "--device cuda --out r", "row 4"));
}

TEST_F(StandInAuto, ACardWithoutPoolsGivesTheSameFit) {
  const std::string job = fit + "--path general --device cuda --restarts 2 ";
  ASSERT_TRUE(ends(0, job + "--out pooled"));
  ASSERT_TRUE(ends(0, "SNMF_STAND_IN_NO_POOLS=1 SNMF_STAND_IN_COUNTS=counts.json " + job + "--out plain"));
  EXPECT_EQ(json("counts.json")["pool_requests"], 0);
  EXPECT_EQ(text("plain/W.npy"), text("pooled/W.npy"));
}

TEST_F(StandInAuto, ACallGivesItsMemoryBackAndLeavesNoStartUpForTheNext) {
  void* const module = dlopen(std::getenv("SNMF_CUDA_MODULE"), RTLD_NOW | RTLD_NOLOAD);
  const auto taken_bytes = reinterpret_cast<std::size_t (*)()>(dlsym(module, "stand_in_taken_bytes"));
  ASSERT_NE(taken_bytes, nullptr);
  Options options;
  options.rank = 2;
  options.max_iter = 8;
  options.path = Path::kGeneral;
  options.resources.device = Device::kCuda;
  std::size_t most = 0;
  const auto watch = [&](const Progress&) { return most = std::max(most, taken_bytes()), true; };
  factorize(random_matrix(8, 12, 1).view(), options, {watch, {}});
  EXPECT_GT(most, 0);
  EXPECT_EQ(taken_bytes(), 0);

  // A fifth of a second on the CPU is less than a start-up.
  options.resources = {.threads = 1};
  options.tol = 0;
  options.max_iter = 50;
  options.rank = 50;
  EXPECT_EQ(plan_factorization({{1000, 1000}}, options).device, Device::kCuda);
  EXPECT_EQ(taken_bytes(), 0);
}

}  // namespace
}  // namespace snmf::test
