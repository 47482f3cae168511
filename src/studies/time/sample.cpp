#include "studies/time/sample.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "base/notes.hpp"
#include "exec/grid.hpp"
#include "model/trace/queries.hpp"
#include "timing/kernel/recorder.hpp"

namespace bankmodel::timed {
namespace {

/// Whole waves are replayed until they come to this many instructions, or to `max_waves`.
constexpr std::uint64_t enough_steps = 400'000;
constexpr std::uint64_t max_waves = 6;
/// The search for a block that is longer than the sample's ends at either of these.
constexpr std::uint64_t surveyed_steps = 50'000;
constexpr std::uint64_t max_surveyed = 512;

/// A cluster lies within one GPC, and pairs fit anywhere. Clusters that can share SMs fill their GPC evenly.
std::uint64_t clusters_on_busiest(const Workload& work, const Chip& chip) {
  const int size = work.cluster_blocks;
  int sms = size <= 2 ? chip.sms : chip.sms - chip.unclustered_sms;
  if (size > 2 && work.resident == 1)
    sms = size * std::min(sms / size, chip.sms / chip.gpc_sms * (chip.gpc_sms / size));
  sms = std::max(sms, size);
  return ((work.clusters * size) + sms - 1) / sms;
}

/// The last wave keeps its size, since a partial one may take as long as a full one.
std::uint64_t clusters_to_play(const Workload& work, std::uint64_t cluster_steps) {
  const std::uint64_t waves = std::clamp<std::uint64_t>(
      enough_steps / std::max<std::uint64_t>(cluster_steps * work.resident, 1), 1, max_waves);
  return std::min(work.own, (waves * work.resident) + (work.own % work.resident));
}

class Sampler {
 public:
  Sampler(const sass::Prepared& kernel, Recorder& recorder, TraceSink& sink)
      : setup_(kernel.setup.get()),
        recorder_(&recorder),
        sink_(&sink),
        machine_(*kernel.program, *setup_),
        cluster_(machine_, sink) {
    machine_.observer = &recorder;
  }

  Workload run() {
    const Launch& launch = recorder_->launch();
    Workload work{.block_warps = block_warps(launch).value_or(1),
                  .cluster_blocks = static_cast<int>(cluster_.blocks.size())};
    work.clusters = blocks_in(setup_->grid) / work.cluster_blocks;
    const std::size_t first = record(0);
    if (work.clusters > 1) record(1);
    work.block_bytes = recorder_->block_bytes(setup_->dynamic_shared.value_or(0));
    work.resident = std::max(1, most_resident(work.block_warps, work.block_bytes, launch));
    work.own = clusters_on_busiest(work, launch.arch.chip);
    const std::uint64_t count = clusters_to_play(work, steps_of(first));
    for (std::uint64_t number = 0; number < count; ++number)
      work.played.push_back(record(from_stretch(number, count, work.clusters)));
    const std::size_t last = record(work.clusters - 1);
    const std::optional<std::size_t> longer = find_longer(work.clusters);
    // In a single wave, the SM that gets the longest block is the busiest.
    if (work.own <= static_cast<std::uint64_t>(work.resident)) {
      if (steps_of(first) > steps_of(work.played.front())) work.played.front() = first;
      if (steps_of(last) > steps_of(work.played.back())) work.played.back() = last;
      if (longer) work.played.front() = *longer;
    } else if (longer &&
               static_cast<double>(steps_of(*longer)) > mean_steps() * static_cast<double>(work.own)) {
      throw Untimed("a few of its blocks run far longer than the others, so no sample stands for its grid");
    }
    return work;
  }

  [[nodiscard]] double mean_steps() const { return sampled_steps_ / sampled_; }

 private:
  /// At random, so that no stride of the kernel's lines up with the sample.
  std::uint64_t from_stretch(std::uint64_t number, std::uint64_t count, std::uint64_t clusters) {
    const auto start = [&](std::uint64_t stretch) {
      return (clusters / count * stretch) + (clusters % count * stretch / count);
    };
    const std::uint64_t chosen =
        start(number) + (sass::scrambled(number + 1) % (start(number + 1) - start(number)));
    sampled_steps_ += static_cast<double>(steps_of(record(chosen)));
    ++sampled_;
    return chosen;
  }

  /// Blocks that end at once, as outside a triangle of tiles, may have been all that the sample met. They are
  /// quick to run, so many more are tried.
  std::optional<std::size_t> find_longer(std::uint64_t clusters) {
    const std::uint64_t longest =
        std::ranges::max_element(recorder_->recording().clusters, {}, &ClusterCourse::steps)->steps;
    if (longest >= surveyed_steps || places_.size() == clusters) return std::nullopt;
    sass::Machine machine(*machine_.program, *setup_);
    sass::Cluster cluster(machine, *sink_);
    std::uint64_t spent = 0;
    for (std::uint64_t number = 0; number < std::min(clusters, max_surveyed) && spent < surveyed_steps;
         ++number) {
      const std::uint64_t chosen = clusters <= max_surveyed ? number : sass::scrambled(~number) % clusters;
      cluster.start({chosen, 0});
      const bool has_ended = cluster.run();
      std::uint64_t steps = 0;
      for (const sass::Block& block : cluster.blocks) steps += block.steps();
      if (!has_ended || static_cast<double>(steps) > even_ratio * static_cast<double>(longest))
        return record(chosen);
      spent += steps;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::uint64_t steps_of(std::size_t place) const {
    return recorder_->recording().clusters[place].steps;
  }

  std::size_t record(std::uint64_t cluster) {
    const auto [entry, is_new] = places_.try_emplace(cluster, places_.size());
    if (!is_new) return entry->second;
    recorder_->begin_cluster(cluster_.blocks.size() * cluster_.blocks[0].warps.size());
    cluster_.start({cluster});
    // What may end a wait in vain has been refused by now, so this reports a deadlock.
    while (!cluster_.run()) cluster_.give_up();
    return entry->second;
  }

  const sass::Setup* setup_;
  Recorder* recorder_;
  TraceSink* sink_;
  sass::Machine machine_;
  sass::Cluster cluster_;
  std::map<std::uint64_t, std::size_t> places_;
  double sampled_steps_ = 0;
  double sampled_ = 0;
};

}  // namespace

Sample record_sample(const sass::Prepared& kernel, const std::vector<Scheduled>& lines,
                     const Rewrite& rewrite) {
  Recorder recorder(*kernel.program, lines);
  Sample sample;
  const Trace run = [&](TraceSink& sink) {
    sink.begin_launch(kernel.setup->launch);
    Sampler sampler(kernel, recorder, sink);
    sample.workload = sampler.run();
    sample.steps = sampler.mean_steps();
    sink.end_launch();
  };
  (rewrite ? rewrite(run) : run)(recorder);
  sample.recording = std::move(recorder.recording());
  if (!recorder.launch().shared_bytes && sample.workload.own > 1) {
    add_note(sample.recording.notes,
             "A block is taken to have only the shared memory that its lanes touch. If it has more, fewer "
             "blocks may fit on an SM; give --shared.");
  }
  return sample;
}

}  // namespace bankmodel::timed
