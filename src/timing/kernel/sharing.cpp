#include "timing/kernel/sharing.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <span>

#include "bankmodel/core/sectors.hpp"
#include "exec/symbols.hpp"

namespace bankmodel::timed {
namespace {

// The neighbouring bytes that behave alike. The latencies of an H100 show the first and the last.
constexpr std::uint64_t slice_bytes = 256;
constexpr std::uint64_t channel_bytes = 512;
constexpr std::uint64_t row_bytes = 1024;
constexpr std::uint64_t half_interleave = 4096;

struct Extent {
  std::uint64_t begin = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t end = 0;
  // The bytes of it that the whole grid asks for, counted once for each SM's sample.
  double read = 0;
  double written = 0;
  double fetched = 0;  // in the pairs of sectors that DRAM would move
  double flushed = 0;
  double first = 0;   // what the first cluster alone touches
  double stored = 0;  // without the gaps in the sectors
  double lines = 0;   // with all of each line, which is what takes room in L2

  [[nodiscard]] double size() const { return static_cast<double>(end - begin); }
  /// The share of such bytes that no other block has asked for.
  [[nodiscard]] double fresh(double bytes) const { return std::min(1.0, size() / std::max(bytes, 1.0)); }
};

struct LineUse {
  std::uint8_t read = 0;
  std::uint8_t written = 0;
  int stored = 0;
  std::uint32_t reader = 0;  // a line of code
};

/// Calls `visit(line of code, touch)`.
template <class Visit>
void for_each_touch(const Course& course, Visit visit) {
  auto run = course.runs.begin();
  std::uint32_t run_start = 0;
  for (const Detail& detail : course.details) {
    if (detail.tag != Detail::Tag::touches) continue;
    for (; run_start + (run->end - run->first) <= detail.step; ++run) run_start += run->end - run->first;
    for (const Touch& touch : std::span(course.touches).subspan(detail.value, detail.count))
      visit(run->first + (detail.step - run_start), touch);
  }
}

std::vector<Extent> merged(std::vector<Extent> extents) {
  std::ranges::sort(extents, {}, &Extent::begin);
  std::vector<Extent> apart;
  for (const Extent& extent : extents) {
    if (extent.end == 0) continue;
    if (apart.empty() || extent.begin >= apart.back().end) apart.push_back(extent);
    apart.back().end = std::max(apart.back().end, extent.end);
  }
  return apart;
}

/// From 0 up to 1, and the same for the same address and purpose.
double chance(std::uint64_t address, std::uint64_t purpose) {
  return std::ldexp(static_cast<double>(sass::scrambled(sass::scrambled(address) + purpose) >> 11U), -53);
}

/// The slices of L2 lie at many distances, and every other piece of memory belongs to the far half.
void set_latencies(LineFate& fate, std::uint64_t address, const Chip& chip, bool is_near) {
  const double near = chip.l2_latency + (chip.l2_spread * chance(address / slice_bytes, 1));
  const std::uint64_t piece = address / half_interleave;
  const bool is_far = (fate.is_in_dram || !is_near) && (chance(piece / 2, 2) < 0.5) == (piece % 2 == 0);
  const double refresh =
      std::max(0.0, 1 - (100 * chance(address / row_bytes, 3) / std::max(chip.refresh_percent, 1)));
  const double dram =
      chip.dram_latency + (chip.dram_spread * chance(address, 5)) + (chip.refresh_cycles * refresh);
  fate.hit_latency = static_cast<std::uint16_t>(near);
  fate.latency =
      static_cast<std::uint16_t>(near + (is_far ? chip.far_latency : 0) + (fate.is_in_dram ? dram : 0));
  fate.luck = -std::log(1 - chance(address / channel_bytes, 4));
}

/// What the recorded clusters do with global memory, scaled to the grid.
struct Usage {
  std::vector<Extent> extents;  // apart, and in order
  std::vector<LineUse> lines;

