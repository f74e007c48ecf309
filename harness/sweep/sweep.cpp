#include "harness/sweep/sweep.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "fringe/error.hpp"
#include "harness/common_parameters.hpp"
#include "support/text.hpp"

namespace fringe {
namespace {

using Parameters = std::vector<Parameter>;

// Runs `action`, and puts `place` in front of any complaint.
template <class Action>
void at(const std::string& place, const Action& action) {
  try {
    action();
  } catch (const InputError& error) {
    throw InputError(place.empty() ? error.what() : place + ": " + error.what());
  }
}

Parameters joined(Parameters first, const Parameters& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Several variants may each have a parameter of one name; a value must suit them all.
void accept_values(Axis& axis, const Parameters& known, const Topology& topology) {
  if (std::ranges::count(known, axis.name, &Parameter::name) == 0) {
    std::set<std::string> names;
    for (const Parameter& parameter : known) names.insert(parameter.name);
    throw InputError(unknown_name("parameter", axis.name, {names.begin(), names.end()}));
  }
  if (axis.values.empty()) throw InputError(axis.name + " has no values; give at least one");
  for (const Parameter& parameter : known) {
    if (parameter.name != axis.name) continue;
    for (Value& value : axis.values) value = accept_here(parameter, value, topology);
  }
}

class Resolver {
 public:
  Resolver(const Sweep& sweep, const Registry& registry, const Topology& topology)
      : registry_(registry),
        topology_(topology),
        kernel_(registry.kernel(sweep.kernel).info()),
        has_data_(!sweep.data.empty()),
        shared_(joined(common_parameters(), kernel_.parameters)) {
    std::erase_if(shared_, [&](const Parameter& parameter) { return is_replaced(parameter.name); });
    known_ = shared_;
    find_defaults(sweep.dimensions);
  }

  // Returns their real names.
  const std::vector<std::string>& add_variants(const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      if (name == "default") {
        for (const Default& choice : defaults_) select(choice.variant);
      } else if (name == "all") {
        for (const VariantInfo* variant : registry_.variants(kernel_.name))
          named_.insert(select(variant->name));
      } else {
        named_.insert(select(name));
      }
    }
    if (variants_.empty()) throw InputError("there are no variants; name at least one");
    return variants_;
  }

  void add_dimension(Axes& axes) {
    for (Axis& axis : axes) {
      at(axis.place, [&] {
        accept(axis);
        if (!given_.insert(axis.name).second)
          throw InputError(axis.name + " is given twice; list its values once");
        if (axis.values.size() != axes[0].values.size()) {
          throw InputError(
              fmt::format("{} has {} values, but is linked to {} with {}; give each as many",
                          axis.name, axis.values.size(), axes[0].name, axes[0].values.size()));
        }
        if (axis.name == "precision") require_precisions(axis);
      });
    }
  }

  // Also keeps a variant that was selected only as a default to the points whose default it is.
  std::vector<Axes> exclusions_for(const std::vector<Axes>& given) const {
    std::vector<Axes> exclusions;
    for (const Axes& axes : given) add_exclusion(axes, exclusions);
    for (const Default& choice : defaults_) {
      if (named_.contains(choice.variant) || std::ranges::count(variants_, choice.variant) == 0)
        continue;
      for (const Default& other : defaults_) {
        if (&other == &choice) continue;
        exclusions.push_back(
            {{"variant", {choice.variant}}, {kernel_.default_depends_on, other.options}});
      }
    }
    return exclusions;
  }

  void add_defaults(std::vector<Axes>& dimensions) const {
    for (const Parameter& parameter : shared_) {
      if (given_.contains(parameter.name)) continue;
      dimensions.push_back(
          {{parameter.name, {accept_here(parameter, parameter.default_value, topology_)}}});
    }
  }

 private:
  struct Default {
    std::string variant;
    std::vector<Value> options;  // Of the parameter that decides.
  };

  void find_defaults(const std::vector<Axes>& dimensions) {
    const std::string& name = kernel_.default_depends_on;
    const auto parameter = std::ranges::find(shared_, name, &Parameter::name);
    Axis deciding{name, {parameter == shared_.end() ? Value() : parameter->default_value}};
    for (const Axes& axes : dimensions) {
      const auto given = std::ranges::find(axes, name, &Axis::name);
      if (given != axes.end()) at(given->place, [&] { accept(deciding = *given); });
    }
    for (const Value& option : deciding.values) {
      const std::string& variant = kernel_.default_for(to_text(option));
      const auto known = std::ranges::find(defaults_, variant, &Default::variant);
      (known != defaults_.end() ? *known : defaults_.emplace_back(Default{variant, {}}))
          .options.push_back(option);
    }
  }

  const std::string& select(const std::string& name) {
    const VariantInfo& variant = registry_.variant(kernel_.name, name);
    if (std::ranges::count(variants_, variant.name) == 0) {
      variants_.push_back(variant.name);
      known_ = joined(known_, variant.parameters);
    }
    return variant.name;
  }

  // Where "default" stands for several variants, it takes an exclusion for each.
  void add_exclusion(Axes axes, std::vector<Axes>& exclusions) const {
    bool names_default = false;
    for (Axis& axis : axes) {
      at(axis.place, [&] {
        if (axis.name != "variant") return accept(axis);
        names_default = std::erase(axis.values, Value("default")) > 0;
        if (names_default && defaults_.size() == 1) axis.values.emplace_back(defaults_[0].variant);
        for (Value& name : axis.values) name = registry_.variant(kernel_.name, to_text(name)).name;
      });
    }
    const auto add = [&](const Axes& exclusion) {
      if (std::ranges::none_of(exclusion, [](const Axis& axis) { return axis.values.empty(); }))
        exclusions.push_back(exclusion);
    };
    add(axes);
    if (!names_default || defaults_.size() == 1) return;
    for (const Default& choice : defaults_) {
      Axes narrowed{{"variant", {choice.variant}}, {kernel_.default_depends_on, choice.options}};
      for (const Axis& axis : axes) {
        if (axis.name == kernel_.default_depends_on) {
          std::erase_if(narrowed[1].values, [&](const Value& option) {
            return std::ranges::count(axis.values, option) == 0;
          });
        } else if (axis.name != "variant") {
          narrowed.push_back(axis);
        }
      }
      add(narrowed);
    }
  }

  bool is_replaced(const std::string& name) const {
    return has_data_ && std::ranges::count(kernel_.generator_parameters, name) > 0;
  }

  void accept(Axis& axis) const {
    if (is_replaced(axis.name)) {
      throw InputError(
          axis.name +
          " describes generated inputs, and the data folder replaces those; leave one out");
    }
    if (std::ranges::count(known_, axis.name, &Parameter::name) == 0) {
      for (const VariantInfo* other : registry_.variants(kernel_.name)) {
        if (std::ranges::count(other->parameters, axis.name, &Parameter::name) == 0) continue;
        throw InputError(fmt::format("{} is a parameter of the variant {}, which is not selected",
                                     axis.name, other->name));
      }
    }
    accept_values(axis, known_, topology_);
  }

  void require_precisions(const Axis& axis) const {
    std::set<std::string> offered;
    for (const VariantInfo* variant : registry_.variants(kernel_.name)) {
      offered.insert(variant->precisions.begin(), variant->precisions.end());
    }
    for (const Value& value : axis.values) {
      if (offered.contains(to_text(value))) continue;
      throw InputError(fmt::format("{} has no precision {}; give {}", kernel_.name, to_text(value),
                                   fmt::join(offered, " or ")));
    }
  }

  const Registry& registry_;
  const Topology& topology_;
  const KernelInfo& kernel_;
  bool has_data_;
  Parameters shared_;  // By all variants.
  Parameters known_;
  std::vector<std::string> variants_;
  std::set<std::string> named_;  // The variants that were selected by name, or by "all".
  std::vector<Default> defaults_;
  std::set<std::string> given_;
};

bool matches(const Point& point, const Axes& exclusion) {
  return std::ranges::all_of(exclusion, [&](const Axis& axis) {
    if (axis.name == "variant") return std::ranges::count(axis.values, Value(point.variant)) > 0;
    return point.params.has(axis.name) &&
           std::ranges::count(axis.values, point.params.values().at(axis.name)) > 0;
  });
}

// Combination number `index` of the product, with the last dimension changing fastest.
Settings combination(const std::vector<Axes>& dimensions, std::size_t index) {
  Settings settings;
  for (auto axes = dimensions.rbegin(); axes != dimensions.rend(); ++axes) {
    const std::size_t length = axes->front().values.size();
    for (const Axis& axis : *axes) settings.set(axis.name, axis.values[index % length]);
    index /= length;
  }
  return settings;
}

Point point_for(const VariantInfo& variant, const KernelInfo& kernel, const Settings& chosen) {
  Point point{variant.name, {}};
  for (const Parameter& parameter : variant.parameters)
    point.params.set(parameter.name, parameter.default_value);
  for (const Parameters* parameters :
       {&common_parameters(), &kernel.parameters, &variant.parameters}) {
    for (const Parameter& parameter : *parameters) {
      if (!chosen.has(parameter.name)) continue;
      point.params.set(parameter.name, parameter.accept(chosen.values().at(parameter.name)));
    }
  }
  return point;
}

}  // namespace

Axis parse_assignment(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos)
    throw InputError(fmt::format("--set {}: write it as NAME=VALUE", text));
  const std::vector<std::string> values = split(text.substr(equals + 1), ',');
  return {
      std::string(trim(text.substr(0, equals))), {values.begin(), values.end()}, "--set " + text};
}

