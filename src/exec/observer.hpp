// What timing needs to know of a run, beyond the stream: every line that each warp runs, and what orders the
// warps. All that it is told after `on_lines` belongs to the last of those lines.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "bankmodel/core/access.hpp"

namespace bankmodel::sass {

/// An mbarrier, by its block's rank and its shared address; or the cluster's barrier.
using BarrierKey = std::uint64_t;
inline constexpr BarrierKey cluster_barrier_key = ~BarrierKey{0};

constexpr BarrierKey mbarrier_key(std::uint32_t rank, std::uint32_t address) {
  return (BarrierKey{rank} << 32U) | address;
}

class Observer {
 public:
  Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  Observer(Observer&&) = delete;
  Observer& operator=(Observer&&) = delete;
  virtual ~Observer() = default;

  /// `warp` is counted through the cluster.
  virtual void on_lines(int warp, std::size_t first, std::size_t last) = 0;
  /// The last line is a branch on the unknown operands of a division or a root. For ordinary numbers, these
  /// lines run.
  virtual void on_usual_way(int warp, std::span<const std::size_t> lines) = 0;
  /// The last line has to wait, and will be tried again.
  virtual void on_parked() = 0;

  /// An access that no trace can state: a global atomic, or one of 32 bytes a lane.
  virtual void on_global(const GlobalAccess& access) = 0;
  /// Bytes of global memory that TMA reads or writes.
  virtual void on_span(std::uint64_t address, std::uint64_t bytes) = 0;

  virtual void on_signal(BarrierKey barrier) = 0;
  virtual void on_phase_end(BarrierKey barrier) = 0;
  /// A test has found the barrier's last phase ended.
  virtual void on_wait(BarrierKey barrier) = 0;

  /// `why` is a clause, such as "its address depends on argument 2".
  virtual void on_unknown(const std::string& why) = 0;
};

}  // namespace bankmodel::sass
