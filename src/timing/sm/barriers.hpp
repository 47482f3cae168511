// The SM's barrier unit. It counts one arrival at a time.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "bankmodel/arch.hpp"
#include "model/trace/check.hpp"
#include "timing/sm/request.hpp"

namespace bankmodel {

/// What a barrier instruction asks for.
struct Arrival {
  int id = 0;
  int count = 0;  ///< The warps that open it; 0 for all of the block's that still run.
  bool waits = true;
};

class Barriers {
 public:
  /// The warps that a barrier lets go, if one opened, and when.
  struct Release {
    WarpSet warps = 0;
    Cycle at = 0;

    /// They go one a cycle.
    [[nodiscard]] Cycle of(int warp) const { return at + std::popcount(warps & (only(warp) - 1)); }
  };

  Barriers(const Timing& timing, WarpSet warps, int block_warps)
      : interval_(timing.barrier_interval),
        latency_(timing.barrier_latency),
        block_warps_(block_warps),
        running_(warps),
        blocks_((std::bit_width(warps) / block_warps) + 1) {}

  /// Returns when the unit has counted a warp that reaches a barrier now.
  Cycle count_arrival(Cycle now) {
    const Cycle counted = std::max(now, free_);
    free_ = counted + interval_;
    return counted;
  }

  /// The warp was counted at `counted`, and its earlier accesses have all been dispatched by `now`.
  Release arrive(int warp, const Arrival& arrival, Cycle counted, Cycle now) {
    Barrier& barrier = blocks_[warp / block_warps_][arrival.id];
    ++barrier.arrived;
    if (arrival.waits) barrier.waiting |= only(warp);
    barrier.count = arrival.count;
    barrier.earliest = std::max({barrier.earliest, counted + latency_, now + 1});
    return try_open(barrier, warp, now);
  }

  /// A new block takes the place of one that has ended.
  void admit(WarpSet warps) {
    running_ |= warps;
    blocks_[std::countr_zero(warps) / block_warps_] = {};
  }

  /// A warp that has finished no longer counts towards a barrier of the whole block.
  Release leave(int warp, Cycle now) {
    running_ &= ~only(warp);
    for (Barrier& barrier : blocks_[warp / block_warps_]) {
      if (const Release release = try_open(barrier, warp, now + latency_); release.warps != 0) return release;
    }
    return {};
  }

  [[nodiscard]] WarpSet running() const { return running_; }

  /// Those of the block that `warp` belongs to.
  [[nodiscard]] WarpSet running_with(int warp) const {
    return running_ & ((~WarpSet{0} >> (64 - block_warps_)) << (warp - (warp % block_warps_)));
  }

 private:
  struct Barrier {
    WarpSet waiting = 0;
    int arrived = 0;
    int count = 0;
    Cycle earliest = 0;
  };

  Release try_open(Barrier& barrier, int warp, Cycle earliest) const {
    if (barrier.arrived < (barrier.count > 0 ? barrier.count : std::popcount(running_with(warp)))) return {};
    barrier.arrived = 0;
    return {std::exchange(barrier.waiting, 0), std::max(earliest, barrier.earliest)};
  }

  int interval_;
  int latency_;
  int block_warps_;
  WarpSet running_;
  Cycle free_ = 0;
  std::vector<std::array<Barrier, barrier_ids>> blocks_;
};

}  // namespace bankmodel
