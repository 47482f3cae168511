// What some blocks of a launch did, in a form that can be replayed many times without running them again.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "timing/sm/demand.hpp"

namespace bankmodel::timed {

/// Lines that ran one after another.
struct Run {
  std::uint32_t first = 0;
  std::uint32_t end = 0;
};

/// What an access asks of the bank pipe as it is, and without conflicts.
struct Price {
  Demand actual;
  Demand ideal;

  friend auto operator<=>(const Price&, const Price&) = default;
};

/// Some sectors of one 128-byte line of global memory.
struct Touch {
  std::uint32_t line = 0;  ///< In `Recording::addresses`.
  std::uint8_t sectors = 0;
  /// For an atomic, the most lanes that share an address. For TMA, its half cycles.
  std::uint8_t turns = 1;
  std::uint8_t bytes = 0;
};

/// What one execution of a line did that its code does not tell.
struct Detail {
  enum class Tag : std::uint8_t {
    price,    ///< `value` is in `Recording::prices`.
    touches,  ///< There are `count` of them, from `value` on in `Course::touches`.
    signal,   ///< `value` is a phase, which does not end before this is done.
    wait,     ///< `value` is a phase that must have ended.
    barrier,  ///< `value` is its number, and `count` the warps that open it or 0.
    arrival   ///< The same, without waiting.
  };

  std::uint32_t step = 0;  ///< How many instructions the warp had run before.
  std::uint32_t value = 0;
  std::uint16_t count = 0;
  Tag tag = Tag::price;
};

/// All that one warp ran.
struct Course {
  std::vector<Run> runs;
  std::vector<Detail> details;
  std::vector<Touch> touches;
  std::uint32_t steps = 0;
};

struct ClusterCourse {
  std::vector<Course> warps;  ///< Block after block.
  /// For each phase of an mbarrier or of the cluster's barrier, the signals that end it.
  std::vector<std::uint32_t> phases;
  std::uint64_t steps = 0;
};

struct Recording {
  std::vector<ClusterCourse> clusters;
  std::vector<Price> prices;
  /// For each line of code, its price where no `Detail` gives one. A `wgmma` has four in a row, one a warp.
  std::vector<std::uint32_t> usual_prices;
  std::vector<std::uint64_t> excess;     ///< For each line of code, its wavefronts beyond the ideal.
  std::vector<std::uint64_t> addresses;  ///< Of the lines of global memory.
  std::vector<std::string> notes;
};

}  // namespace bankmodel::timed
