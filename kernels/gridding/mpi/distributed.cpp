#include "kernels/gridding/mpi/distributed.hpp"

#include <algorithm>

#include "kernels/gridding/kernel.hpp"
#include "kernels/uv/coverage.hpp"
#include "kernels/uv/problem.hpp"
#include "support/stopwatch.hpp"

namespace fringe::gridding {
namespace {

void reserve_missing(std::vector<std::uint32_t> tiles, Grid& grid) {
  std::erase_if(tiles, [&](std::uint32_t tile) {
    const Grid::Box box = grid.box_of(tile);
    return grid.cell<float>(box.x, box.y) != nullptr;
  });
  if (!tiles.empty()) grid.reserve(tiles);
}

}  // namespace

Distributed::Distributed(const VariantInfo& inner, Settings settings, Reduction::Route route)
    : inner_(as_gridder(inner.create(settings), false)),
      settings_(std::move(settings)),
      route_(route) {}

void Distributed::prepare(const Geometry& given, const Settings& /*settings*/) {
  const std::uint64_t sent_before = ranks::bytes_sent();
  share_ = share_of(given);
  std::vector<std::uint32_t> tiles = uv::covered_tiles(share_);
  if (conjugates())
    tiles =
        uv::with_mirror_images(Grid(given.grid_side, Precision::f32, GridStorage::tiled), tiles);
  reduction_.emplace(std::move(tiles), route_);
  figures_ = {static_cast<double>(share_.footprints.size()),
              static_cast<double>(ranks::bytes_sent() - sent_before)};
  inner_ = as_gridder(std::move(inner_), given.beams != nullptr);
  if (!share_.footprints.empty()) inner_->prepare(share_, settings_);
}

void Distributed::run(std::span<const Complex> values, Grid& grid) {
  Reduction& reduction = reduction_.value();
  reserve_missing(reduction.tiles(), grid);
  const std::uint64_t sent_before = ranks::bytes_sent();
  figures_.communication_s = seconds_of([&] { values = share_of(values); });
  if (!values.empty()) inner_->run(values, grid);
  // So that uneven work is not taken for slow communication.
  figures_.wait_s = seconds_of(ranks::barrier);
  figures_.communication_s += seconds_of([&] { reduction.run(grid); });
  figures_.bytes = static_cast<double>(ranks::bytes_sent() - sent_before);
}

std::optional<double> Distributed::executed_flops() const {
  return share_.footprints.empty() ? 0
                                   : inner_->executed_flops().value_or(uv::textbook_flops(share_));
}

std::vector<Counter> Distributed::counters() const {
  const std::vector<Figures> all = ranks::gather(figures_);
  const auto largest = [&](double Figures::*figure) {
    return std::ranges::max(all, {}, figure).*figure;
  };
  const auto total = [&](double Figures::*figure) {
    double sum = 0;
    for (const Figures& rank : all) sum += rank.*figure;
    return sum;
  };
  return {{"communication_seconds", largest(&Figures::communication_s), "s"},
          {"communication_bytes", total(&Figures::bytes), "B"},
          {"communication_prepare_bytes", total(&Figures::prepare_bytes), "B"},
          {"wait_seconds", largest(&Figures::wait_s), "s"},
          {"largest_rank_visibilities", largest(&Figures::visibilities), "visibilities"}};
}

VariantInfo distributed_gridder(const Registry& registry, VariantInfo info,
                                std::unique_ptr<Distributed> (*make)(const VariantInfo&,
                                                                     Settings)) {
  info.threaded = info.dispatches_isa = info.distributed = true;
  info.kernel = "gridding";
  info.precisions = {"f64", "f32"};
  // The default may not have been registered yet, so it is looked up when it is needed.
  info.create = [&registry, make](Settings settings) -> std::unique_ptr<Variant> {
    const std::string method = settings.has("method") ? settings.text("method") : "";
    const VariantInfo& inner =
        registry.variant("gridding", registry.kernel("gridding").info().default_for(method));
    for (const Parameter& parameter : inner.parameters)
      settings.set(parameter.name, parameter.default_value);
    return make(inner, std::move(settings));
  };
  return info;
}

}  // namespace fringe::gridding
