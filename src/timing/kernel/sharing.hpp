// What the blocks that are not replayed do to L2: which lines they have already fetched, and how much of the
// launch's data stays there.
#pragma once

#include <cstdint>
#include <vector>

#include "bankmodel/arch.hpp"
#include "timing/kernel/recording.hpp"
#include "timing/kernel/schedule.hpp"

namespace bankmodel::timed {

/// How a line of global memory behaves when the replayed SM first touches it.
struct LineFate {
  bool is_in_dram = false;
  std::uint16_t latency = 0;      ///< Beyond L1, the first time.
  std::uint16_t hit_latency = 0;  ///< Once it lies in the SM's own half of L2.
  bool has_gaps = false;          ///< The grid's stores leave parts of its sectors as they are.
  bool is_split = false;          ///< A neighbouring block reads the rest of it, and so shares the row.
  std::uint32_t row = 0;          ///< Of DRAM.
  int buffer_lines = 1;           ///< Over how many lines the grid spreads what goes to this one.
  double written_back = 0;        ///< The share of its first stores that reach DRAM during the launch.
  double unmerged = 1;  ///< The share of its reads that are not merged with those of a neighbouring SM.
  double luck = 1;      ///< How long it waits in a channel's queue, as a multiple of the mean.
};

struct Sharing {
  std::vector<LineFate> lines;  ///< As `Recording::addresses`.
  /// Blocks share data, and L2 cannot hold all of it. How often it is fetched then depends on their order.
  bool is_doubtful = false;
  bool is_warm = false;
};

/// DRAM is read and written in pairs of sectors.
inline unsigned whole_pairs(unsigned sectors) {
  return sectors | (sectors >> 1U & 5U) | (sectors << 1U & 10U);
}

inline double dram_bytes_per_cycle(const Chip& chip) {
  return 10.0 * chip.dram_gbps * chip.dram_percent / chip.clock_mhz;
}

/// The recording must start with the grid's first two clusters, and have its last. Between the lowest and the
/// highest address of an instruction, memory is taken to be used densely. What the grid asks for beyond that
/// is asked for again.
Sharing estimate_sharing(const Recording& recording, const std::vector<Scheduled>& lines,
                         std::uint64_t clusters, int cluster_blocks, const Chip& chip, bool is_warm);

}  // namespace bankmodel::timed
