#include "harness/budget/instruction.hpp"

#ifdef FRINGE_ZYDIS_LIBRARY
#include <Zydis/Zydis.h>
#include <dlfcn.h>

#include <algorithm>
#include <initializer_list>
#include <span>
#include <string_view>

namespace fringe::budget {
namespace {

struct Zydis {
  Zydis() {
    void* const library = dlopen(FRINGE_ZYDIS_LIBRARY, RTLD_NOW);
    const auto find = [&]<class Function>(Function*& function, const char* name) {
      function = reinterpret_cast<Function*>(library != nullptr ? dlsym(library, name) : nullptr);
      return function != nullptr;
    };
    decltype(ZydisDecoderInit)* start = nullptr;
    is_ready = find(start, "ZydisDecoderInit") && find(decode, "ZydisDecoderDecodeFull") &&
               find(name_of, "ZydisMnemonicGetString") &&
               find(enclosing, "ZydisRegisterGetLargestEnclosing") &&
               ZYAN_SUCCESS(start(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64));
  }

  bool is_ready = false;
  ZydisDecoder decoder{};
  decltype(ZydisDecoderDecodeFull)* decode = nullptr;
  decltype(ZydisMnemonicGetString)* name_of = nullptr;
  decltype(ZydisRegisterGetLargestEnclosing)* enclosing = nullptr;
};

const Zydis& zydis() {
  static const Zydis loaded;
  return loaded;
}

Register register_of(ZydisRegister part) {
  if (part >= ZYDIS_REGISTER_K1 && part <= ZYDIS_REGISTER_K7)
    return first_mask + part - ZYDIS_REGISTER_K0;
  if (part == ZYDIS_REGISTER_RFLAGS) return flags_register;
  const ZydisRegister whole = zydis().enclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
  if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15)
    return first_general + whole - ZYDIS_REGISTER_RAX;
  if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM31)
    return first_vector + whole - ZYDIS_REGISTER_ZMM0;
  return 0;
}

std::uint8_t vector_bytes_of(ZydisRegister part) {
  if (part >= ZYDIS_REGISTER_XMM0 && part <= ZYDIS_REGISTER_XMM31) return 16;
  if (part >= ZYDIS_REGISTER_YMM0 && part <= ZYDIS_REGISTER_YMM31) return 32;
  return part >= ZYDIS_REGISTER_ZMM0 && part <= ZYDIS_REGISTER_ZMM31 ? 64 : 0;
}

bool starts(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes,
                             [&](std::string_view prefix) { return name.starts_with(prefix); });
}

Flow flow_of(const ZydisDecodedInstruction& found) {
  const bool is_direct = found.raw.imm[0].is_relative != 0;
  if (found.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR || found.mnemonic == ZYDIS_MNEMONIC_XBEGIN)
    return Flow::unsupported;
  switch (found.meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
      return found.address_width == 64 ? Flow::branch : Flow::unsupported;
    case ZYDIS_CATEGORY_UNCOND_BR:
      return is_direct ? Flow::jump : Flow::indirect_jump;
    case ZYDIS_CATEGORY_CALL:
      return is_direct ? Flow::call : Flow::indirect_call;
    case ZYDIS_CATEGORY_RET:
      return found.opcode == 0xc3 ? Flow::back : Flow::unsupported;
    default:
      return Flow::onward;
  }
}

void add_to(std::span<Register> list, Register added) {
  if (const auto room = std::ranges::find(list, 0); room != list.end()) *room = added;
}

void take_memory(const ZydisDecodedOperand& operand, Instruction& made) {
  const Register base = register_of(operand.mem.base), index = register_of(operand.mem.index);
  made.is_relative = made.is_relative || operand.mem.base == ZYDIS_REGISTER_RIP;
  if (operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN) {
    add_to(made.sources, base);
    add_to(made.sources, index);
    return;
  }
  made.base = base;
  made.index = index;
  made.scale = operand.mem.scale;
  made.displacement = static_cast<std::int32_t>(operand.mem.disp.value);
  made.access_bytes = static_cast<std::uint8_t>(std::clamp(operand.size / 8, 1, 64));
  const int count =
      operand.mem.type == ZYDIS_MEMOP_TYPE_VSIB ? std::max(2, made.vector_bytes / 8) : 1;
  if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0) made.loads += count;
  if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) made.stores += count;
}

void take_operands(std::span<const ZydisDecodedOperand> operands, Instruction& made) {
  const auto touch = [&](Register touched) {
    if (touched >= first_general && touched < first_vector)
      made.general_registers |= 1 << (touched - first_general);
  };
  for (const ZydisDecodedOperand& operand : operands) {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
      touch(register_of(operand.mem.base));
      touch(register_of(operand.mem.index));
      take_memory(operand, made);
    }
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) continue;
    const Register own = register_of(operand.reg.value);
    touch(own);
    made.vector_bytes = std::max(made.vector_bytes, vector_bytes_of(operand.reg.value));
    // The core follows the stack pointer of pushes and calls without waiting.
    if (own == 0 || (operand.reg.value == ZYDIS_REGISTER_RSP &&
                     operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN))
      continue;
    if ((operand.actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE)) != 0)
      add_to(made.sources, own);
    if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) add_to(made.results, own);
  }
}

