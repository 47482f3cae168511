// From clock samples to figures.
#pragma once

#include <cstdint>

#include <span>

#include <vector>

#include "kernels/timed.hpp"

namespace bankmodel::gpu {

/// For each round but the first, when each busy warp ended, counted from the start of the last warp.
std::vector<std::vector<double>> warp_times(const TimedKernel& timed, std::span<const std::uint32_t> results,
                                            double probe_latency);

struct Sample {
  double median = 0;
  double spread = 0;  ///< Range of the kept values over their median.
  std::uint64_t rejected = 0;
};

/// Values more than 2% and more than 4 cycles from the median are rejected as noise.
Sample summarize(std::vector<double> values);

}  // namespace bankmodel::gpu
