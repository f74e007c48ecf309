#include "jobs/predict.hpp"

#include <fmt/format.h>

#include <numbers>

#include "formats/own_files.hpp"
#include "formats/sky_file.hpp"
#include "formats/visibility_file.hpp"
#include "fringe/error.hpp"
#include "jobs/data_files.hpp"
#include "jobs/sky_sum.hpp"
#include "support/text.hpp"

namespace fringe::jobs {
namespace {

constexpr double degree_rad = std::numbers::pi / 180;

void check(const PredictJob& job) {
  if (job.feeds != "linear" && job.feeds != "circular")
    throw InputError("--feeds: " + unknown_name("feeds", job.feeds, {"linear", "circular"}));
  for (const auto& [flag, value] : {std::pair("--integration", job.integration_s),
                                    std::pair("--channel-width", job.channel_width_hz)}) {
    if (!std::isfinite(value) || value < 0)
      throw InputError(fmt::format("{} is {}; give a positive number, or 0 for none", flag, value));
  }
}

}  // namespace

Predicted predict(const PredictJob& job, const Choice& predictor, Observer& observer) {
  check(job);
  own::check({own::model(job.out, job.visibilities)}, {job.visibilities, job.sky, job.jones},
             job.force);
  const TeamSize team(predictor.threads());

  observer.begin("read the sky", 3);
  const VisibilitySource source = open_visibilities(
      job.visibilities,
      {.processes = predictor.threads(), .labels = !job.jones.empty(), .values = false});
  Scene scene{
      .sky = read_sky(job.sky),
      .feeds = job.feeds == "linear" ? PsvProblem::Feeds::linear : PsvProblem::Feeds::circular,
      .integration_s = job.integration_s,
      .channel_width_hz = job.channel_width_hz};
  const auto [ra_deg, dec_deg] = phase_centre_deg(job.centre, job.visibilities);
  scene.centre = {ra_deg * degree_rad, dec_deg * degree_rad};
  if (!job.jones.empty()) scene.jones.emplace(job.jones, scene.sky.sources.size());
  OutputFile output(job.out);
  const OutputFile scratch(job.out + ".values");  // Never committed.

  observer.begin("predict", 3);
  const auto pinning = [&](const BlockVisitor& visit) {
    source.read([&](const VisibilityBlock& block) {
      observer.start_computing();
      visit(block);
    });
  };
  const std::uint64_t visibilities = predict_values(
      scene, {source.name, pinning}, *predictor.variant, predictor.settings, scratch.file());
  if (visibilities == 0) throw InputError(job.visibilities + ": holds no visibilities to predict");

  observer.begin("copy and write", 3);
  require_disk(output.file().path().parent_path(),
               static_cast<double>(fs::file_size(job.visibilities) + scratch.file().size()),
               "the output");
  std::uint64_t offset = 0;
  copy_with_values(
      job.visibilities, output, 4 * visibilities,
      [&](std::span<Complex> out) {
        scratch.file().read_at(offset, std::as_writable_bytes(out));
        offset += out.size_bytes();
      },
      4);
  output.commit();
  return {visibilities, scene.sky.sources.size()};
}

}  // namespace fringe::jobs
