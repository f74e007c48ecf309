#include "jobs/sky/predict.hpp"

#include <fmt/format.h>

#include <numbers>

#include "formats/ms_conversion.hpp"
#include "formats/own_files.hpp"
#include "formats/sky_file.hpp"
#include "jobs/data_files.hpp"
#include "jobs/sky/imagers.hpp"
#include "jobs/sky/model_sum.hpp"
#include "jobs/sky/source_sum.hpp"
#include "support/text.hpp"

namespace fringe::jobs {
namespace {

constexpr double degree_rad = std::numbers::pi / 180;

void check(const PredictJob& job) {
  if (job.sky.empty() == job.model.empty())
    throw InputError("give either --sky with a list of sources, or --model with a FITS image");
  if (!job.model.empty() &&
      (job.smears || job.integration_s || job.channel_width_hz || !job.jones.empty()))
    throw InputError("--smear, --integration, --channel-width and --jones need --sky, not --model");
  if (job.epsilon && job.model.empty())
    throw InputError("--epsilon needs --model; the sum over the sources of --sky has none");
  if (!job.feeds.empty() && job.feeds != "linear" && job.feeds != "circular")
    throw InputError("--feeds: " + unknown_name("feeds", job.feeds, {"linear", "circular"}));
  for (const auto& [flag, value] :
       {std::pair("--integration", job.integration_s.value_or(0)),
        std::pair("--channel-width", job.channel_width_hz.value_or(0))}) {
    if (!std::isfinite(value) || value < 0)
      throw InputError(fmt::format("{} is {}; give a positive number, or 0 for none", flag, value));
  }
}

void check(const VisibilityBlock& block, const std::string& name) {
  for (const double hz : block.frequency_hz) {
    if (!std::isfinite(hz) || hz <= 0)
      throw InputError(fmt::format("{}: a frequency is {}; all must be positive", name, hz));
  }
  for (const double metres : block.uvw_m) {
    if (!std::isfinite(metres))
      throw InputError(fmt::format("{}: a uvw coordinate is {}; remove its row", name, metres));
  }
}

bool has_circular_feeds(const Polarisations& labels, const std::string& given,
                        const std::string& name) {
  const auto has_any = [&](bool are_circular) {
    const Polarisations four = four_correlations(are_circular);
    return std::ranges::find_first_of(labels, four) != labels.end();
  };
  const bool are_known = std::ranges::all_of(
      labels, [](const auto& label) { return stokes_factors(label).has_value(); });
  if (!are_known || (has_any(true) && has_any(false))) {
    throw InputError(
        fmt::format("{}: its polarisations {} are not those of linear or of circular feeds", name,
                    join(labels, " ")));
  }
  if (!given.empty() && has_any(given == "linear")) {
    throw InputError(fmt::format("{}: its polarisations {} contradict --feeds {}; leave that out",
                                 name, join(labels, " "), given));
  }
  return has_any(true) || given == "circular";
}

// Writes the polarisations of `done` to `values`, and names their origin.
void compute(const PredictJob& job, const VisibilitySource& source, SkyPosition centre,
             Choice& predictor, const File& values, Predicted& done) {
  const bool is_circular = has_circular_feeds(done.polarisations, job.feeds, source.name);
  if (done.polarisations.empty()) done.polarisations = four_correlations(is_circular);
  if (!job.model.empty()) {
    const ModelScene scene{read_model_image(job.model), centre, done.polarisations,
                           job.epsilon.value_or(default_epsilon)};
    done.origin = fmt::format("an image, to epsilon {:g},", scene.epsilon);
    return predict_model(scene, source, predictor, values);
  }
  const auto width = [&](std::optional<double> given) { return given || job.smears ? given : 0; };
  Scene scene{.sky = read_sky(job.sky),
              .feeds = is_circular ? PsvProblem::Feeds::circular : PsvProblem::Feeds::linear,
              .polarisations = done.polarisations,
              .integration_s = width(job.integration_s),
              .channel_width_hz = width(job.channel_width_hz),
              .centre = centre};
  if (!job.jones.empty()) scene.jones.emplace(job.jones, scene.sky.sources.size());
  done.origin = fmt::format("{} sources", scene.sky.sources.size());
  predict_sources(scene, source, predictor, values);
}

}  // namespace

Predicted predict(const PredictJob& job, Choice predictor, Observer& observer) {
  check(job);
  check_request(job.observation, job.out);
  fs::path input = job.observation.path;
  const std::string name = input.string();
  own::check({own::model(job.out, input)},
             {ms::is_set(input) ? "" : input, job.sky, job.model, job.jones}, job.force);
  const TeamSize team(predictor.threads());

  observer.begin("read", 3);
  std::optional<OutputFile> converted;  // Never committed.
  std::optional<std::array<double, 2>> centre_deg;
  if (ms::is_set(input)) {
    centre_deg = ObservationSource(job.observation, true).info().centre_deg;
    input = converted.emplace(job.out + ".converted").file().path();
    for (const std::string& warning : ms::convert(name, job.observation.selection, input).warnings)
      observer.warn(warning);
  }
  const VisibilitySource source = open_visibilities(input, {.processes = predictor.threads(),
                                                            .labels = !job.jones.empty(),
                                                            .values = false,
                                                            .widths = job.smears});
  const auto [ra_deg, dec_deg] =
      centre_deg ? *centre_deg : phase_centre_deg(job.observation.centre, input);
  OutputFile output(job.out);
  const OutputFile scratch(job.out + ".values");  // Never committed.

  observer.begin("predict", 3);
  Predicted done{.polarisations = read_info(input).polarisations};
  const auto read_checked = [&](const BlockVisitor& visit) {
    done.visibilities = 0;
    source.read([&](const VisibilityBlock& block) {
      observer.start_computing();
      check(block, name);
      done.visibilities += block.rows() * block.channels();
      visit(block);
    });
  };
  compute(job, {name, read_checked}, {ra_deg * degree_rad, dec_deg * degree_rad}, predictor,
          scratch.file(), done);
  if (done.visibilities == 0) throw InputError(name + ": holds no visibilities to predict");

  observer.begin("copy and write", 3);
  require_disk(output.file().path().parent_path(),
               static_cast<double>(fs::file_size(input) + scratch.file().size()), "the output");
  std::uint64_t offset = 0;
  copy_with_values(
      input, output, done.polarisations.size() * done.visibilities,
      [&](std::span<Complex> out) {
        scratch.file().read_at(offset, std::as_writable_bytes(out));
        offset += out.size_bytes();
      },
      done.polarisations);
  output.commit();
  return done;
}

}  // namespace fringe::jobs
