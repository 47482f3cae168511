// An SMSP's arithmetic pipes, and the two register banks that feed them.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "timing/kernel/schedule.hpp"
#include "timing/sm/request.hpp"

namespace bankmodel::timed {

class Pipes {
 public:
  explicit Pipes(const Core& core) : wgmma_register_cycles_(core.wgmma_register_cycles) {
    if (core.fp32_pipes == 1) free_[index(Unit::fp32)] = never;
  }

  /// When the line's pipe can take it.
  [[nodiscard]] Cycle free(const Scheduled& line) const { return free_[index(unit_for(line))]; }
  /// A running `wgmma` takes the registers in some of every four cycles. Arithmetic that is chosen then
  /// waits.
  [[nodiscard]] bool yields_to_wgmma(const Scheduled& line, Cycle now) const {
    return now < multiplied_ && line.unit <= Unit::special && now % 4 < wgmma_register_cycles_;
  }
  /// When the next instruction of any warp can issue.
  [[nodiscard]] Cycle next_issue() const { return next_issue_; }

  void issue(const Scheduled& line, bool has_reuse, Cycle now) {
    next_issue_ = now + 1;
    for (std::size_t bank = 0; bank < banks_.size(); ++bank) {
      banks_[bank] = std::max(banks_[bank], now) + (has_reuse ? line.reads : line.all_reads)[bank];
      if (banks_[bank] > next_issue_ + read_slack) next_issue_ = banks_[bank] - read_slack;
    }
    issue_cycles_ += next_issue_ - now;
    const bool prefers_fp32 = line.unit == Unit::fp32 && free_[index(Unit::fp32)] <= now;
    occupy(prefers_fp32 ? Unit::fp32 : unit_for(line), now, line.interval);
  }

  /// Nothing issues for `cycles` more.
  void hold(Cycle cycles, Cycle now) {
    next_issue_ = std::max(next_issue_, now) + cycles;
    issue_cycles_ += cycles;
  }

  /// A result is written just before it is ready, which delays nothing if those cycles were idle.
  void write_back(Cycle cycles, Cycle ready) { hold(cycles, ready - std::min(ready, cycles)); }

  void multiply(Cycle now, Cycle cycles) {
    occupy(Unit::tensor, now, cycles);
    multiplied_ = now + cycles;
  }

  void occupy(Unit unit, Cycle now, Cycle cycles) {
    free_[index(unit)] = now + cycles;
    busy_[index(unit)] += cycles;
  }

  [[nodiscard]] Cycle free(Unit unit) const { return free_[index(unit)]; }
  [[nodiscard]] Cycle busy(Unit unit) const { return busy_[index(unit)]; }
  /// With the cycles in which the register banks held the next instruction back.
  [[nodiscard]] Cycle issue_cycles() const { return issue_cycles_; }

 private:
  /// Operands are read in the three cycles after an issue, so a bank can fall two behind at no cost.
  static constexpr Cycle read_slack = 2;

  static constexpr std::size_t index(Unit unit) { return static_cast<std::size_t>(unit); }

  [[nodiscard]] Unit unit_for(const Scheduled& line) const {
    return line.unit == Unit::fp32 && free_[index(Unit::multiplier)] < free_[index(Unit::fp32)]
               ? Unit::multiplier
               : line.unit;
  }

  Cycle wgmma_register_cycles_;
  Cycle multiplied_ = 0;
  std::array<Cycle, unit_count> free_{};
  std::array<Cycle, unit_count> busy_{};
  std::array<Cycle, 2> banks_{};
  Cycle next_issue_ = 0;
  Cycle issue_cycles_ = 0;
};

}  // namespace bankmodel::timed
