// The way from an SM to global memory: its L1, and its link to L2.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>

#include "bankmodel/arch.hpp"
#include "timing/kernel/far_memory.hpp"
#include "timing/kernel/store_merger.hpp"

namespace bankmodel::timed {

class MemoryPath {
 public:
  /// `shared_bytes` of L1 are taken.
  MemoryPath(const Chip& chip, FarMemory& beyond, std::size_t lines, std::int64_t shared_bytes);

  /// These return when the data, or the word that it has been written, is back.
  Cycle load(std::span<const Touch> touches, bool bypasses_l1, Cycle now);
  Cycle store(std::span<const Touch> touches, bool is_atomic, Cycle now);

  /// Returns when a fence of the whole device is over.
  Cycle fence(Cycle now);

  /// Until then, the stores before fill the buffers on the way.
  [[nodiscard]] Cycle next_store() const { return next_store_; }
  /// Until then, the last store is leaving the SM.
  [[nodiscard]] Cycle sent() const { return static_cast<Cycle>(out_.free()); }

  void invalidate() { l1_.invalidate(); }

  [[nodiscard]] double sent_cycles() const { return out_.busy(); }
  [[nodiscard]] double link_cycles() const { return std::max(in_.busy(), out_.busy()); }

 private:
  const Chip* chip_;
  FarMemory* beyond_;
  SectorCache l1_;
  StoreMerger merger_;
  Server in_;
  Server out_;
  Cycle next_store_ = 0;
  std::optional<Cycle> last_fence_;  // when it starts
};

}  // namespace bankmodel::timed
