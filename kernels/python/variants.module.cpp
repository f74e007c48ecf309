// Registers the variants of a Python file. Each call passes its arrays by address, and copies none.
#include <sched.h>

#include "fringe/error.hpp"
#include "fringe/psv.hpp"
#include "fringe/wide_field.hpp"
#include "fringe/xengine.hpp"
#include "kernels/python/interpreter.hpp"

namespace fringe::python {
namespace {

using Json = nlohmann::json;
using Shape = std::vector<std::size_t>;

// As NumPy names it.
template <class T>
std::string type_name() {
  const char* kind = std::is_floating_point_v<T> ? "f"
                     : std::is_unsigned_v<T>     ? "u"
                     : std::is_integral_v<T>     ? "i"
                                                 : "c";
  return kind + std::to_string(sizeof(T));
}

// A view of `array` as numbers of type T. It is writable unless its elements are const.
template <class T, class Element>
Json view(std::span<Element> array, const Shape& shape) {
  if (array.empty()) return nullptr;
  return {{"data", {reinterpret_cast<std::uintptr_t>(array.data()), std::is_const_v<Element>}},
          {"typestr", "=" + type_name<T>()},
          {"shape", shape}};
}

// A library's own threads inherit the mask of the thread that starts them, which is one core's.
void share_cores_of_team() {
  cpu_set_t all{};
#pragma omp parallel
  {
    cpu_set_t own{};
    sched_getaffinity(0, sizeof own, &own);
#pragma omp critical
    CPU_OR(&all, &all, &own);
  }
  sched_setaffinity(0, sizeof all, &all);
}

// An object of a registered class.
class Instance {
 public:
  explicit Instance(int variant) {
    share_cores_of_team();
    id_ = ask({{"action", "create"}, {"variant", variant}});
  }
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  ~Instance() { ask({{"action", "drop"}, {"instance", id_}}); }

  void prepare(const Json& problem, const Settings& settings) const {
    Json values = Json::object();
    for (const auto& [name, value] : settings.values())
      values[name] = std::visit([](const auto& held) { return Json(held); }, value);
    ask({{"action", "prepare"}, {"instance", id_}, {"problem", problem}, {"values", values}});
  }
  void call(const char* method, const std::vector<Json>& arrays) const {
    ask({{"action", "call"}, {"instance", id_}, {"method", method}, {"arrays", arrays}});
  }

 private:
  int id_ = 0;
};

template <class Real>
class Imager final : public WideFieldImager<Real> {
 public:
  explicit Imager(int variant) : instance_(variant) {}

  void prepare(const WideFieldProblem& p, const Settings& settings) override {
    shape_ = {static_cast<std::size_t>(p.height), static_cast<std::size_t>(p.width)};
    instance_.prepare(
        {{"uvw_m", view<double>(p.uvw_m, {p.rows(), 3})},
         {"row_bands", view<std::uint32_t>(p.row_bands, {p.rows()})},
         {"band_starts", view<std::uint32_t>(p.band_starts, {p.band_starts.size()})},
         {"frequency_hz", view<double>(p.frequency_hz, {p.frequency_hz.size()})},
         {"width", p.width},
         {"height", p.height},
         {"pixel_rad", p.pixel_rad},
         {"epsilon", p.epsilon},
         {"direction", p.direction == WideFieldProblem::Direction::invert ? "invert" : "predict"}},
        settings);
  }
  void invert(std::span<const std::complex<Real>> values, std::span<Real> image) override {
    instance_.call("invert",
                   {view<std::complex<Real>>(values, {values.size()}), view<Real>(image, shape_)});
  }
  void predict(std::span<const Real> image, std::span<std::complex<Real>> values) override {
    instance_.call("predict",
                   {view<Real>(image, shape_), view<std::complex<Real>>(values, {values.size()})});
  }

 private:
  Instance instance_;
  Shape shape_;
};

template <class Real>
class SourcePredictor final : public Predictor<Real> {
 public:
  explicit SourcePredictor(int variant) : instance_(variant) {}

