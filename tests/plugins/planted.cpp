// A gridder, an X-engine and a PSV in vectors, each also with one planted cause of lost time. It is
// built for the host's own instructions, and without automatic vectorisation.
#include <omp.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <numbers>
#include <numeric>
#include <random>

#include "fringe/error.hpp"
#include "fringe/gridding.hpp"
#include "fringe/psv.hpp"
#include "fringe/xengine.hpp"

namespace {

enum class Cause { none, scalar, shuffled, branches, pages, lock, idle };

#if defined(__AVX512F__)
constexpr int lanes = 8;
#elif defined(__AVX2__)
constexpr int lanes = 4;
#else
constexpr int lanes = 2;
#endif

template <int Lanes>
struct Wide {
  typedef double Vector __attribute__((vector_size(8 * Lanes)));  // NOLINT(modernize-use-using)
};

template <class Vector>
Vector load(const double* from) {
  Vector vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class Vector>
void add_to(double* to, Vector vector) {
  vector += load<Vector>(to);
  std::memcpy(to, &vector, sizeof vector);
}

// Takes a branch that no predictor can foresee.
template <Cause Planted>
void toss(std::uint64_t& state) {
  for (int n = 0; Planted == Cause::branches && n < 2; ++n) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    if (state >> 63 != 0) asm volatile("nop");
  }
}

// For each pair p of `from` it adds (a p₀ + b p₁, c p₁ + d p₀) to `to`.
struct PairMap {
  double a, b, c, d;
};

template <Cause Planted, int... Lane>
[[gnu::always_inline]] inline int add_vectors(double* to, const double* from, int first, int count,
                                              PairMap map, std::uint64_t& state,
                                              std::integer_sequence<int, Lane...> /*lanes*/) {
  constexpr int width = sizeof...(Lane);
  using Vector = typename Wide<width>::Vector;
  const Vector straight{(Lane % 2 == 0 ? map.a : map.c)...},
      crossed{(Lane % 2 == 0 ? map.b : map.d)...};
  for (; first + width <= count; first += width) {
    const auto pairs = load<Vector>(from + first);
    add_to(to + first,
           pairs * straight + __builtin_shufflevector(pairs, pairs, (Lane ^ 1)...) * crossed);
    toss<Planted>(state);
  }
  return first;
}

template <Cause Planted>
[[gnu::always_inline]] inline void add_pairs(double* to, const double* from, int count, PairMap map,
                                             std::uint64_t& state) {
  int first = 0;
  if constexpr (Planted != Cause::scalar) {
    first = add_vectors<Planted>(to, from, 0, count, map, state,
                                 std::make_integer_sequence<int, lanes>());
    first = add_vectors<Planted>(to, from, first, count, map, state,
                                 std::make_integer_sequence<int, 2>());
  }
  for (; first < count; first += 2) {
    const double re = from[first], im = from[first + 1];
    to[first] += map.a * re + map.b * im;  // The scalar line.
    to[first + 1] += map.c * im + map.d * re;
  }
}

// Goes through a kernel's units of work in the way that the cause asks for.
template <Cause Planted>
class Units {
 public:
  void start(std::size_t count) {
    order.resize(count);
    std::iota(order.begin(), order.end(), 0U);
  }
  void settle() {
    if (Planted == Cause::shuffled)
      std::shuffle(order.begin(), order.end(), std::mt19937(order.size()));
  }

  // With fresh pages, `per_page` units share a page of scratch space.
  template <class Work>
  void run(std::size_t per_page, const Work& work) {
    if constexpr (Planted == Cause::lock) {
#pragma omp parallel for schedule(static)
      for (std::size_t n = 0; n < order.size(); ++n) {  // NOLINT(modernize-loop-convert)
        const std::scoped_lock held(lock_);
        work(order[n], state_);
      }
    } else if constexpr (Planted == Cause::idle) {
#pragma omp parallel
      if (omp_get_thread_num() == 0) run_alone(per_page, work);
    } else {
      run_alone(per_page, work);
    }
  }

  std::vector<std::uint32_t> order;

