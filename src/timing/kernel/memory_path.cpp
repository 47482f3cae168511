#include "timing/kernel/memory_path.hpp"

#include <bit>

#include "bankmodel/core/sectors.hpp"

namespace bankmodel::timed {

MemoryPath::MemoryPath(const Chip& chip, FarMemory& beyond, std::size_t lines, std::int64_t shared_bytes)
    : chip_(&chip),
      beyond_(&beyond),
      l1_(lines, std::max((1024.0 * chip.l1_kib) - static_cast<double>(shared_bytes), 1024.0)),
      merger_(chip.open_store_lines) {}

Cycle MemoryPath::load(std::span<const Touch> touches, bool bypasses_l1, Cycle now) {
  const auto start = static_cast<double>(now);
  Cycle done = now;
  for (Touch touch : touches) {
    SectorCache::Line unkept;
    SectorCache::Line& line = bypasses_l1 ? unkept : l1_.use(touch.line, line_bytes);
    touch.sectors &= static_cast<std::uint8_t>(~line.sectors);
    if (touch.sectors != 0) {
      const double cycles =
          static_cast<double>(sector_bytes * std::popcount(touch.sectors)) / chip_->link_read_bytes;
      // A request takes the link as long as a sector does.
      const double asked =
          start + out_.serve(start, static_cast<double>(sector_bytes) / chip_->link_write_bytes);
      const double sent = asked + in_.serve(asked, cycles);
      line.ready = std::max(line.ready, static_cast<Cycle>(beyond_->read(touch, sent) + cycles));
      line.sectors |= touch.sectors;
    }
    done = std::max(done, line.ready);
  }
  return done + chip_->l1_latency;
}

Cycle MemoryPath::store(std::span<const Touch> touches, bool is_atomic, Cycle now) {
  const auto start = static_cast<double>(now);
  double done = start;
  for (const Touch& touch : touches) {
    const int sectors = is_atomic ? packet_sectors(touch) : merger_.add(touch);
    const double cycles =
        static_cast<double>(sector_bytes * sectors * (is_atomic ? touch.turns : 1)) / chip_->link_write_bytes;
    const double sent = start + out_.serve(start, cycles);
    done = std::max(done, cycles + (is_atomic ? beyond_->update(touch, sectors, sent)
                                              : beyond_->write(touch, sectors, sent)));
  }
  // The buffers hold what leaves during one more round trip.
  next_store_ = std::max(
      next_store_, static_cast<Cycle>(std::max(0.0, done - (2.0 * chip_->l2_latency) - chip_->l2_spread)));
  return static_cast<Cycle>(done) + chip_->l1_latency;
}

/// The SM sends one fence at a time to the farthest slices of L2. It serves all warps that asked before it
/// left.
Cycle MemoryPath::fence(Cycle now) {
  constexpr Cycle gathering = 20;  // measured
  const Cycle trip = chip_->l2_latency + chip_->l2_spread + chip_->far_latency;
  if (!last_fence_ || now > *last_fence_ + gathering)
    last_fence_ = std::max(now, last_fence_ ? *last_fence_ + trip : 0);
  return *last_fence_ + trip + chip_->device_fence_latency;
}

}  // namespace bankmodel::timed
