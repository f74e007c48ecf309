// Copies of a program's basic blocks, each of which first logs its number. The copies keep the
// stack, the flags and every register as the original would. A thread that runs them has the base
// of GS at its ThreadSlots. Nothing here allocates after the start, so signal handlers may call it.
#pragma once

#include <span>
#include <vector>

#include "fringe/buffer.hpp"
#include "harness/budget/instruction.hpp"

namespace fringe::budget {

struct ThreadSlots {
  std::uint64_t saved_rax;
  std::uint32_t* log;  // Where the next block's number goes.
  std::uint64_t saved_rcx;
  std::uint64_t spare;
};

struct AddressRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  bool holds(std::uint64_t address) const { return address >= begin && address < end; }
};

// Instructions up to the first that may go elsewhere. Blocks that start apart may overlap.
using Block = std::span<const Instruction>;

class CodeCache {
 public:
  static constexpr std::size_t max_blocks = 1 << 17;

  // Blocks in `unlogged` log nothing. A thread that reaches `way_out` goes on in the original.
  CodeCache(std::vector<AddressRange> unlogged, std::uint64_t way_out);
  CodeCache(const CodeCache&) = delete;
  CodeCache& operator=(const CodeCache&) = delete;
  ~CodeCache();

  // The copy that starts at `original`, or 0 if it cannot be made. One thread at a time.
  std::uint64_t copy_of(std::uint64_t original);
  // A copy that does not know its successor traps. Given the trap's address and RAX, this links the
  // two and gives where to go on, or 0. One thread at a time.
  std::uint64_t resolve(std::uint64_t trap, std::uint64_t target);

  std::span<const Block> blocks() const { return blocks_.span().first(block_count_); }

 private:
  struct Entry {
    std::uint64_t original;
    std::uint64_t copy;
    std::uint64_t checking_copy;  // For indirect jumps, which arrive with the original in RAX.
  };

  const Entry* entry_for(std::uint64_t original);
  bool emit_block(std::uint64_t original);
  void emit_copy(const Instruction& instruction);
  void emit_end(const Instruction& last);
  void emit_exit(std::uint64_t target);
  void emit_push(std::uint64_t value);
  void emit_target_to_rax(const Instruction& jump);
  void emit_lookup();
  void emit_slot(std::uint8_t opcode, int general, std::size_t slot);
  void emit(std::initializer_list<int> bytes);
  template <class T>
  void emit_value(T value);

  std::vector<AddressRange> unlogged_;
  std::uint64_t way_out_;
  std::uint8_t* area_;
  std::uint8_t* next_;
  Buffer<Entry> entries_;
  Buffer<std::uint64_t> exit_targets_;
  std::size_t exit_count_ = 1;  // The first trap is for indirect jumps.
  Buffer<Instruction> instructions_;
  std::size_t instruction_count_ = 0;
  Buffer<Block> blocks_;
  std::size_t block_count_ = 0;
};

}  // namespace fringe::budget