  void prepare(const PsvProblem& p, const Settings& settings) override {
    problem_ = p;
    instance_.prepare({{"stokes", p.stokes == PsvProblem::Stokes::i ? "i" : "full"},
                       {"feeds", p.feeds == PsvProblem::Feeds::linear ? "linear" : "circular"},
                       {"directions", view<double>(p.directions, {p.sources(), 3})},
                       {"uvw_m", view<double>(p.uvw_m, {p.rows(), 3})},
                       {"frequency_hz", view<double>(p.frequency_hz, {p.channels()})},
                       {"shapes", view<double>(p.shapes, {p.sources(), 3})},
                       {"uvw_m_per_s", view<double>(p.uvw_m_per_s, {p.rows(), 3})},
                       {"integration_s", p.integration_s},
                       {"channel_width_hz", view<double>(p.channel_width_hz, {p.channels()})},
                       {"jones_rows", view<std::uint32_t>(p.jones_rows, {p.rows(), 3})}},
                      settings);
  }
  void run(const PsvValues<Real>& values) override {
    using Value = std::complex<Real>;
    const PsvProblem& p = problem_;
    instance_.call(
        "run", {view<Real>(values.flux_jy, {p.sources(), p.channels(), p.stokes_count()}),
                view<Value>(values.jones,
                            {p.jones_times, p.sources(), p.jones_stations, p.jones_channels, 2, 2}),
                view<Value>(values.visibilities, {p.rows(), p.channels(), p.correlations()})});
  }

 private:
  Instance instance_;
  PsvProblem problem_;
};

template <class Sample>
class Correlator final : public XEngine<Sample> {
 public:
  explicit Correlator(int variant) : instance_(variant) {}

  void prepare(const XShape& shape, const Settings& settings) override {
    shape_ = shape;
    instance_.prepare(
        {{"streams", shape.streams}, {"channels", shape.channels}, {"spectra", shape.spectra}},
        settings);
  }
  void run(std::span<const Sample> samples, std::span<XSum<Sample>> visibilities) override {
    const std::size_t channels = shape_.channels, spectra = shape_.spectra,
                      streams = shape_.streams;
    instance_.call("run", {view<Sample>(samples, {channels, spectra, streams, 2}),
                           view<XSum<Sample>>(visibilities, {channels, shape_.baselines(), 2})});
  }

 private:
  Instance instance_;
  XShape shape_;
};

template <template <class> class Of>
std::unique_ptr<Variant> in_precision(const std::string& precision, int variant) {
  if (precision == "f32") return std::make_unique<Of<float>>(variant);
  return std::make_unique<Of<double>>(variant);
}

Parameter parameter_from(const Json& given) {
  const std::string name = given["name"], help = given["help"];
  const Json& preset = given["default"];
  if (preset.is_boolean()) return Parameter::flag(name, preset, help);
  if (preset.is_number_integer())
    return Parameter::integer(name, preset, given["least"], given["most"], help);
  if (preset.is_number()) return Parameter::real(name, preset, given["least"], given["most"], help);
  return Parameter::choice(name, preset, help);
}

VariantInfo variant_from(const Json& given) {
  VariantInfo info{.name = given["name"],
                   .idea = given["idea"],
                   .threaded = given["threaded"],
                   .libraries = given["libraries"],
                   .kernel = given["kernel"],
                   .precisions = given["precisions"]};
  if (!given["why_missing"].is_null()) info.why_missing = given["why_missing"];
  if (!given["tolerance"].is_null()) info.tolerance = given["tolerance"];
  for (const Json& parameter : given["parameters"])
    info.parameters.push_back(parameter_from(parameter));
  if (given["own_epsilon"]) info.parameters.push_back(own_epsilon_parameter());
  info.create = [kernel = info.kernel, index = given["index"].get<int>()](
                    const Settings& settings) -> std::unique_ptr<Variant> {
    const std::string& precision = settings.text("precision");
    if (kernel == "wide-field") return in_precision<Imager>(precision, index);
    if (kernel == "psv") return in_precision<SourcePredictor>(precision, index);
    if (precision == "i8") return std::make_unique<Correlator<std::int8_t>>(index);
    return in_precision<Correlator>(precision, index);
  };
  return info;
}

}  // namespace
}  // namespace fringe::python

extern "C" void fringe_load_python(fringe::Registry& registry, const std::filesystem::path& path) {
  try {
    for (const auto& variant : fringe::python::ask({{"action", "load"}, {"path", path.string()}}))
      registry.add(fringe::python::variant_from(variant));
  } catch (const std::exception& error) {
    throw fringe::InputError(path.string() + ": " + error.what());
  }
}
