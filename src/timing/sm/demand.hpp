// What an access costs each unit that it passes.
#pragma once

#include <compare>

#include "bankmodel/core/cost.hpp"
#include "bankmodel/trace.hpp"

namespace bankmodel {

/// What one access asks of the pipe.
struct Demand {
  int wavefronts = 0;
  int operands = 1;         ///< Registers read: the address, then any data.
  int store_beats = 0;      ///< Cycles on the bus that carries data to the banks.
  int bus_gap = 0;          ///< Cycles after those, in which no other store can use the bus.
  int return_beats = 0;     ///< Cycles on the bus that carries results back: one a phase, even an empty one.
  bool is_awaited = false;  ///< `wait` waits for it.
  bool is_matrix_load = false;
  int tensor_cycles = 0;  ///< For which its SMSP's tensor core is busy.
  /// Its data leaves the SM. Such accesses go one at a time, beside the warps' others, and `wavefronts` is
  /// only the measure of how long they hold a slot of the banks.
  bool is_outbound = false;

  friend auto operator<=>(const Demand&, const Demand&) = default;
};

/// Whether the instruction passes through the bank pipe.
bool uses_pipe(const Instruction& instruction);

/// Of a `wgmma`, the share of the warpgroup's warp `member`.
Demand demand_of(const Instruction& instruction, const BankRules& rules, int member = 0);

/// Of a shared-memory access that has been counted.
Demand demand_of(const Access& access, const Cost& cost, const BankRules& rules);

/// What the link also carries if the other block makes the same access to this one, as `wavefronts`.
int answering_turns(const Access& remote);

/// A note on what its cycles leave out, or null.
const char* timing_caveat(const Instruction& instruction);

}  // namespace bankmodel
