#include <fmt/format.h>

#include "cli/job_setup.hpp"
#include "formats/ms_conversion.hpp"
#include "formats/own_files.hpp"
#include "fringe/error.hpp"
#include "support/memory.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace fringe::cli {
namespace {

struct ConvertArguments {
  std::string set, out;
  SelectionOptions selection;
  bool packed = false;
  bool force = false;
};

int pack(const ConvertArguments& arguments) {
  if (arguments.selection.request() != ms::Request()) {
    throw InputError(arguments.set +
                     ": is no Measurement Set, so it has no use for --column, --field, --spw or "
                     "--autocorrelations");
  }
  own::check({own::packed_conversion(arguments.out, arguments.set)}, {arguments.set},
             arguments.force);
  const Stopwatch watch;
  Progress progress(1);
  progress.begin("packing");
  pack_visibilities(arguments.set, arguments.out, static_cast<int>(team_size()));
  Progress::erase_line();
  fmt::print("Wrote {} in {}\n", arguments.out, with_prefix(watch.seconds(), "s"));
  return 0;
}

int convert(const ConvertArguments& arguments) {
  if (arguments.packed && !ms::is_set(arguments.set)) return pack(arguments);
  ms::require_outside(arguments.set, arguments.out);
  own::check({own::conversion(arguments.out)}, {}, arguments.force);
  Progress progress(1);
  progress.begin("converting");
  std::optional<OutputFile> groups;  // Never committed.
  const fs::path target = arguments.packed ? groups.emplace(arguments.out + ".groups").file().path()
                                           : fs::path(arguments.out);
  const ms::Converted done = ms::convert(arguments.set, arguments.selection.request(), target);
  if (arguments.packed) pack_visibilities(target, arguments.out, static_cast<int>(team_size()));
  Progress::erase_line();
  for (const std::string& warning : done.warnings) warn(warning);
  fmt::print("{}\n", description_of(done.info));
  fmt::print("{} rows of {} baselines; {} rows of autocorrelations left out\n", done.rows,
             done.baselines, done.autocorrelations_left_out);
  fmt::print("{} usable of {} values in the first polarisation\nWrote {}; peak memory {}\n",
             done.usable, done.values, arguments.out, with_prefix(peak_resident_bytes(), "B"));
  return 0;
}

Action convert_command(Options& options) {
  const auto a = std::make_shared<ConvertArguments>();
  options.add("input", "OBS.ms|VIS.h5", a->set,
              "A Measurement Set, or with --packed also a visibility file", Need::required);
  options.add("--out", "VIS.h5", a->out, "Write the visibility file", Need::required);
  options.flag("--packed", a->packed, "Write a few large datasets, which read much faster");
  a->selection.declare(options);
  options.force(a->force);
  return [a](const Context&) { return convert(*a); };
}

const bool has_convert = add_command(
    {"convert", "Turn a Measurement Set into a visibility file, or pack one", convert_command});

}  // namespace
}  // namespace fringe::cli
