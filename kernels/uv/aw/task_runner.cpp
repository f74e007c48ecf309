#include "kernels/uv/aw/task_runner.hpp"

namespace fringe::uv {
namespace {

constexpr std::size_t convolutions_ahead = 8;

}  // namespace

template <class Real>
TaskRunner<Real>::TaskRunner(const AwTables<Real>& tables, const AwScheduleOptions& options)
    : tables_(tables),
      transform_(tables.transform()),
      convolver_(tables),
      window_(transform_, options.tile),
      patch_(transform_.patch_reals()),
      products_(tables.has_beams() ? options.products * transform_.spectrum_reals() : 0),
      terms_(AwTask::max_batch_entries),
      term_of_(AwTask::max_batch_entries),
      starts_(AwTask::max_batch_entries + 1) {}

template <class Real>
void TaskRunner<Real>::grid(const AwTask& task, std::span<const Complex> values, Grid& grid,
                            WindowLocks& locks) {
  Real* const patch = patch_.data();
  window_.place(task.corners);
  for_each_batch(task, [&] {
    for (std::size_t n = 0; n < batch_.entries.size(); ++n) {
      const Complex value = values[batch_.entries[n].visibility];
      terms_[term_of_[n]].re += static_cast<Real>(value.real());
      terms_[term_of_[n]].im += static_cast<Real>(value.imag());
    }
    std::size_t index = 0;
    for (const AwTask::Cell& cell : batch_.cells) {
      for (int n = 0; n < cell.convolutions; ++n, ++index) {
        const Real* product = product_for(index);
        const std::span<PatchTerm<Real>> terms = terms_of(index);
        transform_.loops().sum(transform_.shape(), terms.data(), terms.size(), patch);
        if (cell.convolutions > 1) {
          convolver_.add_convolution(product, patch);
        } else if (product != nullptr) {
          convolver_.convolve(product, patch, patch);
        }
      }
      if (cell.convolutions > 1) convolver_.take_sum(patch);
      window_.add(task.corners.left + cell.x, task.corners.top + cell.y, {patch, 1, 0});
    }
  });
  window_.drain(grid, locks);
}

template <class Real>
void TaskRunner<Real>::degrid(const AwTask& task, const Grid& grid, std::span<Complex> values) {
  Real* const patch = patch_.data();
  window_.fill(task.corners, grid);
  for_each_batch(task, [&] {
    std::size_t index = 0;
    for (const AwTask::Cell& cell : batch_.cells) {
      for (int n = 0; n < cell.convolutions; ++n, ++index) {
        const Real* product = product_for(index);
        if (n == 0) window_.take(task.corners.left + cell.x, task.corners.top + cell.y, patch);
        if (cell.convolutions > 1) {
          if (n == 0) convolver_.hold(patch);
          convolver_.correlate_held(product, patch);
        } else if (product != nullptr) {
          convolver_.correlate(product, patch, patch);
        }
        const std::span<PatchTerm<Real>> terms = terms_of(index);
        transform_.loops().project(transform_.shape(), patch, terms.data(), terms.size());
      }
    }
    for (std::size_t n = 0; n < batch_.entries.size(); ++n)
      values[batch_.entries[n].visibility] = {terms_[term_of_[n]].re, terms_[term_of_[n]].im};
  });
}

template <class Real>
template <class Visit>
void TaskRunner<Real>::for_each_batch(const AwTask& task, const Visit& visit) {
  const auto next = [](auto& rest, std::size_t count) {
    return std::exchange(rest, rest.subspan(count)).first(count);
  };
  Batch rest{task.pairs, task.cells, task.convolutions, task.entries};
  for (const AwTask::Batch& sizes : task.batches) {
    batch_ = {next(rest.pairs, sizes.pairs), next(rest.cells, sizes.cells),
              next(rest.convolutions, sizes.convolutions), next(rest.entries, sizes.entries)};
    products_made_ = 0;
    list_terms();
    visit();
  }
}

// Neighbours in a convolution that have the same w-kernel share a term.
template <class Real>
void TaskRunner<Real>::list_terms() {
  convolver_.stop_fetching();
  pieces_.clear();
  const auto will_read = [&](const Real* first, std::size_t reals) {
    if (tables_.has_beams()) convolver_.list_pieces(first, reals, pieces_);
  };
  std::uint32_t entry = 0, count = 0, products = 0;
  for (std::size_t index = 0; index < batch_.convolutions.size(); ++index) {
    if (tables_.has_beams() && batch_.convolutions[index].product == products) {
      const BeamPair pair = batch_.pairs[products++];
      will_read(tables_.beam(pair.first), transform_.spectrum_reals());
      will_read(tables_.beam(pair.second), transform_.spectrum_reals());
    }
    for (std::size_t n = 0; n < batch_.convolutions[index].entries; ++n, ++entry) {
      const std::uint32_t kernel = batch_.entries[entry].kernel;
      if (n == 0 || kernel != batch_.entries[entry - 1].kernel) {
        terms_[count++] = {tables_.w_kernel(kernel), 0, 0};
        will_read(tables_.w_kernel(kernel), transform_.patch_reals());
      }
      term_of_[entry] = count - 1;
    }
    starts_[index + 1] = {count, static_cast<std::uint32_t>(pieces_.size())};
  }
  convolver_.tally().patch_terms += count;
}

// Null without beams. Making one overwrites the patch.
template <class Real>
const Real* TaskRunner<Real>::product_for(std::size_t convolution) {
  if (!tables_.has_beams()) return nullptr;
  const std::size_t last = std::min(convolution + convolutions_ahead, batch_.convolutions.size());
  convolver_.fetch_meanwhile(pieces_.data() + starts_[convolution + 1].piece,
                             pieces_.data() + starts_[last].piece);
  const std::size_t number = batch_.convolutions[convolution].product;
  Real* const product = &products_[number * transform_.spectrum_reals()];
  if (number == products_made_)
    convolver_.product(batch_.pairs[products_made_++], patch_.data(), product);
  return product;
}

template <class Real>
std::span<PatchTerm<Real>> TaskRunner<Real>::terms_of(std::size_t convolution) {
  const std::size_t first = starts_[convolution].term;
  return terms_.span().subspan(first, starts_[convolution + 1].term - first);
}

template class TaskRunner<float>;
template class TaskRunner<double>;

}  // namespace fringe::uv
