// Typed parameters, and the values that one measured point gives them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace fringe {

using Value = std::variant<bool, std::int64_t, double, std::string>;

// The shortest text that reads back as `value`.
std::string to_text(const Value& value);

// A named setting. Its type is the type of its default.
struct Parameter {
  std::string name;
  std::string help;
  Value default_value;
  double min = 0;  // Inclusive bounds of a number.
  double max = 0;
  std::vector<std::string> words{};  // A choice's options, or words that stand for a number.
  bool only_powers_of_two = false;
  bool zero_chooses = false;  // 0 is allowed too, and leaves the choice to the variant.

  static Parameter integer(std::string name, std::int64_t default_value, std::int64_t min,
                           std::int64_t max, std::string help);
  static Parameter power_of_two(std::string name, std::int64_t default_value, std::int64_t min,
                                std::int64_t max, std::string help);
  static Parameter real(std::string name, double default_value, double min, double max,
                        std::string help);
  // The first option is the default.
  static Parameter choice(std::string name, std::vector<std::string> options, std::string help);
  static Parameter flag(std::string name, bool default_value, std::string help);

  // The same, where 0 is allowed too.
  Parameter or_chosen() && {
    zero_chooses = true;
    return std::move(*this);
  }

  // Converts `given`, which may be text, to this parameter's type. Throws InputError if it has
  // another type or lies out of bounds.
  Value accept(const Value& given) const;
  // What accept() takes, in words.
  std::string domain() const;
};

// Validated values by name. Asking for a name or type that was not declared throws
// std::logic_error.
class Settings {
 public:
  using Map = std::map<std::string, Value, std::less<>>;

  bool has(std::string_view name) const { return values_.contains(name); }
  bool flag(std::string_view name) const;
  std::int64_t integer(std::string_view name) const;
  double real(std::string_view name) const;
  const std::string& text(std::string_view name) const;

  void set(const std::string& name, Value value) { values_[name] = std::move(value); }
  const Map& values() const { return values_; }
  bool operator==(const Settings&) const = default;

 private:
  Map values_;
};

}  // namespace fringe
