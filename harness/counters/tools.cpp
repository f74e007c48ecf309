#include "harness/counters/tools.hpp"

#include "support/text.hpp"

namespace fringe {

std::string short_place(const std::string& place) {
  std::vector<std::string> parts = split(fs::path(place).lexically_normal().string(), '/');
  if (parts.size() > 3) parts.erase(parts.begin(), parts.end() - 3);
  return join(parts, "/");
}

std::string short_name(const std::string& function) {
  std::string name = function;
  for (const std::string_view noise : {"(anonymous namespace)::", "fringe::"}) {
    for (std::size_t at = 0; (at = name.find(noise, at)) != std::string::npos;)
      name.erase(at, noise.size());
  }
  return name.size() > 200 ? name.substr(0, 197) + "..." : name;
}

}  // namespace fringe
