#include "timing/kernel/far_memory.hpp"

#include <bit>
#include <cmath>
#include <utility>

#include "bankmodel/core/sectors.hpp"

namespace bankmodel::timed {
namespace {

/// Neighbouring lines lie in one slice of L2.
constexpr int slice_lines = 4;
/// A slice answers with this many sectors at once.
constexpr int least_sectors = 2;
/// The load of DRAM is averaged over about as many cycles as a full queue holds.
constexpr double load_window = 2000;
/// From this load on, the wait is that of one queue for all of DRAM.
constexpr double full_load = 0.85;

}  // namespace

FarMemory::FarMemory(const Chip& chip, const Sharing& sharing, double weight)
    : chip_(&chip),
      fates_(&sharing.lines),
      weight_(weight),
      sm_sector_(weight * sector_bytes / chip.sms),
      dram_sector_cycles_(weight * sector_bytes / dram_bytes_per_cycle(chip)),
      cache_(sharing.lines.size(), 1024.0 * chip.l2_kib),
      to_l2_(chip.burst_cycles),
      from_l2_(chip.burst_cycles),
      across_(chip.burst_cycles),
      dram_(chip.burst_cycles),
      atomics_(chip.burst_cycles) {}

/// Long before DRAM is full, requests meet by chance in one of its channels.
double FarMemory::use_dram(const LineFate& fate, double sectors, bool is_write, double now) {
  if (now > load_time_) {
    const double kept = std::exp((load_time_ - now) / load_window);
    read_load_ *= kept;
    write_load_ *= kept;
    load_time_ = now;
  }
  if (is_write) {
    const double turning = chip_->dram_turn_percent / 100.0 * std::min(1.0, 2 * read_load_);
    const double cycles = dram_sector_cycles_ * sectors * (1 + turning);
    write_load_ += cycles / load_window;
    return dram_.serve(now, cycles);
  }
  const bool opens_row = std::exchange(open_row_, fate.row) != fate.row && !fate.is_split;
  const double cycles =
      dram_sector_cycles_ *
      std::max(sectors, opens_row ? static_cast<double>(chip_->dram_row_bytes) / sector_bytes : 0);
  read_load_ += cycles / load_window;
  const double load = std::min(read_load_ + write_load_, full_load);
  const double mean_wait =
      (chip_->dram_queue_cycles * load / (1 - load)) + (chip_->dram_turn_cycles * std::min(write_load_, 1.0));
  return std::max(dram_.serve(now, cycles), fate.luck * mean_wait);
}

/// Stores, and what comes from DRAM, share the link between the halves of L2.
double FarMemory::cross(double sectors, double now) {
  return chip_->far_latency == 0 ? 0 : across_.serve(now, sm_sector_ * sectors / chip_->l2_write_bytes);
}

double FarMemory::read(const Touch& touch, double now) {
  const LineFate& fate = (*fates_)[touch.line];
  SectorCache::Line& line = cache_.use(touch.line, fate.is_in_dram ? weight_ * line_bytes : line_bytes);
  const unsigned missing = whole_pairs(touch.sectors & ~line.sectors) & ~line.sectors;
  const int answer = std::max(least_sectors, std::popcount(touch.sectors));
  double wait = std::max(to_l2_.serve(now, sm_sector_ * fate.unmerged / chip_->l2_write_bytes),
                         from_l2_.serve(now, sm_sector_ * fate.unmerged * answer / chip_->l2_read_bytes));
  if (missing == 0) return std::max(now + wait + fate.hit_latency, static_cast<double>(line.ready));
  if (fate.is_in_dram)
    wait = std::max(
        {wait, cross(std::popcount(missing), now), use_dram(fate, std::popcount(missing), false, now)});
  line.sectors |= static_cast<std::uint8_t>(missing);
  line.ready = static_cast<Cycle>(now + wait + fate.latency);
  return static_cast<double>(line.ready);
}

double FarMemory::write(const Touch& touch, int sectors, double now) {
  const LineFate& fate = (*fates_)[touch.line];
  SectorCache::Line& line = cache_.use(touch.line, weight_ * line_bytes);
  double wait = std::max(to_l2_.serve(now, sm_sector_ * sectors / chip_->l2_write_bytes),
                         cross(static_cast<double>(touch.bytes) / sector_bytes, now));
  const int fresh = std::popcount(whole_pairs(touch.sectors) & ~whole_pairs(line.dirty));
  // The rest of a sector that stays half written has to be read.
  if (fate.has_gaps && fate.is_in_dram && fresh > 0 && (touch.sectors & ~line.sectors) != 0)
    wait = std::max(wait, use_dram(fate, fresh, false, now));
  if (fate.written_back > 0 && fresh > 0)
    wait = std::max(wait, use_dram(fate, fate.written_back * fresh, true, now));
  line.sectors |= touch.sectors;
  line.dirty |= touch.sectors;
  return now + fate.hit_latency + wait;
}

/// It goes to the half of L2 that owns the line, and takes its turns there.
double FarMemory::update(const Touch& touch, int sectors, double now) {
  const int units = std::clamp((*fates_)[touch.line].buffer_lines / slice_lines, 1, chip_->atomic_units);
  const double wait = atomics_.serve(now, weight_ * chip_->atomic_cycles * touch.turns / units);
  const double found = read(touch, now);
  return wait + chip_->far_latency + std::max(found, write(touch, sectors, now));
}

}  // namespace bankmodel::timed