// `name` is without its leading v.
void take_vector_work(std::string_view name, Instruction& made) {
  const bool is_scalar = name.ends_with("sd") || name.ends_with("ss");
  const bool is_real =
      !name.starts_with('p') && (is_scalar || name.ends_with("pd") || name.ends_with("ps"));
  const int real_bytes = name.ends_with('d') ? 8 : 4;
  const auto count = [&](Unit unit, int each) {
    made.unit = unit;
    made.arithmetic_bytes = is_scalar ? real_bytes : made.vector_bytes;
    made.flops = each * made.arithmetic_bytes / real_bytes;
  };
  const bool only_moves = starts(name, {"mov", "broadcast", "pbroadcast", "lddqu"});
  if (is_real && starts(name, {"fmadd", "fmsub", "fnmadd", "fnmsub"})) return count(Unit::fma, 2);
  if (is_real && name.starts_with("mul")) return count(Unit::fma, 1);
  if (is_real && starts(name, {"add", "sub", "hadd", "hsub"})) return count(Unit::add, 1);
  if (is_real && starts(name, {"div", "sqrt"})) return count(Unit::divide, 1);
  if (only_moves && made.loads + made.stores > 0) return;
  if (starts(name, {"mova", "movu", "movdq"})) return;
  if (only_moves || starts(name, {"perm", "shuf", "pshuf", "unpck", "punpck", "insert", "extract",
                                  "pinsr", "pextr", "align", "palign", "pack", "pmov", "expand",
                                  "compress", "pexpand", "pcompress"})) {
    made.unit = Unit::shuffle;
  } else if (starts(name, {"pmul", "pmadd", "pdp"})) {
    made.unit = Unit::fma;
    made.integer_products =
        made.vector_bytes / (starts(name, {"pdpb", "pmaddub"})               ? 1
                             : starts(name, {"pmulld"})                      ? 4
                             : starts(name, {"pmuldq", "pmuludq", "pmullq"}) ? 8
                                                                             : 2);
  } else {
    made.unit = starts(name, {"cvt", "round", "rndscale", "min", "max", "cmp", "comi", "ucomi"})
                    ? Unit::add
                    : Unit::vector;
  }
}

// AMX's registers are taken to be whole, with 16 rows of 64 bytes.
void take_matrix_work(std::string_view name, Instruction& made) {
  constexpr int rows = 16;
  made.vector_bytes = made.access_bytes = 64;
  made.loads = name.starts_with("tileload") ? rows : 0;
  made.stores = name.starts_with("tilestore") ? rows : 0;
  if (!name.starts_with("tdp")) return;
  made.unit = Unit::matrix;
  if (name.ends_with('d')) made.integer_products = rows * rows * made.vector_bytes;
}

void take_work(const ZydisDecodedInstruction& found, Instruction& made) {
  std::string_view name = zydis().name_of(found.mnemonic);
  made.is_atomic =
      (found.attributes & ZYDIS_ATTRIB_HAS_LOCK) != 0 || (name == "xchg" && made.stores > 0);
  made.is_pause = name == "pause";
  made.is_string = found.meta.category == ZYDIS_CATEGORY_STRINGOP;
  if (starts(name, {"nop", "endbr"})) {
    made.loads = 0;
  } else if (starts(name, {"tdp", "tileload", "tilestore"})) {
    take_matrix_work(name, made);
  } else if (made.vector_bytes > 0) {
    take_vector_work(name.substr(name.starts_with('v') ? 1 : 0), made);
  } else if (starts(name, {"imul", "mul", "popcnt", "lzcnt", "tzcnt"})) {
    made.unit = Unit::multiply;
    made.integer_products = name.ends_with("mul") ? 1 : 0;
  } else if (starts(name, {"div", "idiv"})) {
    made.unit = Unit::divide;
  } else if (!starts(name, {"mov", "push", "pop", "prefetch"})) {
    made.unit = Unit::integer;
  }
  // The usual way to write zero waits for nothing.
  if (name.find("xor") != std::string_view::npos && made.loads == 0 &&
      made.sources[0] == made.sources[1]) {
    made.sources = {};
    made.unit = Unit::none;
  }
}

}  // namespace

std::optional<std::string> why_no_decoder() {
  if (zydis().is_ready) return std::nullopt;
  return "it needs Zydis 4, which cannot be loaded from " FRINGE_ZYDIS_LIBRARY
         "; install libzydis-dev";
}

Instruction decode(std::uint64_t address) {
  ZydisDecodedInstruction found{};
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
  // It reads only the instruction's own bytes. NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto* const bytes = reinterpret_cast<const void*>(address);
  if (!ZYAN_SUCCESS(zydis().decode(&zydis().decoder, bytes, ZYDIS_MAX_INSTRUCTION_LENGTH, &found,
                                   operands.data())))
    return {.address = address, .length = 1, .flow = Flow::unsupported};
  Instruction made{.address = address,
                   .target = address + found.length + found.raw.imm[0].value.s,
                   .length = found.length,
                   .flow = flow_of(found),
                   .opcode = found.opcode,
                   .modrm_at = found.raw.modrm.offset};
  take_operands(std::span(operands).first(found.operand_count), made);
  take_work(found, made);
  return made;
}

}  // namespace fringe::budget
#else
namespace fringe::budget {

std::optional<std::string> why_no_decoder() {
  return "it needs x86-64, and a build with Zydis 4; install libzydis-dev and build again";
}

Instruction decode(std::uint64_t address) {
  return {.address = address, .length = 1, .flow = Flow::unsupported};
}

}  // namespace fringe::budget
#endif
