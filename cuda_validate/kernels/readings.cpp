#include "kernels/readings.hpp"

#include <algorithm>
#include <cmath>

namespace bankmodel::gpu {

std::vector<std::vector<double>> warp_times(const TimedKernel& timed, std::span<const std::uint32_t> results,
                                            double probe_latency) {
  std::vector<std::vector<double>> rounds;
  for (std::size_t round = 1; round < timed_rounds; ++round) {
    const std::span<const std::uint32_t> clocks = results.subspan(first_clock + (round * 32 * 2));
    // The clock has 32 bits and wraps, so only differences mean anything.
    const auto since_first = [&](std::size_t word) {
      return static_cast<double>(static_cast<std::int32_t>(clocks[word] - clocks[0]));
    };
    double start = 0;
    for (std::size_t warp = 0; warp < timed.endings.size(); ++warp)
      start = std::max(start, since_first(2 * warp));
    std::vector<double>& times = rounds.emplace_back();
    for (std::size_t warp = 0; warp < timed.endings.size(); ++warp) {
      if (timed.endings[warp] == Ending::idle) continue;
      times.push_back(since_first((2 * warp) + 1) - start -
                      (timed.endings[warp] == Ending::probe ? probe_latency : 0));
    }
  }
  return rounds;
}

Sample summarize(std::vector<double> values) {
  std::ranges::sort(values);
  const double middle = values[values.size() / 2];
  const std::size_t rejected = std::erase_if(
      values, [&](double value) { return std::abs(value - middle) > std::max(4.0, 0.02 * middle); });
  const double median = values[values.size() / 2];
  return {median, (values.back() - values.front()) / std::max(1.0, median), rejected};
}

}  // namespace bankmodel::gpu
