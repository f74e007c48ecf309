// What the sources that rely on other programs have in common.
#pragma once

#include <string>

#include "support/programs.hpp"

namespace fringe {

// "file:line" with no more than two folders before the file's name.
std::string short_place(const std::string& place);
// At most 200 characters of a function's name, which templates can make endless.
std::string short_name(const std::string& function);

// Why a table of the hottest lines is empty.
inline constexpr const char* no_line_numbers =
    "most of the code that ran has no line numbers; compile it with -gdwarf-4 -g1";

}  // namespace fringe