  Extent& extent_of(std::uint64_t address) {
    return *(std::ranges::upper_bound(extents, address, {}, &Extent::begin) - 1);
  }
};

/// For each line of global memory, those that the cluster touches.
std::vector<std::uint8_t> sectors_of(const ClusterCourse& cluster, std::size_t lines) {
  std::vector<std::uint8_t> sectors(lines);
  for (const Course& course : cluster.warps) {
    for (const Touch& touch : course.touches) sectors[touch.line] |= touch.sectors;
  }
  return sectors;
}

Usage usage_of(const Recording& recording, const std::vector<Scheduled>& code, std::uint64_t clusters) {
  const std::vector<std::uint64_t>& addresses = recording.addresses;
  Usage usage{std::vector<Extent>(code.size()), std::vector<LineUse>(addresses.size())};
  for (const ClusterCourse& cluster : recording.clusters) {
    for (const Course& course : cluster.warps) {
      for_each_touch(course, [&](std::uint32_t line, const Touch& touch) {
        Extent& extent = usage.extents[line];
        extent.begin = std::min(extent.begin, addresses[touch.line]);
        extent.end = std::max(extent.end, addresses[touch.line] + line_bytes);
        const bool is_store = code[line].kind == Kind::store || code[line].kind == Kind::tma_store;
        LineUse& use = usage.lines[touch.line];
        if (!is_store) use.read |= touch.sectors;
        if (!is_store) use.reader = line;
        if (!is_store && code[line].kind != Kind::atomic) return;
        use.written |= touch.sectors;
        use.stored = std::min(use.stored + touch.bytes, line_bytes);
      });
    }
  }
  usage.extents = merged(std::move(usage.extents));
  const std::vector<std::uint8_t> first = sectors_of(recording.clusters[0], addresses.size());
  const double scale = static_cast<double>(clusters) / static_cast<double>(recording.clusters.size());
  for (std::size_t line = 0; line < addresses.size(); ++line) {
    Extent& extent = usage.extent_of(addresses[line]);
    const LineUse& use = usage.lines[line];
    extent.read += scale * sector_bytes * std::popcount(use.read);
    extent.written += scale * sector_bytes * std::popcount(use.written);
    extent.fetched += scale * sector_bytes * std::popcount(whole_pairs(use.read));
    extent.flushed += scale * sector_bytes * std::popcount(whole_pairs(use.written));
    extent.first += sector_bytes * std::popcount(first[line]);
    extent.stored += scale * use.stored;
    extent.lines += scale * line_bytes;
  }
  return usage;
}

/// For each line of code, the share of what it touches in the first cluster that the second touches too.
std::vector<double> common_shares(const Recording& recording, std::size_t lines) {
  std::vector<double> shares(lines);
  if (recording.clusters.size() < 2) return shares;
  const std::vector<std::uint8_t> touched = sectors_of(recording.clusters[1], recording.addresses.size());
  std::vector<double> counts(lines);
  for (const Course& course : recording.clusters[0].warps) {
    for_each_touch(course, [&](std::uint32_t line, const Touch& touch) {
      shares[line] += (((touched[touch.line] & touch.sectors) != 0 ? 1 : 0) - shares[line]) / ++counts[line];
    });
  }
  return shares;
}

/// SMs that read one line at about the same time share the answer. Consecutive blocks start together, and so
/// do that for the `common` part of their reads. Others do it only if they happen to be in step.
double unmerged_share(const Extent& extent, double common, int cluster_blocks, const Chip& chip) {
  const double fresh = extent.fresh(extent.read);
  if (fresh >= 0.5) return 1;
  const double least = std::clamp(static_cast<double>(chip.l2_read_bytes) / chip.l2_common_bytes, fresh, 1.0);
  const double draws = std::max(chip.in_step_sms * extent.first / cluster_blocks / extent.size(), 1e-6);
  return std::lerp(std::max(least, (1 - std::exp(-draws)) / draws), least, common);
}

}  // namespace

Sharing estimate_sharing(const Recording& recording, const std::vector<Scheduled>& lines,
                         std::uint64_t clusters, int cluster_blocks, const Chip& chip, bool is_warm) {
  Usage usage = usage_of(recording, lines, clusters);
  double footprint = 0;
  double shared = 0;
  double read = 0;
  double written = 1;
  for (const Extent& extent : usage.extents) {
    footprint += std::min(extent.lines, extent.size());
    read += std::min(extent.read, extent.size());
    written += std::min(extent.written, extent.size());
    if (extent.fresh(extent.read) < 0.5) shared += extent.size();
  }
  const double size = 1024.0 * chip.l2_kib;
  const double capacity = size * chip.l2_kept_percent / 100;
  // A launch that goes through more than L2 holds evicts what the next would need first.
  const double kept = is_warm ? std::clamp((size - footprint) / std::max(size - capacity, 1.0), 0.0, 1.0) : 0;
  double evicted = is_warm ? 1 - kept : std::max(0.0, 1 - (capacity / std::max(footprint, 1.0)));
  // While stores fill an empty L2, DRAM may lack work, and that time is lost to it too.
  if (!is_warm && evicted > 0)
    evicted += (1 - evicted) *
               std::clamp((dram_bytes_per_cycle(chip) / chip.sms / chip.l2_write_bytes) - (read / written),
                          0.0, 1.0);
  const std::vector<double> common = common_shares(recording, lines.size());
  Sharing sharing{.is_doubtful = shared > capacity, .is_warm = is_warm};
  for (std::size_t line = 0; line < usage.lines.size(); ++line) {
    const std::uint64_t address = recording.addresses[line];
    const Extent& extent = usage.extent_of(address);
    LineFate& fate = sharing.lines.emplace_back();
    fate.is_in_dram = chance(address / line_bytes, 0) < extent.fresh(extent.fetched) * (1 - kept);
    fate.has_gaps = extent.stored < 0.9 * std::min(extent.written, extent.size());
    fate.is_split = std::popcount(usage.lines[line].read) * sector_bytes < line_bytes &&
                    extent.read > 0.9 * extent.size();
    fate.row = static_cast<std::uint32_t>(address / row_bytes);
    fate.buffer_lines = static_cast<int>(std::min(extent.size() / line_bytes, 1e9));
    fate.written_back = extent.fresh(extent.flushed) * evicted;
    fate.unmerged = unmerged_share(extent, common[usage.lines[line].reader], cluster_blocks, chip);
    // The blocks of a large grid do not come back to the SMs whose half of L2 has their data.
    set_latencies(fate, address, chip, is_warm && clusters <= 2 * static_cast<std::uint64_t>(chip.sms));
  }
  return sharing;
}

}  // namespace bankmodel::timed
