#include "studies/time/launch_time.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

#include "base/defect.hpp"
#include "base/notes.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "model/arch/fields.hpp"
#include "model/trace/queries.hpp"
#include "timing/kernel/limits.hpp"
#include "timing/kernel/recorder.hpp"

namespace bankmodel::timed {
namespace {

std::uint64_t whole(double number) {
  return static_cast<std::uint64_t>(std::llround(std::clamp(number, 0.0, 9e18)));
}

StallCycles stalls_of(const ByReason& cycles, double scale) {
  StallCycles stalls;
  for (std::size_t reason = 1; reason < cycles.size(); ++reason) {
    if (cycles[reason] > 0)
      stalls.emplace(reason_names[reason], whole(static_cast<double>(cycles[reason]) * scale));
  }
  return stalls;
}

void add_to(ByReason& sum, const ByReason& more) {
  std::ranges::transform(sum, more, sum.begin(), std::plus{});
}

struct Site {
  std::string label;
  std::vector<std::size_t> lines;
  std::uint64_t excess = 0;
};

/// Those with the most excess come first.
std::vector<Site> sites_of(const sass::Program& program, const Recording& recording) {
  std::map<std::string, std::size_t> places;
  std::vector<Site> sites;
  for (const std::size_t line : program.reachable) {
    const auto [place, is_new] = places.try_emplace(program.where(line), sites.size());
    if (is_new) sites.push_back({place->first});
    sites[place->second].lines.push_back(line);
    sites[place->second].excess += recording.excess[line];
  }
  std::ranges::stable_sort(sites, std::greater{}, &Site::excess);
  return sites;
}

/// The lines to cure in each replay: none, all, and then each site's. A lone site needs none of its own.
std::vector<std::vector<bool>> cures_for(const std::vector<Site>& sites, std::size_t lines, int max_savings) {
  const auto wasteful = std::ranges::count_if(sites, [](const Site& site) { return site.excess > 0; });
  std::vector<std::vector<bool>> cures{std::vector(lines, false)};
  if (wasteful > 0) cures.emplace_back(lines, true);
  for (int site = 0; wasteful > 1 && site < std::min<std::ptrdiff_t>(wasteful, max_savings); ++site) {
    cures.emplace_back(lines);
    for (const std::size_t line : sites[site].lines) cures.back()[line] = true;
  }
  return cures;
}

/// The first is kept in `ledger`.
std::vector<Replayed> replay_all(const Replay& replay, const std::vector<std::vector<bool>>& cures,
                                 Ledger& ledger, int threads) {
  std::vector<Replayed> results(cures.size());
  in_parallel(cures.size(), threads, [&](std::size_t number) {
    results[number] = replay(cures[number], number == 0 ? &ledger : nullptr);
  });
  return results;
}

void add_sites(LaunchTime& time, const sass::Program& program, const std::vector<Site>& sites,
               const Ledger& ledger, const std::vector<Replayed>& results) {
  const double scale = static_cast<double>(time.blocks_on_sm) / static_cast<double>(time.blocks_simulated);
  const bool is_alone = sites.size() < 2 || sites[1].excess == 0;
  ByReason all{};
  for (std::size_t number = 0; number < sites.size(); ++number) {
    ByReason cycles{};
    for (const std::size_t line : sites[number].lines) add_to(cycles, ledger.lines()[line]);
    if (cycles[0] == 0 && sites[number].excess == 0) continue;
    add_to(all, cycles);
    const auto source = program.sites.all_sources.find(sites[number].label);
    SiteTime site{sites[number].label, source == program.sites.all_sources.end() ? "" : source->second,
                  std::nullopt, stalls_of(cycles, scale)};
    const std::size_t cure = sites[number].excess == 0 ? 0 : is_alone ? 1 : number + 2;
    if (cure < results.size())
      site.saving = std::min(whole(std::round(results[0].active) - std::round(results[cure].active)),
                             whole(results[0].active) - time.conflict_free_cycles);
    time.sites.push_back(std::move(site));
  }
  std::ranges::stable_sort(time.sites, std::greater{}, [](const SiteTime& site) {
    std::uint64_t stalls = 0;
    for (const auto& [reason, cycles] : site.stalls) stalls += cycles;
    return std::tuple(site.saving.value_or(0), !site.saving, stalls);
  });
  time.stalls = stalls_of(all, scale);
  time.limits = with_waits(results[0].units, all);
}

std::vector<TimeSlice> timeline_of(const Ledger& ledger, Cycle cycles) {
  std::vector<TimeSlice> slices;
  for (const ByReason& slice : ledger.slices()) {
    const Cycle start = slices.size() * ledger.slice_cycles();
    if (start >= cycles) break;
    slices.push_back({std::min(cycles, start + ledger.slice_cycles()), slice[0], stalls_of(slice, 1)});
  }
  return slices;
}

void note_doubts(const Sample& sample, const Sharing& sharing, const LaunchTime& time,
                 std::vector<std::string>& notes) {
  const std::string name = shortened(time.name, 60);
  const auto [shortest, longest] =
      std::ranges::minmax_element(sample.recording.clusters, {}, &ClusterCourse::steps);
  if (static_cast<double>(longest->steps) > even_ratio * static_cast<double>(shortest->steps)) {
    add_note(notes, fmt::format("{}: the blocks that were sampled run from {} to {} instructions. The others "
                                "are taken to be like them, and to be spread evenly over the SMs.",
                                name, with_commas(shortest->steps), with_commas(longest->steps)));
  }
  if (sharing.is_doubtful) {
    add_note(notes, name +
                        ": its blocks share more data than L2 holds. It is taken to come from DRAM once, so "
                        "the time may be too short.");
  }
  const auto tensor_cores = std::ranges::find(time.limits, "tensor_core", &Limit::name);
  if (tensor_cores != time.limits.end() && tensor_cores->share > 0.5 && sample.workload.clusters > 1) {
    add_note(notes,
             "A GPU whose tensor cores are this busy may lower its clock, so the same cycles can take up to "
             "a third longer.");
  }
  for (const std::string& note : sample.recording.notes) add_note(notes, note);
}

void fill_in(LaunchTime& time, const sass::Prepared& kernel, const TimeOptions& options,
             std::vector<std::string>& notes, const Rewrite& rewrite) {
  const Arch& arch = kernel.setup->launch.arch;
  if (arch.chip.sms == 0)
    throw Untimed("the profile " + arch.name +
                  " does not say how many SMs the GPU has; give one with \"sms\"");
  const std::vector<Scheduled> lines = schedule_of(*kernel.program, arch.core);
  const Sample sample = record_sample(kernel, lines, rewrite);
  const Workload& work = sample.workload;
  const Sharing sharing =
      estimate_sharing(sample.recording, lines, work.clusters, work.cluster_blocks, arch.chip, options.warm);
  const std::vector<Site> sites = sites_of(*kernel.program, sample.recording);
  Ledger ledger(lines.size());
  const std::vector<Replayed> results =
      replay_all({arch, lines, sample.recording, sharing, work},
                 cures_for(sites, lines.size(), options.max_savings), ledger, kernel.options.threads);
  time.cycles = whole(results[0].active);
  time.nanoseconds = whole((results[0].elapsed + arch.chip.launch_cycles) * 1000 / arch.chip.clock_mhz);
  // A cure changes the order of the warps, which can cost a little by chance.
  time.conflict_free_cycles = whole(std::min(results[0].active, results[results.size() > 1 ? 1 : 0].active));
  time.instructions_executed = whole(sample.steps * static_cast<double>(work.clusters));
  time.blocks_per_sm = work.resident;
  time.blocks_on_sm = work.own;
  time.blocks_simulated = work.played.size();
  time.timeline = timeline_of(ledger, results[0].simulated);
  add_sites(time, *kernel.program, sites, ledger, results);
  note_doubts(sample, sharing, time, notes);
}

}  // namespace

LaunchTime time_launch(const sass::Prepared& kernel, const TimeOptions& options,
                       std::vector<std::string>& notes, const Rewrite& rewrite) {
  const Launch& launch = kernel.setup->launch;
  LaunchTime time{.name = launch.name, .arch = launch.arch.name};
  try {
    located(launch.file, 0, [&] { fill_in(time, kernel, options, notes, rewrite); });
  } catch (const Untimed& reason) {
    time.why_not = reason.what();
  }
  return time;
}

}  // namespace bankmodel::timed
