// The entries of the modules that call cfitsio and libpng. Faults throw std::runtime_error.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace fringe {

struct FitsCard {
  std::string key;
  std::variant<std::string, double, std::int64_t> value;
  std::string comment{};
};

// The first image of a file.
struct FitsContents {
  std::vector<std::int64_t> axes;
  std::map<std::string, std::string> cards;  // Text comes without its quotes.
};

// Checks the header, and gives room for all pixels.
using FitsRoom = std::function<double*(const FitsContents&)>;

}  // namespace fringe

// The cards, each of 80 characters, without SIMPLE and END.
extern "C" void fringe_fits_cards(const std::vector<fringe::FitsCard>& cards, std::string& text);
// Blank pixels become zero.
extern "C" void fringe_read_fits(const char* path, const fringe::FitsRoom& room);
// From grey pixels, top row first.
extern "C" void fringe_encode_png(const std::uint8_t* pixels, int width, int height,
                                  std::string& file);
