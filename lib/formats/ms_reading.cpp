#include "formats/ms_reading.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <memory>

#include "formats/reading_processes.hpp"
#include "fringe/error.hpp"
#include "model/polarisations.hpp"
#include "support/installation.hpp"
#include "support/text.hpp"

namespace fringe::ms {
namespace {

// casacore replaces $NAME in a path by the variable of that name, and has no way to escape it. This
// hides the variables that a path names, while it lives.
// NOLINTBEGIN(concurrency-mt-unsafe)
class HiddenVariables {
 public:
  explicit HiddenVariables(const std::string& path) {
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string_view text = *entry;
      const std::string name(text.substr(0, text.find('=')));
      if (name.size() < text.size() && (path.find('$' + name) != std::string::npos ||
                                        path.find("${" + name) != std::string::npos))
        hidden_.emplace_back(name, text.substr(name.size() + 1));
    }
    for (const auto& [name, value] : hidden_) unsetenv(name.c_str());
  }
  HiddenVariables(const HiddenVariables&) = delete;
  HiddenVariables& operator=(const HiddenVariables&) = delete;
  ~HiddenVariables() {
    for (const auto& [name, value] : hidden_) setenv(name.c_str(), value.c_str(), 1);
  }

 private:
  std::vector<std::pair<std::string, std::string>> hidden_;
};
// NOLINTEND(concurrency-mt-unsafe)

class OpenSet {
 public:
  // The path is made absolute, because casacore would expand a leading ~.
  explicit OpenSet(const fs::path& path)
      : hidden_(fs::canonical(path).string()),
        tables_(casacore_module.function<decltype(fringe_open_measurement_set)>(
            "fringe_open_measurement_set")(fs::canonical(path).c_str())) {}

  const MeasurementSet& tables() const { return *tables_; }

 private:
  HiddenVariables hidden_;
  std::unique_ptr<MeasurementSet> tables_;
};

template <class Work>
auto naming_faults(const fs::path& path, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path.string(), error.what()));
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    throw InputError(
        fmt::format("{}: cannot be read as a Measurement Set ({}); check that it was copied whole",
                    path.string(), join(split(error.what(), '\n'), " ")));
  }
}

// What one reading process holds.
struct StokesReader {
  explicit StokesReader(const fs::path& path) : set(path) {}

  void read(const Selection& selection, const StokesSum& sum, std::size_t part,
            const BlockVisitor& visit) {
    selection.read(set.tables(), part, room,
                   [&](const std::vector<RowKey>& keys, const Cells& cells) {
                     const Band& band = selection.bands()[keys[0].band];
                     block.frequency_hz = band.frequency_hz;
                     block.channel_width_hz = band.width_hz;
                     block.uvw_m = cells.uvw_m;
                     block.time_mjd.resize(keys.size());
                     block.antenna1.resize(keys.size());
                     block.antenna2.resize(keys.size());
                     for (std::size_t row = 0; row < keys.size(); ++row) {
                       block.time_mjd[row] = keys[row].time_s / 86'400;
                       block.antenna1[row] = keys[row].antenna1;
                       block.antenna2[row] = keys[row].antenna2;
                     }
                     sum.apply<float>(cells.values, cells.weights, block);
                     visit(block);
                   });
  }

  OpenSet set;
  Cells room;
  VisibilityBlock block;
};

}  // namespace

bool is_set(const fs::path& path) {
  return fs::is_directory(path) ||
         (!fs::exists(path) && lower_case(path.extension().string()) == ".ms");
}

void require_outside(const fs::path& set, const fs::path& output) {
  const fs::path inside = fs::weakly_canonical(fs::absolute(output))
                              .lexically_relative(fs::weakly_canonical(fs::absolute(set)));
  if (*inside.begin() != "..")
    throw InputError(output.string() + ": lies in the Measurement Set; write it elsewhere");
}

void with_set(const fs::path& path, const std::function<void(const MeasurementSet&)>& use) {
  if (!fs::exists(path / "table.dat")) {
    throw InputError(path.string() +
                     (fs::exists(path) ? ": is no Measurement Set" : ": is missing") +
                     "; name the unpacked folder that holds table.dat");
  }
  naming_faults(path, [&] { use(OpenSet(path).tables()); });
}

Selection select(const fs::path& path, const Request& request) {
  std::optional<Selection> selection;
  with_set(path, [&](const MeasurementSet& set) { selection.emplace(set, request); });
  return std::move(selection).value();
}

VisibilitySource open_stokes(const fs::path& path, const Selection& selection, char stokes,
                             int processes) {
  const StokesSum sum =
      naming_faults(path, [&] { return StokesSum(selection.info().polarisations, stokes); });
  const auto open = [=]() -> PartReader {
    const auto reader = naming_faults(path, [&] { return std::make_shared<StokesReader>(path); });
    return [=](std::size_t part, const BlockVisitor& visit) {
      naming_faults(path, [&] { reader->read(selection, sum, part, visit); });
    };
  };
  return {path.string(), [=, parts = selection.parts()](const BlockVisitor& visit) {
            read_in_processes(path.string(), parts, processes, 0, open, visit);
          }};
}

}  // namespace fringe::ms
