// A kernel's lines as a scheduler sees them: the compiler's control codes, the pipe, and the registers read.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "bankmodel/arch.hpp"
#include "exec/program.hpp"

namespace bankmodel::timed {

/// The pipes of an SMSP. An FP32 instruction takes `fp32` or `multiplier`, whichever is free. All SMSPs share
/// `constant`.
enum class Unit : std::uint8_t {
  fp32,
  multiplier,
  integer,
  fp64,
  special,
  tensor,
  uniform,
  constant,
  branch,
  none
};
inline constexpr std::size_t unit_count = static_cast<std::size_t>(Unit::none) + 1;

/// What a line does besides taking its pipe.
enum class Kind : std::uint8_t {
  plain,
  // These go through the LD/ST queue.
  load,
  store,
  atomic,
  copy,
  after_copies,  ///< It is done when the warp's `cp.async` are.
  exchange,      ///< It takes a turn in the banks and moves no memory: a shuffle, or an mbarrier's operation.
  // These do not.
  barrier,
  count_wait,     ///< It waits until a dependence barrier has counted down to `bound`.
  group_arrival,  ///< The next `wgmma` waits until all warps of the warpgroup have run it.
  wgmma,
  tma_load,
  tma_store,
  after_tma,  ///< It is done when the warp's TMA stores are.
  cluster_arrival,
  block_fence,
  device_fence,
  error_barrier,
  invalidation,
  not_modelled
};

constexpr bool is_queued(Kind kind) { return kind >= Kind::load && kind <= Kind::exchange; }

/// The compiler has six dependence barriers. The seventh counts groups of `wgmma`.
inline constexpr int wgmma_barrier = 6;
inline constexpr int no_barrier = 7;

struct Scheduled {
  Kind kind = Kind::plain;
  Unit unit = Unit::none;
  int stall = 1;
  bool yields = false;
  std::uint8_t waits = 0;
  std::uint8_t write_barrier = no_barrier;
  std::uint8_t read_barrier = no_barrier;
  std::uint8_t counted_barrier = no_barrier;  ///< Of a `count_wait`.
  std::uint8_t bound = 0;
  bool bypasses_l1 = false;
  std::uint8_t write_cycles = 0;  ///< In which a load's results take both register banks.
  /// From the even and the odd bank, if the reuse cache still has what the warp left there, and if not.
  std::array<std::uint8_t, 2> reads{};
  std::array<std::uint8_t, 2> all_reads{};
  std::uint16_t interval = 0;
  std::uint16_t latency = 0;  ///< Until `write_barrier` counts down.
};

/// For each line of the listing. Throws `Defect` if that lacks the control codes.
std::vector<Scheduled> schedule_of(const sass::Program& program, const Core& core);

}  // namespace bankmodel::timed
