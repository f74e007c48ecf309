// Gathers from values of 16 bits a part, with a scale for every four: 5 bytes each instead of 16.
// Compressing is work on values, so it counts as kernel time and makes this variant lose. Its time
// is shown by itself: subtract it for data that arrive compressed.
#include "kernels/gridding/tuned_gridder.hpp"

namespace fringe::gridding {
namespace {

template <class Real>
class CompressedValues final : public TunedGridder<Real> {
 public:
  std::vector<Stage> stages(std::span<const Complex> values) override {
    std::vector<Stage> stages = TunedGridder<Real>::stages(values);
    stages.push_back({"compress", [this, values] { encode(this->at_least_one_line(values)); }});
    return stages;
  }

 private:
  static constexpr std::size_t width = uv::GatherLine::width;

  uv::ComingValues encode(std::span<const Complex> values) override {
    const std::size_t whole = values.size() / width;
    const auto pack = [&](std::size_t first_value, std::size_t count, std::size_t line) {
      this->loops().pack(reinterpret_cast<const double*>(values.data() + first_value), count,
                         packed_.data() + line);
    };
    if (packed_.size() <= whole)
      require_memory(static_cast<double>(whole * sizeof(uv::PackedLine)), "the compressed values");
    packed_.resize(whole + 1);
    parallel_ranges(whole, team_size(), [&](std::size_t, std::size_t begin, std::size_t end) {
      pack(begin * width, end - begin, begin);
    });
    // The last line of the input overlaps the one before it.
    pack(values.size() - width, 1, whole);
    return {packed_.data(), sizeof(uv::PackedLine) / width, {}};
  }

  void gather(const void* encoded, const uv::Chunk& chunk, Real* entries) const override {
    this->loops().gather_packed(static_cast<const uv::PackedLine*>(encoded), chunk.lines.data(),
                                chunk.lines.size(), entries);
  }

  Buffer<uv::PackedLine> packed_;
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(tuned_gridder<CompressedValues>({
      .name = "compressed-values",
      .idea = "Values compressed to 16 bits a part before they are gathered",
      .tolerance = 1e-3,
  }));
}

}  // namespace fringe::gridding
