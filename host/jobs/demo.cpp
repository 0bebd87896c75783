#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "host/io/arrays/npy.hpp"
#include "host/jobs/demo_faces.hpp"
#include "host/jobs/fit.hpp"
#include "host/jobs/jobs.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/report/pictures.hpp"
#include "host/results/output_folder.hpp"

namespace snmf {
namespace {

/// `parts` and `w` have unit columns. The known parts differ so much that no column of W can be close to two.
double best_cosine(const Matrix& parts, Index part, const Matrix& w) {
  double best = 0;
  for (Index k = 0; k < w.columns(); ++k) {
    best = std::max(best, std::inner_product(w.column(k), w.column(k + 1), parts.column(part), 0.0));
  }
  return best;
}

}  // namespace

bool run_demo(const JobContext& context) {
  const std::filesystem::path& out = context.out;
  constexpr Index kShownFaces = 12;
  constexpr double kSamePart = 0.999;
  constexpr Shape kImage = DemoFaces::kImageShape;
  const DemoFaces faces = draw_demo_faces();
  const Files files{
      {"faces.npy", npy_bytes(faces.images)},
      {"faces.png",
       montage_png(faces.images.view().block(0, 0, {faces.images.rows(), kShownFaces}), {kImage})},
      {"known_parts.png", montage_png(faces.parts.view(), {kImage})}};
  OutputFolder::Claim claim{{{"job", "demo"}}, {}, {}};
  for (const auto& [name, content] : files) claim.names.push_back(name);
  OutputFolder(out, claim).write(files);

  const Index rank = faces.parts.columns();
  const Json config = settle_config({{"input", (out / "faces.npy").string()},
                                     {"image_shape", fmt::format("{}x{}", kImage.rows, kImage.columns)},
                                     {"rank", rank},
                                     {"sparseness_w", DemoFaces::kSparseness},
                                     {"restarts", 16}});
  const Result result = run_factorize(config, context.inside("result"));

  std::vector<double> cosines(rank);
  for (Index part = 0; part < rank; ++part) cosines[part] = best_cosine(faces.parts, part, result.w);
  const auto found = std::ranges::count_if(cosines, [&](double cosine) { return cosine >= kSamePart; });
  context.print("found {} of the {} known parts (lowest cosine {:.5f})\ncompare {} with {}\n", found, rank,
                std::ranges::min(cosines), (out / "result" / "basis.png").string(),
                (out / "known_parts.png").string());
  return found == rank;
}

}  // namespace snmf
