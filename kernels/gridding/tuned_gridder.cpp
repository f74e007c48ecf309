#include "kernels/gridding/tuned_gridder.hpp"

#include "fringe/isa.hpp"

namespace fringe::gridding {

Parameter order_parameter() {
  return Parameter::choice("order", {"buckets", "curve", "stored", "baseline", "plane"},
                           "The order of the visibilities");
}

template <class Real>
uv::Order TunedGridder<Real>::order(const Settings& settings) const {
  const std::map<std::string, uv::Order> orders{{"stored", uv::Order::stored},
                                                {"baseline", uv::Order::baseline},
                                                {"plane", uv::Order::plane},
                                                {"buckets", uv::Order::buckets},
                                                {"curve", uv::Order::curve}};
  return settings.has("order") ? orders.at(settings.text("order")) : uv::Order::buckets;
}

template <class Real>
std::unique_ptr<Scheme<Real>> TunedGridder<Real>::make_scheme(
    const SchemeInputs<Real>& inputs) const {
  return std::make_unique<LockedTiles<Real>>(inputs);
}

template <class Real>
std::unique_ptr<uv::TapSource<Real>> TunedGridder<Real>::make_taps(
    std::span<const std::uint32_t> planes, const Settings& /*settings*/) const {
  return std::make_unique<uv::PaddedTable<Real>>(*geometry_.kernels, planes, shape().taps);
}

template <class Real>
void TunedGridder<Real>::gather(const void* encoded, const uv::Chunk& chunk, Real* entries) const {
  loops_.gather(static_cast<const double*>(encoded), chunk.lines.data(), chunk.lines.size(),
                entries);
}

template <class Real>
void TunedGridder<Real>::prepare(const Geometry& geometry, const Settings& settings) {
  chunked_.reset();
  taps_.reset();
  threads_.clear();
  geometry_ = geometry;
  loops_ = FRINGE_FOR_ISA(isa_named(settings.text("isa")), gridding_loops<Real>)();
  shape_ = uv::choose_shape(geometry, settings, loops_.slices.traits);
  scheme_ = make_scheme({geometry_, shape(), settings, loops_});
  const uv::Buckets& buckets =
      buckets_.emplace(geometry, shape(), order(settings), scheme_->labeller());
  taps_ = make_taps(buckets.planes(), settings);
  phases_ = scheme_->schedule(buckets.tasks());
  threads_.resize(team_size());
  if (make_footprint_source()) {
    for (Thread& thread : threads_)
      thread.chunker = std::make_unique<uv::Chunker>(geometry_, shape(), make_footprint_source());
  } else {
    chunked_.emplace(geometry_, shape(), buckets.tasks());
    buckets_.reset();
  }
  for (Thread& thread : threads_) thread.workspace.emplace(shape(), loops_.slices);
}

template <class Real>
void TunedGridder<Real>::run(std::span<const Complex> values, Grid& grid) {
  const uv::ComingValues encoded = encode(at_least_one_line(values));
  taps_->start_run();
  for (Thread& thread : threads_) thread.entries = 0;
  for (const uv::Phase& phase : phases_) {
    uv::run_phase(phase, [&](std::size_t task, std::size_t next) {
      if (chunked_)
        return run_task(chunked_->tasks()[task], chunked_->tasks()[next].chunks[0], encoded, grid);
      uv::Chunker& chunker = *threads_[thread_index()].chunker;
      chunker.forget();
      const uv::ChunkedTask chunked = chunker.cut(buckets_.value().tasks()[task]);
      run_task(chunked, chunked.chunks.back(), encoded, grid);
    });
  }
  scheme_->finish(grid);
}

template <class Real>
void TunedGridder<Real>::run_task(const uv::ChunkedTask& task, const uv::Chunk& next,
                                  uv::ComingValues values, Grid& grid) {
  Thread& thread = threads_[thread_index()];
  uv::Workspace<Real>& workspace = thread.workspace.value();
  for (const uv::Chunk& chunk : task.chunks) {
    const uv::Chunk& then = &chunk == &task.chunks.back() ? next : (&chunk)[1];
    gather(values.values, chunk, workspace.cleared_entries(chunk));
    values.lines = then.lines;
    workspace.convolve(chunk, then, *taps_, values);
  }
  for (const uv::Slot& slot : task.slots) {
    uv::Patch<Real> patch = workspace.patch(slot);
    scheme_->adjust(patch, task.label);
    patch.for_each_part([&](const uv::Patch<Real>& part) {
      // A corner of the box may lie in a tile that no footprint reaches.
      if (grid.cell<Real>(part.x, part.y) != nullptr) scheme_->add(part, task.label, grid);
    });
  }
  thread.entries += task.entries();
}

template <class Real>
std::optional<double> TunedGridder<Real>::executed_flops() const {
  double entries = 0;
  for (const Thread& thread : threads_) entries += static_cast<double>(thread.entries);
  return 8 * static_cast<double>(geometry_.kernels->taps_per_kernel()) * entries +
         2 * (static_cast<double>(geometry_.footprints.size()) - entries);
}

template <class Real>
std::vector<Counter> TunedGridder<Real>::counters() const {
  std::vector<Counter> counters = shape().counters();
  for (const Counter& counter : scheme_->counters()) counters.push_back(counter);
  counters.push_back({"table_bytes", taps_->stored_bytes(), "B"});
  return counters;
}

template <class Real>
std::vector<Stage> TunedGridder<Real>::stages(std::span<const Complex> values) {
  if (!chunked_) return {};
  return {{"gather", [this, encoded = encode(at_least_one_line(values)).values] {
             const std::vector<uv::ChunkedTask>& tasks = chunked_.value().tasks();
             parallel_for(tasks.size(), [&](std::size_t task) {
               uv::Workspace<Real>& workspace = threads_[thread_index()].workspace.value();
               for (const uv::Chunk& chunk : tasks[task].chunks)
                 gather(encoded, chunk, workspace.cleared_entries(chunk));
             });
           }}};
}

template <class Real>
std::span<const Complex> TunedGridder<Real>::at_least_one_line(std::span<const Complex> values) {
  if (values.size() >= padded_.size()) return values;
  std::ranges::copy(values, padded_.begin());
  return padded_;
}

template class TunedGridder<float>;
template class TunedGridder<double>;

}  // namespace fringe::gridding
