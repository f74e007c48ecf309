#include "harness/counters/hot_spots.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <sstream>

#include "harness/counters/tools.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace fringe {
namespace {

constexpr std::size_t listed_count = 10;
constexpr std::size_t listed_instructions = 20;
constexpr std::uint64_t longest_instruction = 15;

struct Symbol {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::string name;
};

// An address with samples.
struct Spot {
  std::string file;
  std::uint64_t address = 0;
  std::int64_t samples = 0;
  Symbol function{};  // Its name is empty in a stripped library.
  std::string line{};
  std::string instruction{};
  std::string previous{};
};

std::string demangled(const std::string& name) {
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return short_name(text && name.starts_with("_Z") ? text.get() : name);
}

// By their first address.
std::map<std::uint64_t, Symbol> symbols_in(const std::string& file) {
  std::string text = output_of({"nm", "--defined-only", "--print-size", "--no-sort", file});
  if (text.empty()) text = output_of({"nm", "--defined-only", "--print-size", "--dynamic", file});
  std::map<std::uint64_t, Symbol> symbols;
  for (const std::string& line : split(text, '\n')) {
    const std::vector<std::string> words = split(line, ' ');
    if (words.size() != 4 || words[2].find_first_of("tTwWi") != 0) continue;
    const std::uint64_t begin = std::strtoull(words[0].c_str(), nullptr, 16);
    symbols[begin] = {begin, begin + std::strtoull(words[1].c_str(), nullptr, 16), words[3]};
  }
  return symbols;
}

void find_functions(std::span<Spot> spots) {
  static std::map<std::string, std::map<std::uint64_t, Symbol>> by_file;
  if (!by_file.contains(spots[0].file)) by_file[spots[0].file] = symbols_in(spots[0].file);
  const std::map<std::uint64_t, Symbol>& symbols = by_file[spots[0].file];
  for (Spot& spot : spots) {
    const auto after = symbols.upper_bound(spot.address);
    if (after == symbols.begin() || std::prev(after)->second.end <= spot.address) continue;
    spot.function = std::prev(after)->second;
    spot.function.name = demangled(spot.function.name);
  }
}

// A line of std::complex or of the vector helpers says less than the line that it is inlined into.
bool is_plumbing(const std::string& place) {
  return std::ranges::any_of(
      std::array{"/include/c++/", "/lib/gcc/", "/lib/clang/", "/bits/", "support/vector.hpp"},
      [&](const char* part) { return place.find(part) != std::string::npos; });
}

void find_lines(std::span<Spot> spots) {
  std::string addresses;
  for (const Spot& spot : spots) addresses += fmt::format("{:#x}\n", spot.address);
  // Each address is echoed, and followed by its places from the innermost outwards.
  const std::string text =
      output_of({"addr2line", "--addresses", "--inlines", "-e", spots[0].file}, addresses);
  std::size_t count = 0;
  bool is_settled = true;
  for (const std::string& line : split(text, '\n')) {
    if (line.starts_with("0x")) {
      is_settled = ++count > spots.size();
      continue;
    }
    const std::string place = line.substr(0, line.find(" (discriminator"));
    if (is_settled || parse_number(place.substr(place.rfind(':') + 1)).value_or(0) < 1) continue;
    spots[count - 1].line = short_place(place);
    is_settled = !is_plumbing(place);
  }
}

// For all spots from `begin` to `end` in `file`.
void find_instructions(const std::string& file, std::uint64_t begin, std::uint64_t end,
                       std::vector<Spot>& spots) {
  const std::string text = output_of({"objdump", "--disassemble", "--no-show-raw-insn",
                                      fmt::format("--start-address={:#x}", begin),
                                      fmt::format("--stop-address={:#x}", end), file});
  std::map<std::uint64_t, std::string> listing;
  for (const std::string& line : split(text, '\n')) {
    const std::size_t colon = line.find(":\t");
    if (colon == std::string::npos) continue;
    std::istringstream rest(line.substr(colon + 2, line.find('<') - colon - 2));
    std::vector<std::string> words;
    for (std::string word; rest >> word && word != "#";) words.push_back(word);
    listing[std::strtoull(line.c_str(), nullptr, 16)] = join(words, " ");
  }
  for (Spot& spot : spots) {
    const auto found = listing.find(spot.address);
    // Without a function's bounds, the last instruction may be cut.
    if (spot.file != file || found == listing.end() ||
        (spot.function.name.empty() && spot.address != begin))
      continue;
    spot.instruction = found->second;
    if (found != listing.begin()) spot.previous = std::prev(found)->second;
  }
}

bool is_atomic(const std::string& instruction) {
  if (instruction.starts_with("xchg ")) return instruction.find('(') != std::string::npos;
  return std::ranges::any_of(
      std::array{"lock ", "cas", "ldadd", "swp", "ldxr", "ldaxr", "stxr", "stlxr"},
      [&](const char* start) { return instruction.starts_with(start); });
}

std::string module_of(const Spot& spot) {
  std::error_code absent;
  const fs::path file = fs::canonical(spot.file, absent);
  return (absent ? fs::path(spot.file) : file).filename();
}

std::string function_of(const Spot& spot) {
  return spot.function.name.empty() ? fmt::format("({})", module_of(spot)) : spot.function.name;
}

// The hottest groups of spots with one key, each as its hottest spot with the samples of all. An
// empty key is left out. REQUIRES: `spots` are sorted, hottest first.
std::vector<Spot> hottest(const std::vector<Spot>& spots, std::string (*key_of)(const Spot&)) {
  std::map<std::string, Spot> groups;
  for (const Spot& spot : spots) {
    const auto [group, is_new] = groups.try_emplace(key_of(spot), spot);
    if (!is_new) group->second.samples += spot.samples;
  }
  groups.erase("");
  std::vector<Spot> sorted;
  sorted.reserve(groups.size());
  for (const auto& [key, spot] : groups) sorted.push_back(spot);
  std::ranges::stable_sort(sorted, std::greater(), &Spot::samples);
  sorted.resize(std::min(sorted.size(), listed_count));
  return sorted;
}

// The first module is the program.
bool is_in_program(std::uint64_t address) {
  return dl_iterate_phdr(
             [](dl_phdr_info* module, std::size_t, void* wanted) {
               const std::uint64_t offset =
                   *static_cast<std::uint64_t*>(wanted) - module->dlpi_addr;
               const auto holds = [&](const auto& segment) {
                 return segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz;
               };
               return std::ranges::any_of(std::span(module->dlpi_phdr, module->dlpi_phnum), holds)
                          ? 1
                          : -1;
             },
             &address) == 1;
}

std::string readable(const std::string& file) {
  return file.empty() ? fmt::format("/proc/{}/exe", getpid()) : file;
}

// Hottest first.
std::vector<Spot> named_spots(const SampleCounts& counts) {
  std::vector<Spot> spots;
  for (const auto& [given, addresses] : counts) {
    const std::string file = readable(given);
    for (const auto& [address, samples] : addresses) spots.push_back({file, address, samples});
    // Linux's own page of code has no file.
    if (!fs::is_regular_file(file)) continue;
    find_functions(std::span(spots).last(addresses.size()));
    find_lines(std::span(spots).last(addresses.size()));
  }
  std::ranges::stable_sort(spots, std::greater(), &Spot::samples);
  for (std::size_t n = 0; n < std::min(spots.size(), listed_instructions); ++n) {
    const Spot& spot = spots[n];
    if (!spot.instruction.empty() || !fs::is_regular_file(spot.file)) continue;
    if (spot.function.name.empty()) {
      find_instructions(spot.file, spot.address, spot.address + longest_instruction, spots);
    } else {
      find_instructions(spot.file, spot.function.begin, spot.function.end, spots);
    }
  }
  return spots;
}

}  // namespace

