// Commands that the Python package in analysis/ carries out.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "cli/command.hpp"

namespace fringe::cli {

// Declares options whose values go to Python as they are. analysis/command.py reads them.
class PythonOptions {
 public:
  using Texts = std::vector<std::string>;

  explicit PythonOptions(Options& options) : options_(options) {}

  // As Options::add().
  template <class T = std::string>
  void add(const std::string& name, const std::string& value_name, const std::string& help,
           Need need = Need::optional) {
    const auto value = std::make_shared<T>();
    options_.add(name, value_name, *value, help, need);
    values_.emplace_back(name, [value] { return texts_of(*value); });
  }
  void flag(const std::string& name, const std::string& help);
  void add_size(const std::string& name, const std::string& preset, const std::string& help);

  // Replaces this process with main() of `module`, for which FRINGEBENCH_PROGRAM names this
  // program. The action throws InputError if no Python has the `packages`.
  Action hand_over(const std::string& module, const Texts& packages) const;

 private:
  static Texts texts_of(const Texts& texts) { return texts; }
  static Texts texts_of(const std::string& text) { return text.empty() ? Texts{} : Texts{text}; }
  static Texts texts_of(std::optional<double> number);

  Options& options_;
  std::vector<std::pair<std::string, std::function<Texts()>>> values_;
};

}  // namespace fringe::cli
