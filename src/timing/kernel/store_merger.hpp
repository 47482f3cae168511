// The last few lines that were stored to wait in L1, and further stores to them leave with the first.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "bankmodel/core/sectors.hpp"
#include "timing/kernel/recording.hpp"

namespace bankmodel::timed {

/// The sectors that a store sends. One that fills any of them in part needs another for its masks.
inline int packet_sectors(const Touch& touch) {
  const int sectors = std::popcount(touch.sectors);
  return sectors + (touch.bytes < sectors * sector_bytes ? 1 : 0);
}

class StoreMerger {
 public:
  explicit StoreMerger(int lines) : open_(lines) {}

  /// How many more sectors are sent for this store. It is -1 for one that makes masks needless.
  int add(const Touch& touch) {
    const auto found = std::ranges::find(open_, touch.line, &Touch::line);
    if (found == open_.end()) {
      if (!open_.empty()) open_[next_++ % open_.size()] = touch;
      return packet_sectors(touch);
    }
    const int before = packet_sectors(*found);
    const int bytes = found->bytes + touch.bytes;
    found->sectors |= touch.sectors;
    // One that writes the same bytes again starts a new packet, or a loop would send nothing.
    if (bytes > sector_bytes * std::popcount(found->sectors)) return packet_sectors(*found = touch);
    found->bytes = static_cast<std::uint8_t>(bytes);
    return packet_sectors(*found) - before;
  }

 private:
  std::vector<Touch> open_;
  std::size_t next_ = 0;
};

}  // namespace bankmodel::timed
