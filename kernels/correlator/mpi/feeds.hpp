// How samples reach the ranks that correlate them. All of it runs inside ranks::converse().
#pragma once

#include <array>
#include <vector>

#include "fringe/buffer.hpp"
#include "kernels/correlator/correlator.hpp"
#include "kernels/correlator/mpi/layout.hpp"
#include "model/parcel.hpp"

namespace fringe::correlator {

// The streams of some groups as a problem of their own.
Problem problem_of(const Problem& whole, const Layout& layout, const std::vector<int>& groups);

// The samples of some groups for one batch of blocks.
class Delivery {
 public:
  Delivery(const Problem& whole, const Layout& layout, std::vector<int> groups,
           const PackedSource& recording);

  void lay_out(Interval batch);
  // Reads the first group.
  void read(PackedSource& recording);
  std::span<std::byte> bytes_of(int group);

  const Problem& problem() const { return problem_; }
  const std::vector<Packing>& packings() const { return packings_; }
  std::span<const ParcelPart> parts() const { return parts_; }
  const std::uint8_t* parcel() const { return parcel_.data(); }

 private:
  const Layout& layout_;
  std::vector<int> groups_;
  Problem problem_;
  std::vector<Packing> packings_;
  std::vector<ParcelPart> parts_;
  Buffer<std::uint8_t> parcel_;
};

// The whole work of a rank that only reads.
void stream_out(const Problem& whole, const Layout& layout, PackedSource& recording,
                Interval blocks, int batch);

// A correlation rank's source. Each load() is a cycle: it brings the next batch, and passes it on
// where the model does so.
class Feed final : public ParcelSource {
 public:
  Feed(const Problem& whole, const Layout& layout, PackedSource& recording, Interval blocks,
       const CorrelatorOptions& options);

  void load(std::span<const Interval> samples) override;

 private:
  Feed(std::array<Delivery, 2> deliveries, const Layout& layout, PackedSource& recording);

  void start_fetching(Delivery& delivery);
  void start_passing(Delivery& delivery) const;

  std::array<Delivery, 2> deliveries_;
  const Layout& layout_;
  PackedSource& recording_;
  Interval left_;  // From the next batch to fetch.
  CorrelatorOptions options_;
  std::size_t cycle_ = 0;
};

}  // namespace fringe::correlator
