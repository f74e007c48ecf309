// The registers of a thread that a signal has interrupted. Only x86-64 has a budget.
#pragma once

#include <ucontext.h>

#include <array>
#include <cstdint>

namespace fringe::budget {

struct Context {
  std::uint64_t next_instruction = 0;
  std::array<std::uint64_t, 16> general{};  // In the order of their encoding.
  bool repeats =
      false;  // The resume flag: it returns from a page fault, or into a string instruction.

  // A system call leaves its return address in RCX. One that is to be restarted has stepped back.
  bool is_in_call() const {
    return general[1] == next_instruction || general[1] == next_instruction + 2;
  }
};

#ifdef __x86_64__
inline Context context_in(const void* given) {
  const auto& saved = static_cast<const ucontext_t*>(given)->uc_mcontext.gregs;
  Context context{static_cast<std::uint64_t>(saved[REG_RIP])};
  for (std::size_t n = 0;
       const int name : {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                         REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15})
    context.general[n++] = saved[name];
  context.repeats = (saved[REG_EFL] >> 16 & 1) != 0;
  return context;
}

inline void go_on_with(void* given, std::uint64_t next_instruction, std::uint64_t rax) {
  auto& saved = static_cast<ucontext_t*>(given)->uc_mcontext.gregs;
  saved[REG_RIP] = static_cast<greg_t>(next_instruction);
  saved[REG_RAX] = static_cast<greg_t>(rax);
}
#else
inline Context context_in(const void* /*given*/) { return {}; }
inline void go_on_with(void* /*given*/, std::uint64_t /*next_instruction*/, std::uint64_t /*rax*/) {
}
#endif

}  // namespace fringe::budget
