// One SM that replays warps: its schedulers pick among them, and its units tell them when results come.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "bankmodel/arch.hpp"
#include "timing/kernel/code_cache.hpp"
#include "timing/kernel/ledger.hpp"
#include "timing/kernel/memory_path.hpp"
#include "timing/kernel/pipes.hpp"
#include "timing/kernel/recording.hpp"
#include "timing/kernel/schedule.hpp"
#include "timing/kernel/warp.hpp"
#include "timing/sm/sm.hpp"

namespace bankmodel::timed {

/// What the SMs of one replay have in common.
struct Stage {
  const Arch& arch;
  const std::vector<Scheduled>& lines;
  const Recording& recording;
  const std::vector<bool>& cured;  ///< The lines whose accesses have their ideal cost.
  int block_warps;
  int slots;  ///< For blocks, on each SM.
  std::int64_t block_bytes;
  bool is_warm;
  FarMemory memory;
  std::uint64_t ended_phases = 0;
};

class Processor {
 public:
  /// `ledger` may be null.
  Processor(Stage& stage, Ledger* ledger);

  void start_block(int slot, std::span<const Course> courses, Phases& phases, Cycle at);
  /// Runs one cycle. Returns the next in which anything can happen, or `never`.
  Cycle tick(Cycle now);
  /// Whether a warp waits for a phase, and one has ended since it looked.
  [[nodiscard]] bool has_news() const { return awaiting_phase_ != 0 && seen_phases_ != stage_->ended_phases; }

  /// The slots whose blocks have ended since the last call.
  std::uint64_t take_ended() { return std::exchange(ended_slots_, 0); }
  /// When the last of that block's stores left the SM.
  [[nodiscard]] Cycle drained(int slot) const;

  [[nodiscard]] std::uint64_t issued() const { return issued_; }
  [[nodiscard]] const Sm& sm() const { return sm_; }
  [[nodiscard]] const MemoryPath& memory() const { return memory_; }
  [[nodiscard]] const Server& tma() const { return tma_; }
  [[nodiscard]] const Server& constants() const { return constants_; }
  [[nodiscard]] const CodeCache& code() const { return code_; }

  /// What an SMSP has besides its LD/ST queue.
  struct Scheduler {
    Pipes pipes;
    int last = -1;        // the warp that issued last
    bool stays = false;   // that instruction did not yield
    Cycle last_full = 0;  // the last cycle in which its LD/ST queue held a warp back
    struct Multiplication {
      int warp;
      std::uint32_t line;
      Cycle since;  // its warpgroup had arrived
    };
    Ring<Multiplication> wgmmas;
  };
  [[nodiscard]] std::span<const Scheduler> schedulers() const { return schedulers_; }

 private:
  /// An instruction in the bank pipe.
  struct Flight {
    const Scheduled* line = nullptr;
    std::span<const Detail> details;
    Cycle earliest = 0;  // at which it can be done
  };

  static constexpr std::size_t wheel_size = 64;

  // processor.cpp: the warps and their schedulers.
  void stall(Warp& warp, Reason reason, Cycle until);
  /// Works out what the warp's next instruction waits for.
  void advance(int number, Cycle now);
  bool await_results(Warp& warp, const Scheduled& line);
  bool await_phases(int number);
  std::span<Warp> warpgroup_of(int number);
  bool has_group_arrived(int number);
  void sleep(int number);
  void wake(Cycle now);
  /// Returns whether it may issue in the next cycle without any other event.
  bool schedule(int smsp, Cycle now);
  void issue(int smsp, int number, Cycle now);
  void arrive(int number, Cycle now);
  void release(const Barriers::Release& released, Cycle now);
  void finish(int number, Cycle now);
  [[nodiscard]] Cycle next_event(Cycle now) const;

  // units.cpp: what each kind of instruction sets off.
  void execute(int smsp, int number, const Scheduled& line, Cycle now);
  void enqueue(int smsp, int number, const Demand& demand, const Flight& flight, Cycle now);
  [[nodiscard]] const Demand& demand_for(const Warp& warp) const;
  void start_tma(int smsp, int number, const Scheduled& line, Cycle now);
  void join_group(int number, Cycle now);
  void start_wgmma(int smsp, Cycle now);
  void dispatched(const Request& request, Cycle now);
  void completed(const Request& request, Cycle now);
  Cycle reach_memory(Warp& warp, const Flight& flight, Cycle now);
  void signal(Warp& warp, std::span<const Detail> details, Cycle at);

  Stage* stage_;
  const Core* core_;
  const Scheduled* lines_;
  Ledger* ledger_;
  Sm sm_;
  MemoryPath memory_;
  Server tma_;
  Server constants_;
  Server error_checks_;
  std::vector<Scheduler> schedulers_;
  std::vector<Warp> warps_;
  std::vector<Flight> flights_;
  std::vector<std::uint32_t> free_flights_;
  std::vector<Request> completed_;
  CodeCache code_;
  int blocks_started_ = 0;
  std::array<WarpSet, wheel_size> wheel_{};  // the sleeping warps, by their clock
  WarpSet sleeping_ = 0;
  WarpSet ready_ = 0;
  WarpSet wants_queue_ = 0;
  WarpSet wants_store_ = 0;
  WarpSet wants_wgmma_ = 0;
  WarpSet awaiting_phase_ = 0;
  std::uint64_t seen_phases_ = 0;
  std::uint64_t ended_slots_ = 0;
  std::uint64_t issued_ = 0;
  int in_flight_ = 0;
};

}  // namespace bankmodel::timed
