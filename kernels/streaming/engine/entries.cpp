#include "kernels/streaming/engine/entries.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

namespace fringe::streaming {
namespace {

constexpr int index_bits = Options::max_batch_bits;
constexpr std::uint64_t index_mask = (std::uint64_t{1} << index_bits) - 1;
constexpr int max_digit_bits = 11;
static_assert(2 * index_bits + 2 * Options::max_region_bits + family_bits <= 64);

void sort_by_digit(std::span<const std::uint64_t> keys, int shift, int bits, std::uint64_t* out) {
  std::array<std::uint32_t, std::size_t{1} << max_digit_bits> starts{};
  const std::uint64_t mask = (std::uint64_t{1} << bits) - 1;
  for (const std::uint64_t key : keys) ++starts[key >> shift & mask];
  std::exclusive_scan(starts.begin(), starts.begin() + mask + 1, starts.begin(), 0U);
  for (const std::uint64_t key : keys) out[starts[key >> shift & mask]++] = key;
}

}  // namespace

Entries::Entries(const Options& options)
    : options_(options),
      keys_(options.batch),
      footprints_(options.batch),
      entry_of_(options.batch) {
  std::iota(keys_.begin(), keys_.end(), 0);
  if (!options.steps.locality) return;
  spare_keys_.resize(options.batch);
  slots_.resize(2 * options.batch);
  neighbourhoods_.resize(options.batch);
}

inline std::uint64_t Entries::number_of(std::uint64_t neighbourhood) {
  // The master has scattered them already, so a batch's would crowd together without the shift.
  for (std::size_t slot = scattered(neighbourhood << 6, slots_.size());;
       slot = slot + 1 == slots_.size() ? 0 : slot + 1) {
    const std::uint32_t number = slots_[slot];
    if (number >= neighbourhood_count_ || neighbourhoods_[number].slot != slot) {
      neighbourhoods_[neighbourhood_count_] = {neighbourhood, slot};
      return slots_[slot] = neighbourhood_count_++;
    }
    if (neighbourhoods_[number].key == neighbourhood) return number;
  }
}

void Entries::sort(std::span<const Sample> samples) {
  const int region_bits = options_.region_bits;
  const std::uint32_t in_region = (1U << region_bits) - 1;
  neighbourhood_count_ = 0;
  for (std::size_t n = 0; n < samples.size(); ++n) {
    const Footprint at = samples[n].at;
    std::uint64_t key = number_of(neighbourhood_of(at, region_bits));
    key = key << region_bits | (at.y & in_region);
    key = key << region_bits | (at.x & in_region);
    key = key << family_bits | at.kernel % family_size;
    keys_[n] = key << index_bits | n;
  }
  const int bits =
      static_cast<int>(std::bit_width(neighbourhood_count_ - 1)) + 2 * region_bits + family_bits;
  const int digits = (bits + max_digit_bits - 1) / max_digit_bits;
  const int digit_bits = (bits + digits - 1) / digits;
  for (int digit = 0; digit < digits; ++digit) {
    sort_by_digit(keys_.span().first(samples.size()), index_bits + digit * digit_bits, digit_bits,
                  spare_keys_.data());
    std::swap(keys_, spare_keys_);
  }
}

std::span<const Footprint> Entries::build(std::span<const Sample> samples) {
  if (options_.steps.locality) sort(samples);
  const std::uint32_t always_new = options_.steps.merging ? 0 : 1;
  Footprint* const footprints = footprints_.data();
  std::uint32_t* const entry_of = entry_of_.data();
  Footprint last{-1, -1, 0};
  std::uint32_t count = 0;
  // Without a branch, because whether a sample merges is as good as random.
  for (const std::uint64_t key : keys_.span().first(samples.size())) {
    const std::size_t n = key & index_mask;
    const Footprint at = samples[n].at;
    const std::uint32_t change =
        static_cast<std::uint32_t>((at.x ^ last.x) | (at.y ^ last.y)) | (at.kernel ^ last.kernel);
    count += (change | always_new) != 0 ? 1 : 0;
    footprints[count - 1] = last = at;
    entry_of[n] = count - 1;
  }
  return {footprints, count};
}

}  // namespace fringe::streaming
