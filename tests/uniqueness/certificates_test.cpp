// The checker must refuse every false proof, and no proof may stand beside a witness.
#include <fmt/format.h>

#include <random>

#include "host/ambiguity/feasible_set.hpp"
#include "host/ambiguity/movement.hpp"
#include "host/core/json.hpp"
#include "host/core/sparseness.hpp"
#include "host/engine/engine.hpp"
#include "host/solve/backends.hpp"
#include "host/uniqueness/local_test.hpp"
#include "host/uniqueness/pairs.hpp"
#include "host/uniqueness/proof_search.hpp"
#include "host/uniqueness/witness.hpp"
#include "tests/support/certified.hpp"
#include "tests/support/matchers.hpp"

namespace snmf::test {
namespace {

/// With H held, unless said otherwise.
auto verifying(const Matrix& w, const Matrix& h, const Json& certificate, bool fixed_h = true) {
  return [=] {
    Json whole{{"format", 1}, {"side", "H"}};
    whole.update(certificate);
    return verify_certificate(w.view(), h.view(), whole.dump(), false, fixed_h);
  };
}

Json sphere_by(const char* kind, const Json& enclosure) {
  return {{"theorem", "sphere"}, {"own", {{kind, enclosure}}}};
}
Json hexagon_fan() { return sphere_by("fan", Json::parse("[[0,1],[1,2],[2,3],[3,4],[4,5],[0,5]]")); }

Factors planted_with(Shape shape, Index rank, double sparseness_w, double sparseness_h, Index instance) {
  const auto target = [](Index length, double sparseness) {
    return sparseness > 0 ? unit_l1(length, sparseness) : 0;
  };
  return cpus()
      .front()
      ->plant({shape,
               rank,
               kernels::Generator::kUniform,
               {target(shape.rows, sparseness_w), target(shape.columns, sparseness_h)},
               0,
               3},
              instance, 1, 1)
      ->instance(0)
      .planted;
}

TEST(Certificates, AFanHoldsOnlyWhileEveryOtherCornerIsStrictlyInside) {
  const auto of_hexagon = [](double a) {
    return verifying(hexagon(a).transposed(), hexagon(a), hexagon_fan());
  };
  EXPECT_LT(of_hexagon(0.3)(), 1e-9);
  EXPECT_LT(of_hexagon(0.4999)(), 1e-6);
  for (const double a : {0.5 - 1e-12, 0.5, 0.5 + 1e-12, 0.7})
    EXPECT_TRUE(is_refused(of_hexagon(a), "does not hold")) << a;
  EXPECT_TRUE(
      is_refused(verifying(hexagon(0.3).transposed(), hexagon(0.3), hexagon_fan(), false), "does not hold"));
}

TEST(Certificates, AFanMustClose) {
  const Matrix w = even_mixing(3, 1, 1);
  // Only the true rows' own corners, as a faulty enumeration might give.
  EXPECT_TRUE(is_refused(verifying(w, hexagon(0.7), sphere_by("fan", Json::parse("[[0,1],[2,3],[4,5]]"))),
                         "does not close"));
  EXPECT_TRUE(is_refused(verifying(w, hexagon(0.3), sphere_by("fan", Json::array())), "does not hold"));
  EXPECT_TRUE(is_refused(
      verifying(even_mixing(4, 1, 1), all_pairs(4), sphere_by("fan", Json::parse("[[3,4,5],[5,4,3]]"))),
      "rising order"));
}

TEST(Certificates, PairsThatAddUpMustAlsoFixTheMixture) {
  // Each pair of four has one other that is apart from it, and these add up to the sphere.
  const Json three = Json::parse("[[0,5,4],[1,4,4],[2,3,4]]");
  const Json repeated = Json::parse(
      "[[0,5,2.6666666666666665],[1,4,2.6666666666666665],[2,3,2.6666666666666665],"
      "[0,5,2.6666666666666665],[1,4,2.6666666666666665],[2,3,2.6666666666666665]]");
  EXPECT_TRUE(
      is_refused(verifying(even_mixing(4, 1, 1), all_pairs(4), sphere_by("pairs", three)), "too few pairs"));
  EXPECT_TRUE(is_refused(verifying(even_mixing(4, 1, 1), all_pairs(4), sphere_by("pairs", repeated)),
                         "do not fix a mixture"));
}

TEST(Certificates, PairsAreFoundExactlyWhereTheyExist) {
  const auto outcome_for = [](const Matrix& h) {
    const Matrix vectors = h.transposed();
    double operations = 1e9;
    return find_pairs(
        Walls(vectors, nonzero_lines(vectors)), sphere_through(vectors), operations, [&](const auto& pairs) {
          try {
            return checker::check({even_mixing(h.rows(), 1, 1), vectors},
                                  {checker::Theorem::kSphere, kH, {.pairs = pairs}}, {false, true})
                       .whole < 1e-6;
          } catch (const checker::Refusal&) {
            return false;
          }
        });
  };
  EXPECT_EQ(outcome_for(all_pairs(5)), PairsOutcome::kAccepted);
  EXPECT_EQ(outcome_for(all_pairs(4)), PairsOutcome::kNone);
  EXPECT_EQ(outcome_for(hexagon(0.3)), PairsOutcome::kNone);
}

TEST(Certificates, BothFactorsNeedFullRank) {
  EXPECT_TRUE(
      is_refused(verifying(matrix({{1, 2, 3}, {2, 1, 3}, {1, 1, 2}, {5, 1, 6}}), hexagon(0.3), hexagon_fan()),
                 "full rank"));
}

TEST(Certificates, SmallEntriesAreNotTakenForZeros) {
  const auto with_floor = [](double floor) {
    Matrix h = hexagon(0.3);
    for (double& entry : entries_of(h)) entry = std::max(entry, floor);
    return verifying(even_mixing(3, 1, 1), h, hexagon_fan());
  };
  EXPECT_THAT(with_floor(1e-8)(), testing::AllOf(testing::Gt(1e-8), testing::Lt(1e-5)));
  EXPECT_TRUE(is_refused(with_floor(1e-3), "does not hold"));
}

TEST(Certificates, TheSphereGoesThroughTheLeastSparseRow) {
  // At the other row's sparseness, this one has room.
  const Json fan = sphere_by("fan", Json::parse("[[0],[1]]"));
  const Matrix w = matrix({{5, 1}, {6, 1}});
  const Matrix h = matrix({{1, 0, 0}, {0, 1, 1}});
  for (const Json& certificate : {fan, Json{{"theorem", "rank_two"}}, sphere_by("pure", Json{0, 1})})
    EXPECT_TRUE(is_refused(verifying(w, h, certificate), "does not hold"));
  EXPECT_EQ(certified(w, h, kFixedH).uniqueness, Uniqueness::kNotUnique);
}

TEST(Certificates, ScatteredConesShareOneScale) {
  Matrix w = hexagon(0.45).transposed();
  const Json fan = hexagon_fan()["own"];
  const auto scattered = [&](const Json& sums) {
    return verifying(w, hexagon(0.45),
                     {{"theorem", "scattered"}, {"sums", sums}, {"own", fan}, {"partner", fan}}, false);
  };
  EXPECT_LT(scattered({1, 1, 1})(), 1e-8);
  // Each factor is still scattered at a scale of its own, but no scale serves both.
  scale(column_of(w, 2), 30);
  for (const double sum : {1.0, std::sqrt(30), 30.0})
    EXPECT_TRUE(is_refused(scattered({1, 1, sum}), "does not hold"));
}

TEST(Certificates, ARowsProofExemptsOnlyItsOwnAxis) {
  Json rows = Json::array();
  for (const int k : {0, 1, 2})
    rows.push_back({{"side", "H"},
                    {"component", k},
                    {"line", 1},
                    {"cut", {-1, 1, 0}},
                    {"fan", Json::parse("[[2,3],[2,5],[3,5]]")}});
  EXPECT_TRUE(
      is_refused(verifying(even_mixing(3, 8, 8), swappable(), {{"theorem", "vectors"}, {"vectors", rows}}),
                 "does not hold"));
  // A true proof, which holds only for a W that is far enough out.
  const Json proof = Json::parse(certified(even_mixing(3, 7, 1), swappable(), kFixedH, 0).certificate);
  EXPECT_TRUE(is_refused(verifying(even_mixing(3, 8, 8), swappable(), proof), "positive side"));
}

TEST(Certificates, AFaintComponentsColumnIsNotPinnedDown) {
  Matrix w = hexagon(0.3).transposed();
  scale(column_of(w, 1), 1e-9);
  EXPECT_TRUE(is_refused(verifying(w, hexagon(0.3), hexagon_fan()), "radius"));
}

/// Every value in a certificate, by its JSON pointer.
std::vector<Json::json_pointer> places_in(const Json& certificate) {
  std::vector<Json::json_pointer> places;
  const Json flat = certificate.flatten();
  for (const auto& item : flat.items()) places.emplace_back(item.key());
  return places;
}

TEST(Certificates, OfEveryKindAreRefusedOnceTamperedWith) {
  const Factors sparse = planted_with({9, 60}, 7, 0, 0.5, 0);
  const Factors both = planted_with({40, 40}, 4, 0.3, 0.3, 0);
  const std::vector<std::tuple<Matrix, Matrix, Fixed, const char*>> cases{
      {even_mixing(3, 1, 1), hexagon(0.3), kFixedH, "a fan"},
      {even_mixing(3, 7, 1), swappable(), kFixedH, "for each"},
      {sparse[kW], sparse[kH].transposed(), kFixedH, "a pair"},
      {both[kW], both[kH].transposed(), kNone, "scattered"},
      {even_mixing(3, 1, 0), even_mixing(3, 2, 1), kFixedH, "W is separable"},
      {even_mixing(3, 2, 1), even_mixing(3, 1, 0), kFixedH, "H is separable"}};
  std::mt19937 random(1);
  for (const auto& [w, h, fixed, kind] : cases) {
    const Verdict verdict = certified(w, h, fixed, 0);
    ASSERT_THAT(verdict.reason, testing::HasSubstr(kind));
    const Json certificate = Json::parse(verdict.certificate);
    const std::vector<Json::json_pointer> places = places_in(certificate);
    for (int trial = 0; trial < 40; ++trial) {
      Json changed = certificate;
      const Json::json_pointer& place = places[random() % places.size()];
      Json& value = changed[place];
      if (trial % 4 == 0) {
        value = std::array<Json, 5>{-1, 1e9, "x", nullptr, 4294967296}.at(random() % 5);
      } else if (value.is_number_unsigned() && place.to_string().find("/fan/") != std::string::npos) {
        changed[place.parent_pointer().parent_pointer()].erase(std::stoi(place.parent_pointer().back()));
      } else {
        value = value.is_number() ? Json(-1 - value.get<double>() * 1e3) : Json("rank_one");
      }
      // A cut can be moved so that the proof still holds.
      if (place.to_string().find("/cut/") != std::string::npos) continue;
      EXPECT_TRUE(is_refused(verifying(w, h, changed, fixed == kFixedH), "does not hold"))
          << kind << " " << place.to_string();
    }
    // Factors without zeros have other solutions.
    const auto lifted = [](Matrix factor) {
      for (double& entry : entries_of(factor)) entry += 0.1;
      return factor;
    };
    EXPECT_TRUE(is_refused(verifying(lifted(w), lifted(h), certificate, fixed == kFixedH), "does not hold"))
        << kind;
  }
}

/// Factors near the edge of uniqueness. Every third has small whole numbers, whose corners often lie exactly
/// on the sphere.
std::pair<Factors, checker::Held> near_the_boundary(Index instance) {
  std::mt19937_64 random(instance);
  const auto between = [&](double low, double high) {
    return low + (high - low) * 0x1p-64 * static_cast<double>(random());
  };
  const auto rank = static_cast<Index>(3 + random() % 3);
  const Shape shape{rank + static_cast<Index>(random() % 10), 2 * rank + static_cast<Index>(random() % 14)};
  const bool is_free = instance % 4 == 0;
  Factors factors = planted_with(shape, rank, is_free ? between(0.3, 0.6) : between(-0.3, 0.3),
                                 between(0.2, 0.55), instance);
  if (instance % 3 == 0) {
    Point row(shape.columns);
    std::ranges::generate(row, [&] { return std::max(0.0, std::floor(between(-1.5, 4))); });
    row[0] = 1;
    for (Index k = 0; k < rank; ++k) {
      for (Index i = shape.columns - 1; i > 0; --i) std::swap(row[i], row[random() % (i + 1)]);
      std::ranges::copy(row, factors[kH].column(k));
    }
  }
  return {balanced(std::move(factors)), {false, !is_free}};
}

/// SNMF_BOUNDARY_INSTANCES makes it the benchmark that docs/benchmarks.md records.
TEST(Certificates, NeverStandBesideAWitness) {
  const char* const wanted = std::getenv("SNMF_BOUNDARY_INSTANCES");
  const Index instances = wanted != nullptr ? std::atol(wanted) : 400;
  std::array<Index, 4> counts{};
  for (Index instance = 0; instance < instances; ++instance) {
    const auto [factors, held] = near_the_boundary(instance);
    Options options;
    options.rank = factors[kW].columns();
    kernels::Problem problem = problem_of({factors[kW].rows(), factors[kH].rows()}, options);
    problem.threads = 1;
    if (held[kH]) problem.unit_l1[kH].assign(options.rank, unit_l1_of(column_of(factors[kH], 0)));
    const Structure structure = structure_of(factors, problem.unit_l1);
    if (structure.numerical_rank < options.rank) continue;

    // Each search runs whatever the other finds.
    ProofSearch proofs(factors, problem.unit_l1, structure);
    std::optional<Proof> proof = proofs.by_structure();
    if (!proof) proof = proofs.by_geometry();
    double operations = 1e9;
    WitnessSearch search(factors, problem, operations);
    const LocalOutcome local = local_test(factors, problem.unit_l1, structure);
    std::optional<Factors> witness =
        local.test == LocalTest::kFailed ? search.along(local.direction) : search.at_random();
    for (const std::vector<Factors>& swaps : proofs.swaps()) {
      for (const Factors& swapped : swaps) witness = witness ? witness : search.near(swapped);
    }
    for (unsigned start = 0; start < 4 && !witness; ++start)
      witness =
          search.near({factors[kW], product_of({factors[kH], random_matrix(options.rank, options.rank,
                                                                           4 * instance + start, -0.4F)})});
    ASSERT_FALSE(proof && witness) << "instance " << instance;
    ++counts.at(proof ? 0 : (witness ? 1 : 2));
    if (proof || !witness) continue;
    // Nor may a witness lack a vector that is proved.
    const std::optional<Proof> partial = proofs.of_single_vectors();
    const Angles angles = angles_to(kernels::with_unit_vectors(factors), *witness);
    for (Index i = 0; partial && i < 2 * options.rank; ++i) {
      const double radius = partial->radii.vectors.at(i % 2)[i / 2];
      counts[3] += radius < kMostProvedRadius ? 1 : 0;
      ASSERT_LE(angles.at(i % 2)[i / 2], radius + 1e-5) << "instance " << instance;
    }
  }
  if (wanted != nullptr)
    fmt::print("{} proved, {} with a witness, {} with neither; {} single vectors proved\n", counts[0],
               counts[1], counts[2], counts[3]);
  EXPECT_GT(std::min(counts[0], counts[1]), instances / 5);
  EXPECT_GT(counts[3], instances / 5);
}

}  // namespace
}  // namespace snmf::test
