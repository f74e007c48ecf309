#include "harness/budget/code_cache.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>

#include "fringe/error.hpp"

// NOLINTBEGIN(performance-no-int-to-ptr)
namespace fringe::budget {
namespace {

constexpr std::size_t max_exits = 2 * CodeCache::max_blocks + 1;
constexpr std::size_t max_instructions = 1 << 21;
constexpr std::size_t longest_block = 2048;
constexpr std::size_t most_bytes_each = 64;  // Of one instruction's copy.
constexpr std::size_t lookup_entries = 1 << 16;

// The area holds where each exit leads, where indirect jumps lead by their low 16 bits, a trap for
// each exit, and the copies. Linking therefore changes no code.
constexpr std::size_t lookup_at = (max_exits + 511) / 512 * 4096;
constexpr std::size_t traps_at = lookup_at + 8 * lookup_entries;
constexpr std::size_t copies_at = traps_at + lookup_at / 8;
constexpr std::size_t area_bytes = std::size_t{64} << 20;

constexpr int rax = 0, rcx = 1;
constexpr std::uint8_t store = 0x89, load = 0x8b, trap_code = 0xcc;

std::uint64_t address_of(const void* pointer) { return reinterpret_cast<std::uint64_t>(pointer); }

void publish(std::uint8_t* place, std::uint64_t value) {
  std::atomic_ref(*reinterpret_cast<std::uint64_t*>(place)).store(value, std::memory_order_release);
}

}  // namespace

CodeCache::CodeCache(std::vector<AddressRange> unlogged, std::uint64_t way_out)
    : unlogged_(std::move(unlogged)),
      way_out_(way_out),
      area_(static_cast<std::uint8_t*>(mmap(nullptr, area_bytes, PROT_READ | PROT_WRITE | PROT_EXEC,
                                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))),
      next_(area_),
      entries_(2 * max_blocks),
      exit_targets_(max_exits),
      instructions_(max_instructions),
      blocks_(max_blocks) {
  if (area_ == MAP_FAILED)
    throw InputError("the system allows no memory that is both written and run");
  next_ += copies_at;
  std::fill(area_ + traps_at, next_, trap_code);
  for (std::size_t n = 0; n < lookup_entries; ++n)
    publish(area_ + lookup_at + 8 * n, address_of(area_ + traps_at));
}

CodeCache::~CodeCache() { munmap(area_, area_bytes); }

void CodeCache::emit(std::initializer_list<int> bytes) {
  for (const int byte : bytes) *next_++ = static_cast<std::uint8_t>(byte);
}

template <class T>
void CodeCache::emit_value(T value) {
  std::memcpy(next_, &value, sizeof value);
  next_ += sizeof value;
}

// A move between one of the first eight registers and gs:[slot].
void CodeCache::emit_slot(std::uint8_t opcode, int general, std::size_t slot) {
  emit({0x65, 0x48, opcode, general << 3 | 4, 0x25});
  emit_value(static_cast<std::uint32_t>(slot));
}

// An operand relative to the next instruction gets a register that holds that one's address.
void CodeCache::emit_copy(const Instruction& instruction) {
  constexpr unsigned plain_bases = 0b1100'1110;  // RCX, RDX, RBX, RSI and RDI.
  const int base = std::countr_zero(plain_bases & ~unsigned{instruction.general_registers});
  if (instruction.is_relative) {
    emit_slot(store, base, offsetof(ThreadSlots, spare));
    emit({0x48, 0xb8 + base});
    emit_value(instruction.address + instruction.length);
  }
  std::uint8_t* const copy = next_;
  next_ = std::copy_n(reinterpret_cast<const std::uint8_t*>(instruction.address),
                      instruction.length, next_);
  if (!instruction.is_relative) return;
  copy[instruction.modrm_at] = (copy[instruction.modrm_at] & 0x38) | 0x80 | base;
  emit_slot(load, base, offsetof(ThreadSlots, spare));
}

void CodeCache::emit_exit(std::uint64_t target) {
  std::uint8_t* const link = area_ + 8 * exit_count_;
  publish(link, address_of(area_ + traps_at + exit_count_));
  exit_targets_[exit_count_++] = target;
  emit({0xff, 0x25});  // jmp [link]
  emit_value(static_cast<std::int32_t>(link - (next_ + 4)));
}

void CodeCache::emit_push(std::uint64_t value) {
  emit({0x68});
  emit_value(static_cast<std::uint32_t>(value));
  emit({0xc7, 0x44, 0x24, 0x04});  // mov dword [rsp + 4]
  emit_value(static_cast<std::uint32_t>(value >> 32));
}

// The jump's own operand, as that of a load into RAX.
void CodeCache::emit_target_to_rax(const Instruction& jump) {
  const auto* const bytes = reinterpret_cast<const std::uint8_t*>(jump.address);
  if (jump.is_relative) {
    emit({0x48, 0xa1});
    return emit_value(jump.address + jump.length + jump.displacement);
  }
  const auto prefixes = std::span(bytes, jump.modrm_at - 1);
  if (std::ranges::count(prefixes, 0x64) > 0) emit({0x64});  // FS
  const int extensions = !prefixes.empty() && prefixes.back() >> 4 == 4 ? prefixes.back() & 3 : 0;
  emit({0x48 | extensions, load, bytes[jump.modrm_at] & 0xc7});
  next_ = std::copy(bytes + jump.modrm_at + 1, bytes + jump.length, next_);
}

void CodeCache::emit_lookup() {
  emit_slot(store, rcx, offsetof(ThreadSlots, saved_rcx));
  emit_slot(store, 2, offsetof(ThreadSlots, spare));
  emit({0x0f, 0xb7, 0xd0, 0x48, 0xb9});  // movzx edx, ax; mov rcx, table
  emit_value(address_of(area_ + lookup_at));
  emit({0x48, load, 0x0c, 0xd1});  // mov rcx, [rcx + 8 rdx]
  emit_slot(load, 2, offsetof(ThreadSlots, spare));
  emit({0xff, 0xe1});  // jmp rcx
}

void CodeCache::emit_end(const Instruction& last) {
  const std::uint64_t after = last.address + last.length;
  if (last.flow == Flow::onward) {
    emit_copy(last);
    return emit_exit(after);
  }
  if (last.flow == Flow::branch) {
    // Its short form, over the exit for the case that it is not taken.
    emit({last.opcode >> 4 == 8 ? last.opcode - 0x10 : last.opcode, 6});
    emit_exit(after);
    return emit_exit(last.target);
  }
  if (last.flow == Flow::call) emit_push(after);
  if (last.flow == Flow::call || last.flow == Flow::jump) return emit_exit(last.target);
  emit_slot(store, rax, offsetof(ThreadSlots, saved_rax));
  if (last.flow == Flow::back) {
    emit({0x58});  // pop rax
  } else {
    emit_target_to_rax(last);
  }
  if (last.flow == Flow::indirect_call) emit_push(after);
  emit_lookup();
}

bool CodeCache::emit_block(std::uint64_t original) {
  if (original == way_out_) {
    emit({0xff, 0x25, 0, 0, 0, 0});
    emit_value(original);
    blocks_[block_count_++] = {};
    return true;
  }
  Instruction* const first = &instructions_[instruction_count_];
  std::size_t count = 0;
  for (std::uint64_t address = original;
       count < longest_block && (count == 0 || first[count - 1].flow == Flow::onward);
       address += first[count++].length)
    first[count] = decode(address);
  if (first[count - 1].flow == Flow::unsupported) return false;
  if (std::ranges::none_of(unlogged_,
                           [&](const AddressRange& range) { return range.holds(original); })) {
    emit_slot(store, rax, offsetof(ThreadSlots, saved_rax));
    emit_slot(load, rax, offsetof(ThreadSlots, log));
    emit({0xc7, 0x00});  // mov dword [rax]
    emit_value(static_cast<std::uint32_t>(block_count_));
    emit({0x48, 0x8d, 0x40, 0x04});  // lea rax, [rax + 4]
    emit_slot(store, rax, offsetof(ThreadSlots, log));
    emit_slot(load, rax, offsetof(ThreadSlots, saved_rax));
  }
  for (std::size_t n = 0; n + 1 < count; ++n) emit_copy(first[n]);
  emit_end(first[count - 1]);
  blocks_[block_count_++] = {first, count};
  instruction_count_ += count;
  return true;
}

const CodeCache::Entry* CodeCache::entry_for(std::uint64_t original) {
  std::size_t index = (original * 0x9e37'79b9'7f4a'7c15U >> 32) % entries_.size();
  for (; entries_[index].original != 0; index = (index + 1) % entries_.size()) {
    if (entries_[index].original == original) return &entries_[index];
  }
  if (block_count_ == max_blocks || instruction_count_ + longest_block > max_instructions ||
      next_ + (longest_block + 8) * most_bytes_each > area_ + area_bytes)
    return nullptr;
  const std::uint64_t checking_copy = address_of(next_);
  emit({0x48, 0xb9});  // mov rcx, -original
  emit_value(0 - original);
  emit({0x48, 0x8d, 0x0c, 0x01, 0xe3, 0x05, 0xe9});  // lea rcx, [rcx + rax]; jrcxz over; jmp trap
  emit_value(static_cast<std::int32_t>(area_ + traps_at - (next_ + 4)));
  emit_slot(load, rax, offsetof(ThreadSlots, saved_rax));
  emit_slot(load, rcx, offsetof(ThreadSlots, saved_rcx));
  const std::uint64_t copy = address_of(next_);
  if (!emit_block(original)) return nullptr;
  return &(entries_[index] = {original, copy, checking_copy});
}

std::uint64_t CodeCache::copy_of(std::uint64_t original) {
  const Entry* const entry = entry_for(original);
  return entry != nullptr ? entry->copy : 0;
}

std::uint64_t CodeCache::resolve(std::uint64_t trap, std::uint64_t target) {
  const std::uint64_t exit = trap - address_of(area_ + traps_at);
  const Entry* const entry =
      exit < exit_count_ ? entry_for(exit == 0 ? target : exit_targets_[exit]) : nullptr;
  if (entry == nullptr) return 0;
  const std::uint64_t next = exit == 0 ? entry->checking_copy : entry->copy;
  publish(exit == 0 ? area_ + lookup_at + 8 * (target % lookup_entries) : area_ + 8 * exit, next);
  return next;
}

}  // namespace fringe::budget
// NOLINTEND(performance-no-int-to-ptr)