Sweep resolved(Sweep sweep, const Registry& registry, const Topology& topology) {
  at(sweep.source, [&] { registry.kernel(sweep.kernel); });
  Resolver resolver(sweep, registry, topology);
  at(sweep.source, [&] { sweep.variants = resolver.add_variants(sweep.variants); });
  for (Axes& axes : sweep.dimensions) resolver.add_dimension(axes);
  sweep.exclusions = resolver.exclusions_for(sweep.exclusions);
  resolver.add_defaults(sweep.dimensions);
  return sweep;
}

std::vector<Point> points_of(const Sweep& sweep, const Registry& registry) {
  const std::string name = sweep.source.empty() ? "the sweep" : sweep.source;
  double combinations = 1;
  for (const Axes& axes : sweep.dimensions)
    combinations *= static_cast<double>(axes.front().values.size());
  if (const double count = combinations * static_cast<double>(sweep.variants.size());
      count > Sweep::max_points) {
    throw InputError(fmt::format("{} has {:.0f} points, beyond the limit of {}; give fewer values",
                                 name, count, Sweep::max_points));
  }
  std::vector<Point> points;
  std::set<std::string> seen;
  for (std::size_t index = 0; index < static_cast<std::size_t>(combinations); ++index) {
    const Settings chosen = combination(sweep.dimensions, index);
    for (const std::string& variant : sweep.variants) {
      Point point = point_for(registry.variant(sweep.kernel, variant),
                              registry.kernel(sweep.kernel).info(), chosen);
      if (std::ranges::none_of(sweep.exclusions,
                               [&](const Axes& axes) { return matches(point, axes); }) &&
          seen.insert(variant + ' ' + to_text(point.params)).second) {
        points.push_back(std::move(point));
      }
    }
  }
  if (points.empty()) throw InputError(name + " excludes every point; narrow the exclusions");
  return points;
}

Settings variant_settings(const VariantInfo& variant, const Axes& assignments,
                          const Topology& topology) {
  const Parameters known = joined(common_parameters(), variant.parameters);
  Settings settings;
  for (const Parameter& parameter : known) {
    settings.set(parameter.name, accept_here(parameter, parameter.default_value, topology));
  }
  for (Axis axis : assignments) {
    at(axis.place, [&] {
      accept_values(axis, known, topology);
      if (axis.values.size() > 1)
        throw InputError("give one value; only `run` and `sweep` take several");
    });
    settings.set(axis.name, axis.values[0]);
  }
  if (const auto reason = why_unavailable(variant, settings)) throw InputError(*reason);
  return settings;
}

std::string to_text(const Settings& settings) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : settings.values()) pairs.push_back(name + '=' + to_text(value));
  return join(pairs, " ");
}

}  // namespace fringe
