// What the kernels of the tree share: their description, the file of their answer, and a trial that
// holds a variant by its own interface.
#pragma once

#include <memory>
#include <span>
#include <typeinfo>
#include <vector>

#include "fringe/grid.hpp"
#include "fringe/kernel.hpp"
#include "support/files.hpp"

namespace fringe {

// Throws InputError.
[[noreturn]] void refuse_interface(const std::type_info& interface);

// Throws InputError if a plug-in has registered something else under the kernel's name.
template <class Interface>
std::unique_ptr<Interface> variant_as(std::unique_ptr<Variant> variant) {
  if (dynamic_cast<Interface*>(variant.get()) == nullptr) refuse_interface(typeid(Interface));
  return std::unique_ptr<Interface>(static_cast<Interface*>(variant.release()));
}

inline Precision precision_of(const Settings& settings) {
  return settings.text("precision") == "f32" ? Precision::f32 : Precision::f64;
}

template <class Interface>
class TypedTrial : public Trial {
 protected:
  TypedTrial(std::unique_ptr<Variant> variant, Settings settings)
      : variant_(variant_as<Interface>(std::move(variant))), settings_(std::move(settings)) {}

  std::unique_ptr<Interface> variant_;
  Settings settings_;
};

inline bool is_plain_fault(const Check& check) { return !(check.error < 0.1); }

// Replaces `worst` if `other` is worse, and puts `when` before its place. A NaN outranks every
// number. The first plain fault keeps its place, because later ones may only follow from it.
void keep_worse(Check& worst, const Check& other, const std::string& when);

inline Check checked_pass(Trial& trial) {
  trial.reset();
  trial.run();
  return trial.check();
}

// Gives `array` other memory and returns the old, so that a variant that kept its address is wrong.
template <class T>
[[nodiscard]] Buffer<T> relocate(Buffer<T>& array) {
  return std::exchange(array, Buffer<T>(array.size()));
}

// A TrialIn<float> or TrialIn<double>, as the settings ask.
template <template <class Real> class TrialIn, class Inputs>
std::unique_ptr<Trial> trial_in_precision(Inputs&& inputs, std::unique_ptr<Variant> variant,
                                          const Settings& settings) {
  if (precision_of(settings) == Precision::f32)
    return std::make_unique<TrialIn<float>>(std::forward<Inputs>(inputs), std::move(variant),
                                            settings);
  return std::make_unique<TrialIn<double>>(std::forward<Inputs>(inputs), std::move(variant),
                                           settings);
}

// It refuses `--data` unless data_files() is overridden. `other_remedy` joins that message.
class KernelBase : public Kernel {
 public:
  explicit KernelBase(KernelInfo info, std::string other_remedy = {})
      : info_(std::move(info)), other_remedy_(std::move(other_remedy)) {}

  const KernelInfo& info() const final { return info_; }
  std::vector<fs::path> data_files(const Settings& settings, const fs::path& data) const override;

 protected:
  KernelInfo info_;

 private:
  std::string other_remedy_;
};

// Arrays laid end to end in a kernel's folder of inputs. The file lives only as long as one sweep,
// but its checksum identifies the inputs, so its bytes must stay the same from release to release.
void store_arrays(const fs::path& folder, const std::vector<std::span<const std::byte>>& arrays);

class StoredArrays {
 public:
  explicit StoredArrays(const fs::path& folder);

  // Fills `array` with the next one.
  template <class T, std::size_t size>
  void read(std::span<T, size> array) {
    file_.read_at(offset_, std::as_writable_bytes(array));
    offset_ += array.size_bytes();
  }

 private:
  File file_;
  std::uint64_t offset_ = 0;
};

}  // namespace fringe
