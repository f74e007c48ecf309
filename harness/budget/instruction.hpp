// An instruction of x86-64, as far as copying it and timing it need. Zydis decodes it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace fringe::budget {

enum class Flow : std::uint8_t {
  onward,
  jump,
  branch,
  call,
  indirect_jump,
  indirect_call,
  back,
  unsupported
};

// What executes it, beside its loads and stores.
enum class Unit : std::uint8_t {
  none,
  integer,
  multiply,
  vector,
  add,
  fma,
  shuffle,
  divide,
  matrix
};

// 0 is none. Then come the 16 general registers, the vectors, the masks and the flags.
using Register = std::uint8_t;
constexpr Register first_general = 1, first_vector = 17, first_mask = 49, flags_register = 57;
constexpr std::size_t register_count = 58;

struct Instruction {
  std::uint64_t address = 0;
  std::uint64_t target = 0;  // Of a direct jump, branch or call.
  std::uint8_t length = 0;
  Flow flow = Flow::onward;
  std::uint8_t opcode = 0;
  std::uint8_t modrm_at = 0;
  std::uint16_t general_registers = 0;  // A bit for each that it touches.
  bool is_relative = false;             // Its memory operand is, to the next instruction.

  bool is_atomic = false;
  bool is_pause = false;
  bool is_string = false;

  Unit unit = Unit::none;
  std::uint8_t vector_bytes = 0;  // Of its widest vector register.
  std::uint8_t loads = 0;
  std::uint8_t stores = 0;
  std::uint8_t access_bytes = 0;
  std::uint8_t flops = 0;
  std::uint8_t arithmetic_bytes = 0;  // That its flops are done on.
  std::uint16_t integer_products = 0;
  std::array<Register, 5> sources{};
  std::array<Register, 2> results{};
  // Its address is base + scale · index + displacement.
  Register base = 0;
  Register index = 0;
  std::uint8_t scale = 0;
  std::int32_t displacement = 0;
};

// The cause, and how to enable it. Call it before decode(), and go on only if there is none.
std::optional<std::string> why_no_decoder();
// It allocates nothing, so a signal handler may call it.
Instruction decode(std::uint64_t address);

}  // namespace fringe::budget