CodeAddress in_its_file(std::uint64_t address) {
  // Looking up a symbol goes through all that the program exports.
  if (is_in_program(address)) return {"", address - _r_debug.r_map->l_addr};
  Dl_info symbol{};
  void* found = nullptr;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (dladdr1(reinterpret_cast<void*>(address), &symbol, &found, RTLD_DL_LINKMAP) == 0)
    return {"generated code", address};
  const link_map& module = *static_cast<const link_map*>(found);
  return {module.l_name, address - module.l_addr,
          symbol.dli_sname != nullptr ? symbol.dli_sname : ""};
}

std::vector<CodeName> names_in(const std::string& file,
                               const std::vector<std::uint64_t>& addresses) {
  std::vector<Spot> spots(addresses.size(), {readable(file)});
  for (std::size_t n = 0; n < spots.size(); ++n) spots[n].address = addresses[n];
  if (!spots.empty() && fs::is_regular_file(spots[0].file)) {
    find_functions(spots);
    find_lines(spots);
  }
  std::vector<CodeName> names(spots.size());
  std::ranges::transform(spots, names.begin(), [](const Spot& spot) {
    return CodeName{function_of(spot), spot.line};
  });
  return names;
}

void store_hot_spots(const SampleCounts& counts, Record& record) {
  const std::vector<Spot> spots = named_spots(counts);
  double total = 0;
  double in_runtime = 0;
  double placed = 0;
  double atomic = 0;
  for (const Spot& spot : spots) {
    total += spot.samples;
    if (!spot.line.empty()) placed += spot.samples;
    if (spot.function.name.empty()) in_runtime += spot.samples;
    if (is_atomic(spot.instruction) || is_atomic(spot.previous)) atomic += spot.samples;
  }
  record.counters["atomic_share"] = {"atomic_share", atomic / total, "1"};
  const auto add_row = [&](const char* table, const Spot& spot) -> Settings& {
    Settings& row = record.tables[table].rows.emplace_back();
    row.set("function", function_of(spot));
    row.set("share", spot.samples / total);
    row.set("samples", spot.samples);
    return row;
  };
  for (const Spot& spot : hottest(spots, function_of))
    add_row("hot_functions", spot).set("module", module_of(spot));
  // Otherwise some cold lines would pass for the hottest.
  if (2 * placed > total - in_runtime) {
    for (const Spot& spot : hottest(spots, [](const Spot& each) { return each.line; }))
      add_row("hot_lines", spot).set("line", spot.line);
  } else {
    record.tables["hot_lines"] = {.reason = no_line_numbers};
  }
  for (const Spot& spot : std::span(spots).first(std::min(spots.size(), listed_instructions))) {
    Settings& row = add_row("hot_instructions", spot);
    row.set("address", fmt::format("{:#x}", spot.address));
    row.set("instruction", spot.instruction);
    row.set("previous", spot.previous);
    row.set("line", spot.line);
  }
}

void store_no_hot_spots(const std::string& reason, Record& record) {
  for (const char* name : {"hot_functions", "hot_lines", "hot_instructions"})
    record.tables[name] = {.reason = reason};
  record.counters["atomic_share"] = {"atomic_share", std::nullopt, "1", Origin::measured, reason};
}

}  // namespace fringe