 private:
  template <class Work>
  void run_alone(std::size_t per_page, const Work& work) {
    constexpr std::size_t pages = 256, page_bytes = 4096;
    std::uint64_t state = state_;
    for (std::size_t first = 0; first < order.size(); first += pages * per_page) {
      auto* const scratch = static_cast<char*>(
          Planted == Cause::pages ? mmap(nullptr, pages * page_bytes, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                  : nullptr);
      const std::size_t count = std::min(pages * per_page, order.size() - first);
      for (std::size_t n = 0; n < count; ++n) work(order[first + n], state);
      for (std::size_t page = 0; scratch != nullptr && page < count / per_page; ++page)
        scratch[page * page_bytes] = 1;
      if (scratch != nullptr) munmap(scratch, pages * page_bytes);
    }
    state_ = state;
  }

  std::mutex lock_;
  std::uint64_t state_ = 1;
};

template <Cause Planted>
class PlantedGridder final : public fringe::Gridder {
 public:
  // By w-plane, whose kernels fit a cache, and then by place.
  void prepare(const fringe::Geometry& geometry, const fringe::Settings& /*settings*/) override {
    geometry_ = geometry;
    units_.start(geometry.footprints.size());
    std::ranges::sort(units_.order, {}, [&](std::uint32_t n) {
      const fringe::Footprint& at = geometry.footprints[n];
      return std::tuple(at.kernel / geometry.kernels->kernels_per_plane(), at.y / 16, at.x, n);
    });
    units_.settle();
  }

  void run(std::span<const fringe::Complex> values, fringe::Grid& grid) override {
    const int support = geometry_.kernels->support;
    const std::size_t stride = 2 * grid.row_stride();
    units_.run(2, [&](const std::uint32_t& n, std::uint64_t& state) {
      if (Planted != Cause::shuffled && &n != &units_.order.back()) fetch((&n)[1], grid);
      const fringe::Footprint& at = geometry_.footprints[n];
      const auto* taps = reinterpret_cast<const double*>(geometry_.kernels->kernel(at.kernel));
      auto* cells = reinterpret_cast<double*>(grid.cell<double>(at.x, at.y));
      const double re = values[n].real(), im = values[n].imag();
      for (int j = 0; j < support; ++j, taps += 2 * support, cells += stride)
        add_pairs<Planted>(cells, taps, 2 * support, {re, im, -re, im}, state);
    });
  }

 private:
  // Otherwise a sparse grid's misses would be a second cause beside the planted one.
  [[gnu::always_inline]] void fetch(std::uint32_t n, const fringe::Grid& grid) const {
    const fringe::Footprint& at = geometry_.footprints[n];
    const int support = geometry_.kernels->support;
    const fringe::Complex* taps = geometry_.kernels->kernel(at.kernel);
    const fringe::Complex* cells = grid.cell<double>(at.x, at.y);
    for (int j = 0; j < support; ++j, taps += support, cells += grid.row_stride()) {
      for (int i = 0; i < support + 3; i += 4) {
        __builtin_prefetch(taps + std::min(i, support - 1), 0, 2);
        __builtin_prefetch(cells + std::min(i, support - 1), 0, 2);
      }
    }
  }

  fringe::Geometry geometry_;
  Units<Planted> units_;
};

// A unit adds one spectrum to one row of baselines.
template <Cause Planted>
class PlantedXEngine final : public fringe::XEngine<double> {
 public:
  void prepare(const fringe::XShape& shape, const fringe::Settings& /*settings*/) override {
    shape_ = shape;
    units_.start(shape.samples());
    units_.settle();
  }

  void run(std::span<const double> samples, std::span<double> visibilities) override {
    constexpr std::uint32_t block = 8;
    const std::uint32_t streams = shape_.streams, spectra = shape_.spectra,
                        together = spectra % block == 0 ? block : 1;
    std::ranges::fill(visibilities, 0);
    units_.run(16, [&](std::uint32_t unit, std::uint64_t& state) {
      const std::uint32_t j = unit / together % streams,
                          line = unit / together / streams * together + unit % together;
      const double* const spectrum = &samples[std::size_t{2} * line * streams];
      const double re = spectrum[2 * j], im = spectrum[2 * j + 1];
      double* const row =
          &visibilities[2 * (line / spectra * shape_.baselines() + fringe::XShape::baseline(0, j))];
      add_pairs<Planted>(row, spectrum, 2 * static_cast<int>(j + 1), {re, im, re, -im}, state);
    });
  }

