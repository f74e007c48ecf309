// Reading and writing the small pieces of text that users type and read.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fringe {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
// The pieces between separators, trimmed. Empty pieces are kept.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& pieces, std::string_view separator = ", ");

// The finite number that is the whole of `text`, in any locale.
std::optional<double> parse_number(std::string_view text);
// "512M", "1.5 GiB" or a number of bytes. K, M, G and T are powers of 1024; kB, MB... of 1000.
double parse_bytes(std::string_view text);

// Three significant digits and an SI prefix: "1.25 GB", "31.0 ms".
std::string with_prefix(double value, std::string_view unit);

// "unknown parameter 'suport'; did you mean 'support'? (known: ...)"
std::string unknown_name(std::string_view what, std::string_view name,
                         const std::vector<std::string>& known);

// Rows as aligned columns. `alignment` has 'l' or 'r' for each column.
std::string format_table(const std::vector<std::vector<std::string>>& rows,
                         std::string_view alignment);

}  // namespace fringe
