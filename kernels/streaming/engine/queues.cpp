#include "kernels/streaming/engine/queues.hpp"

#include <algorithm>

#include "support/activity.hpp"

namespace fringe::streaming {
namespace {

void wait_for(std::condition_variable& change, std::unique_lock<std::mutex>& lock) {
  const Doing waiting(Activity::queue);
  change.wait(lock);
}

}  // namespace

Queues::Queues(const Options& options, std::span<Sample> memory)
    : options_(options), queues_(options.workers) {
  for (std::size_t at = 0; at < samples_needed(options); at += options.batch)
    free_.push_back(&memory[at]);
}

std::vector<Batch> Queues::open(std::size_t workers) {
  const std::lock_guard lock(mutex_);
  options_.workers = workers;
  std::vector<Batch> batches(options_.bins);
  for (Batch& batch : batches) batch = empty_batch();
  return batches;
}

Batch Queues::empty_batch() {
  const Batch batch{free_.back()};
  free_.pop_back();
  return batch;
}

std::size_t Queues::target_for(std::size_t home) const {
  if (!options_.steps.locality || (home != 0 && queues_[home].held == 0)) return home;
  // From the back, so that a tie spares the master.
  std::size_t least = options_.workers - 1;
  for (std::size_t worker = least; worker-- > 0;) {
    if (queues_[worker].held < queues_[least].held) least = worker;
  }
  const bool is_asleep = least != 0 && queues_[least].held == 0;
  return is_asleep || queues_[home].held == options_.capacity ? least : home;
}

void Queues::hold_one_more(std::size_t worker) {
  Queue& queue = queues_[worker];
  queue.peak = std::max(queue.peak, ++queue.held);
}

std::optional<Batch> Queues::next_for(std::size_t worker) {
  Queue* from = &queues_[worker];
  if (from->waiting.empty() && options_.steps.locality)
    from = &*std::ranges::max_element(queues_, {}, [](const Queue& q) { return q.waiting.size(); });
  if (from->waiting.empty()) return std::nullopt;
  const Batch batch = from->waiting.front();
  from->waiting.pop_front();
  --from->held;
  hold_one_more(worker);
  if (from != &queues_[worker]) queues_[0].changed.notify_one();
  return batch;
}

template <class IsDone>
std::optional<Batch> Queues::work_until(std::unique_lock<std::mutex>& lock, const IsDone& is_done) {
  for (;; wait_for(queues_[0].changed, lock)) {
    if (failure_) std::rethrow_exception(failure_);
    if (is_done()) return std::nullopt;
    if (std::optional<Batch> batch = next_for(0)) return batch;
  }
}

std::optional<Batch> Queues::send_or_take(Batch& batch, std::size_t home) {
  std::unique_lock lock(mutex_);
  const auto has_room = [&] { return queues_[target_for(home)].held < options_.capacity; };
  if (std::optional<Batch> own = work_until(lock, has_room)) return own;
  const std::size_t target = target_for(home);
  queues_[target].waiting.push_back(batch);
  hold_one_more(target);
  ++unfinished_.at(batch.half);
  batch = empty_batch();
  lock.unlock();
  queues_[target].changed.notify_one();
  return std::nullopt;
}

std::optional<Batch> Queues::drain_or_take(std::size_t half) {
  std::unique_lock lock(mutex_);
  return work_until(lock, [&] { return unfinished_.at(half) == 0; });
}

void Queues::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  for (Queue& queue : queues_) queue.changed.notify_one();
}

std::optional<Batch> Queues::take(std::size_t worker) {
  std::unique_lock lock(mutex_);
  for (; !failure_; wait_for(queues_[worker].changed, lock)) {
    if (std::optional<Batch> batch = next_for(worker)) return batch;
    if (closed_) break;
  }
  return std::nullopt;
}

void Queues::finish(std::size_t worker, const Batch& batch) {
  {
    const std::lock_guard lock(mutex_);
    --queues_[worker].held;
    --unfinished_.at(batch.half);
    free_.push_back(batch.samples);
  }
  queues_[0].changed.notify_one();
}

void Queues::fail(std::exception_ptr failure) {
  const std::lock_guard lock(mutex_);
  if (!failure_) failure_ = std::move(failure);
  for (Queue& queue : queues_) queue.changed.notify_one();
}

}  // namespace fringe::streaming
