// The default variants on a caller's arrays, as the C functions that fringebench/arrays.py calls.
// That file has checked the arrays. Each returns null, or the calling thread's last message.
#include <cstdint>
#include <string>

#include "fringe/error.hpp"
#include "fringe/isa.hpp"
#include "fringe/psv.hpp"
#include "fringe/wide_field.hpp"
#include "fringe/xengine.hpp"
#include "jobs/job.hpp"
#include "kernels/all_kernels.hpp"
#include "kernels/common/typed_kernel.hpp"

namespace fringe {
namespace {

using Triple = std::array<double, 3>;

// Calls use(the kernel's default variant, its settings). A message's first letter says whether the
// input, the memory or the program is at fault.
template <class Interface, class Use>
const char* with_default(const char* kernel, const char* precision, int threads, const Use& use) {
  thread_local std::string message;
  try {
    static const std::unique_ptr<Registry> registry = builtin_registry();
    const VariantInfo& variant = registry->variant(kernel, "default");
    Settings settings;
    for (const Parameter& parameter : variant.parameters)
      settings.set(parameter.name, parameter.default_value);
    settings.set("precision", std::string(precision));
    settings.set("threads", std::int64_t{threads});
    settings.set("isa", std::string(name_of(host_isas().back())));
    const jobs::TeamSize team(threads);
    use(*variant_as<Interface>(variant.create(settings)), settings);
    return nullptr;
  } catch (const InputError& error) {
    message = std::string("i") + error.what();
  } catch (const std::bad_alloc&) {
    message = "mran out of memory";
  } catch (const std::exception& error) {
    message = std::string("p") + error.what();
  }
  return message.c_str();
}

template <class Real>
const char* image_or_predict(const WideFieldProblem& problem, int threads, void* values,
                             void* image) {
  return with_default<WideFieldImager<Real>>(
      "wide-field", xengine_precision<Real>, threads, [&](auto& imager, const Settings& settings) {
        const std::span all(static_cast<std::complex<Real>*>(values), problem.values);
        const std::span pixels(static_cast<Real*>(image), problem.pixels());
        imager.prepare(problem, settings);
        if (problem.direction == WideFieldProblem::Direction::invert)
          return imager.invert(all, pixels);
        imager.predict(pixels, all);
      });
}

template <class Real>
const char* sum_sources(const PsvProblem& problem, int threads, const void* flux_jy,
                        void* visibilities) {
  return with_default<Predictor<Real>>(
      "psv", xengine_precision<Real>, threads, [&](auto& predictor, const Settings& settings) {
        predictor.prepare(problem, settings);
        predictor.run(
            {{static_cast<const Real*>(flux_jy), problem.flux_count()},
             {},
             {static_cast<std::complex<Real>*>(visibilities), problem.visibility_count()}});
      });
}

template <class Sample>
const char* correlate(const XShape& shape, int threads, const void* samples, void* visibilities) {
  return with_default<XEngine<Sample>>(
      "xengine", xengine_precision<Sample>, threads, [&](auto& engine, const Settings& settings) {
        engine.prepare(shape, settings);
        engine.run({static_cast<const Sample*>(samples), 2 * shape.samples()},
                   {static_cast<XSum<Sample>*>(visibilities), 2 * shape.visibilities()});
      });
}

}  // namespace

// fringebench/native.py lays these out: integers, reals and pointers, each of eight bytes.
struct WideFieldCall {
  std::int64_t real_bytes, threads, inverts, rows, bands, count, width, height;
  double pixel_rad, epsilon;
  const Triple* uvw_m;
  const std::uint32_t *row_bands, *band_starts;
  const double* frequency_hz;
  void *values, *image;
};

struct SourcesCall {
  std::int64_t real_bytes, threads, is_polarised, is_circular, sources, rows, channels;
  const Triple *directions, *uvw_m;
  const double* frequency_hz;
  void *flux_jy, *visibilities;
};

struct XEngineCall {
  std::int64_t real_bytes, threads, streams, channels, spectra;
  void *samples, *visibilities;
};

extern "C" const char* fringe_call_wide_field(const WideFieldCall* call) {
  using Direction = WideFieldProblem::Direction;
  const std::size_t rows = call->rows, bands = call->bands;
  const WideFieldProblem problem{
      .uvw_m = {call->uvw_m, rows},
      .row_bands = {call->row_bands, rows},
      .band_starts = {call->band_starts, bands + 1},
      .frequency_hz = {call->frequency_hz, call->band_starts[bands]},
      .values = static_cast<std::size_t>(call->count),
      .width = static_cast<int>(call->width),
      .height = static_cast<int>(call->height),
      .pixel_rad = call->pixel_rad,
      .epsilon = call->epsilon,
      .direction = call->inverts != 0 ? Direction::invert : Direction::predict};
  const auto function = call->real_bytes == 4 ? image_or_predict<float> : image_or_predict<double>;
  return function(problem, static_cast<int>(call->threads), call->values, call->image);
}

extern "C" const char* fringe_call_point_sources(const SourcesCall* call) {
  const std::size_t sources = call->sources, rows = call->rows, channels = call->channels;
  const PsvProblem problem{
      .stokes = call->is_polarised != 0 ? PsvProblem::Stokes::full : PsvProblem::Stokes::i,
      .feeds = call->is_circular != 0 ? PsvProblem::Feeds::circular : PsvProblem::Feeds::linear,
      .directions = {call->directions, sources},
      .uvw_m = {call->uvw_m, rows},
      .frequency_hz = {call->frequency_hz, channels}};
  const auto function = call->real_bytes == 4 ? sum_sources<float> : sum_sources<double>;
  return function(problem, static_cast<int>(call->threads), call->flux_jy, call->visibilities);
}

extern "C" const char* fringe_call_xengine(const XEngineCall* call) {
  const XShape shape{static_cast<int>(call->streams), static_cast<int>(call->channels),
                     static_cast<int>(call->spectra)};
  const auto function = call->real_bytes == 1
                            ? correlate<std::int8_t>
                            : (call->real_bytes == 4 ? correlate<float> : correlate<double>);
  return function(shape, static_cast<int>(call->threads), call->samples, call->visibilities);
}

}  // namespace fringe
