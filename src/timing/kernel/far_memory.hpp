// L2 and DRAM. The other SMs are taken to ask as much as the replayed ones, and at the same times.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "bankmodel/arch.hpp"
#include "timing/kernel/recording.hpp"
#include "timing/kernel/sector_cache.hpp"
#include "timing/kernel/server.hpp"
#include "timing/kernel/sharing.hpp"

namespace bankmodel::timed {

class FarMemory {
 public:
  /// The whole GPU has `weight` times the traffic that this is told of.
  FarMemory(const Chip& chip, const Sharing& sharing, double weight);

  /// These return when the answer is back at the SM, but for the link. `sectors` are those of the packet.
  double read(const Touch& touch, double now);
  double write(const Touch& touch, int sectors, double now);
  double update(const Touch& touch, int sectors, double now);

  [[nodiscard]] double l2_cycles() const {
    return std::max({to_l2_.busy(), from_l2_.busy(), across_.busy()});
  }
  [[nodiscard]] const Server& dram() const { return dram_; }
  [[nodiscard]] const Server& atomics() const { return atomics_; }

 private:
  // These return how long the request waits.
  double cross(double sectors, double now);
  double use_dram(const LineFate& fate, double sectors, bool is_write, double now);

  const Chip* chip_;
  const std::vector<LineFate>* fates_;
  double weight_;
  double sm_sector_;  // the bytes of each SM's share that one sector stands for
  double dram_sector_cycles_;
  SectorCache cache_;
  Server to_l2_;
  Server from_l2_;
  Server across_;
  Server dram_;
  Server atomics_;
  // The shares of recent time in which DRAM was reading and writing.
  double read_load_ = 0;
  double write_load_ = 0;
  double load_time_ = 0;
  std::uint32_t open_row_ = 0;
};

}  // namespace bankmodel::timed