 private:
  fringe::XShape shape_;
  Units<Planted> units_;
};

// A unit adds one source to one row. The imaginary part is a cosine a quarter turn on.
template <Cause Planted>
class PlantedPsv final : public fringe::Predictor<double> {
  using Vector = std::conditional_t<Planted == Cause::scalar, double, Wide<lanes>::Vector>;
  static constexpr std::size_t width =
      sizeof(Vector) / sizeof(double);  // NOLINT(bugprone-sizeof-expression)

 public:
  void prepare(const fringe::PsvProblem& problem, const fringe::Settings& /*settings*/) override {
    if (problem.correlations() != 1 || 2 * problem.channels() % lanes != 0)
      throw fringe::Unsuited("it takes Stokes I in whole vectors");
    problem_ = problem;
    turns_per_m_.clear();
    offsets_.clear();
    for (std::size_t n = 0; n < 2 * problem.channels(); ++n) {
      turns_per_m_.push_back(problem.frequency_hz[n / 2] / fringe::PsvProblem::light_m_per_s);
      offsets_.push_back(n % 2 == 0 ? 0 : 0.25);
    }
    units_.start(problem.rows() * problem.sources());
    units_.settle();
  }

  void run(const fringe::PsvValues<double>& values) override {
    const std::size_t count = turns_per_m_.size();
    const auto sources = static_cast<std::uint32_t>(problem_.sources());
    fluxes_.resize(2 * values.flux_jy.size());
    for (std::size_t n = 0; n < fluxes_.size(); ++n) fluxes_[n] = values.flux_jy[n / 2];
    std::ranges::fill(values.visibilities, 0);
    units_.run(4, [&](std::uint32_t unit, std::uint64_t& state) {
      const auto& [u, v, w] = problem_.uvw_m[unit / sources];
      const auto& [l, m, n] = problem_.directions[unit % sources];
      const double path_m = u * l + v * m + w * n;
      const double *const flux = &fluxes_[unit % sources * count],
                          *const per_m = turns_per_m_.data(), *const offsets = offsets_.data();
      double* const row =
          reinterpret_cast<double*>(values.visibilities.data()) + unit / sources * count;
      for (std::size_t at = 0; at < count; at += width) {
        add_to(row + at, load<Vector>(flux + at) * cosine(load<Vector>(per_m + at) * path_m +
                                                          load<Vector>(offsets + at)));
        toss<Planted>(state);
      }
    });
  }

 private:
  // Taylor's series at a quarter of the angle, doubled twice.
  static Vector cosine(Vector turns) {
    constexpr double rounder = 0x1.8p52;
    const Vector angle = (turns - ((turns + rounder) - rounder)) * (std::numbers::pi / 2),
                 square = angle * angle;
    Vector sum = square * (-1 / 87178291200.0) + 1 / 479001600.0;
    for (const double factor : {-1 / 3628800.0, 1 / 40320.0, -1 / 720.0, 1 / 24.0, -0.5, 1.0})
      sum = sum * square + factor;
    sum = 2 * sum * sum - 1;
    return 2 * sum * sum - 1;
  }

  fringe::PsvProblem problem_;
  std::vector<double> turns_per_m_, offsets_, fluxes_;
  Units<Planted> units_;
};

template <Cause Planted>
void add_planted(fringe::Registry& registry, const std::string& name) {
  const auto add = [&](const char* kernel, auto create) {
    registry.add(fringe::VariantInfo{.name = "planted-" + name,
                                     .idea = "A plain loop with this planted cause",
                                     .threaded = Planted == Cause::lock || Planted == Cause::idle,
                                     .kernel = kernel,
                                     .precisions = {"f64"},
                                     .create = create});
  };
  add("gridding",
      [](const fringe::Settings&) { return std::make_unique<PlantedGridder<Planted>>(); });
  add("xengine",
      [](const fringe::Settings&) { return std::make_unique<PlantedXEngine<Planted>>(); });
  add("psv", [](const fringe::Settings&) { return std::make_unique<PlantedPsv<Planted>>(); });
}

}  // namespace

FRINGE_REGISTER(registry) {
  add_planted<Cause::none>(registry, "none");
  add_planted<Cause::scalar>(registry, "scalar");
  add_planted<Cause::shuffled>(registry, "shuffled");
  add_planted<Cause::branches>(registry, "branches");
  add_planted<Cause::pages>(registry, "pages");
  add_planted<Cause::lock>(registry, "lock");
  add_planted<Cause::idle>(registry, "idle");
}
