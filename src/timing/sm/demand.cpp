#include "timing/sm/demand.hpp"

#include <algorithm>

#include "model/trace/queries.hpp"
#include "model/trace/tiles.hpp"

namespace bankmodel {
namespace {

// All measured on an H100. A `wgmma` multiplies two columns a cycle, but a narrow one no faster than that
// of 26. In the time that a slot of the banks takes for one wavefront, the SM sends 64 bytes. A sector of a
// remote access takes as long as 48 bytes would, and a load's request for one as 16.
constexpr int columns_per_cycle = 2;
constexpr int least_tensor_cycles = 13;
constexpr int outbound_bytes = 64;
constexpr int remote_sector_bytes = 48;
constexpr int remote_request_bytes = 16;

int outbound_turns(int bytes) { return (bytes + outbound_bytes - 1) / outbound_bytes; }

Demand wgmma_demand(const Instruction& wgmma, const BankRules& rules, int member) {
  const int wavefronts = count(wgmma, rules).wavefronts;
  const int columns = wgmma_shape(wgmma.tiles.back().bytes).value_or(WgmmaShape{}).n;
  return {.wavefronts = (wavefronts + warpgroup_warps - 1 - member) / warpgroup_warps,
          .operands = 0,
          .is_awaited = true,
          .tensor_cycles = std::max(least_tensor_cycles, columns / columns_per_cycle)};
}

Demand outbound_demand(const Instruction& instruction) {
  if (instruction.action == Action::remote) {
    return {.wavefronts = outbound_turns(remote_footprint(instruction.access).sectors * remote_sector_bytes),
            .is_awaited = instruction.access.op == Op::load,
            .is_outbound = true};
  }
  Demand demand{.operands = 0, .is_awaited = true, .is_outbound = true};
  for (const Tile& tile : instruction.tiles)
    demand.wavefronts += outbound_turns(static_cast<int>(tile.bytes));
  return demand;
}

}  // namespace

int answering_turns(const Access& remote) {
  if (remote.op == Op::store) return 0;
  const int each = remote.op == Op::atomic ? remote_sector_bytes : remote_request_bytes;
  return outbound_turns(remote_footprint(remote).sectors * each);
}

bool uses_pipe(const Instruction& instruction) {
  const bool is_outbound = instruction.action == Action::tma_store || instruction.action == Action::remote;
  return is_counted(instruction) || (is_outbound && !is_unknown_traffic(instruction));
}

Demand demand_of(const Instruction& instruction, const BankRules& rules, int member) {
  if (instruction.action == Action::wgmma) return wgmma_demand(instruction, rules, member);
  if (instruction.action != Action::shared) return outbound_demand(instruction);
  return demand_of(instruction.access, count(instruction, rules), rules);
}

Demand demand_of(const Access& access, const Cost& cost, const BankRules& rules) {
  Demand demand{.wavefronts = cost.wavefronts};
  if (detail::is_read(access.op)) {
    demand.return_beats = std::max(1, detail::addressing_lanes(access) / detail::phase_lanes(access, rules));
    demand.is_awaited = true;
    demand.is_matrix_load = access.op == Op::ldmatrix;
  } else if (access.op == Op::cp_async) {
    demand.wavefronts = bypasses_counters(access) ? cost.source_wavefronts : cost.wavefronts;
    demand.operands += 2;  // the 64-bit global address
    demand.store_beats = std::max(1, access.width / 4);
    demand.is_awaited = true;
  } else if (access.op != Op::atomic ||
             detail::serves_lanes_singly(access, rules)) {  // a merged increment has no data
    demand.store_beats = detail::passes(access) *
                         (access.op == Op::stmatrix ? access.matrices : std::max(1, access.width / 4));
    demand.operands += demand.store_beats;
    // Measured: the widest `cas` holds the bus as long as three stores of its size.
    if (detail::passes(access) > 1 && access.width == 16) demand.bus_gap = 4;
  }
  return demand;
}

const char* timing_caveat(const Instruction& instruction) {
  if (is_global(instruction)) return "Global loads and stores are not timed, and are left out.";
  if (is_copy(instruction))
    return "A cp.async is timed only for its use of the banks; the trip to global memory is not modelled.";
  if (instruction.action == Action::shared && instruction.access.op == Op::atomic && instruction.dependent)
    return "An atomic is timed like a store, so nothing waits for its result.";
  if (is_unknown_traffic(instruction)) return "Traffic whose size or addresses are unknown is not timed.";
  switch (instruction.action) {
    case Action::wgmma:
      return "A wgmma takes the banks for its wavefronts, and the tensor cores as a dense one of its size "
             "would. Its "
             "latency is left out.";
    case Action::tma_load:
      return "TMA's writes are left out. They take nothing from loads, but about a cycle for each 128 bytes "
             "from stores.";
    case Action::tma_store:
      return "A TMA store is timed as a dense, aligned one: 32 bytes a cycle, with half of the banks' time. "
             "On the "
             "GPU only loads lose that time, and here stores do too.";
    case Action::mbarrier:
      return "An mbarrier operation takes no time and holds no warp back, so producers and consumers all "
             "start at once.";
    case Action::remote:
      return "A remote access is timed only for sending its sectors, which is the least that it takes. Its "
             "latency is "
             "left out, and so are the accesses that other blocks make to this one.";
    case Action::tcgen05: return "The reads of tcgen05 are not timed, and are left out.";
    default: return nullptr;
  }
}

}  // namespace bankmodel
