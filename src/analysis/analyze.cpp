// Instructions wait in a small batch, which the vector path then counts at once.
#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "analysis/pick.hpp"
#include "analysis/totals.hpp"
#include "arch/fields.hpp"
#include "bankmodel/analysis.hpp"
#include "bankmodel/batch.hpp"
#include "support/defect.hpp"
#include "support/notes.hpp"
#include "support/text.hpp"
#include "trace/names.hpp"
#include "trace/queries.hpp"
#include "trace/repeats.hpp"

namespace bankmodel {
namespace {

constexpr std::size_t batch_size = 256;

auto waste(const SiteAnalysis& site) {
  const Totals& totals = site.totals;
  return std::tuple(std::max(totals.conflicts, totals.excessive.value_or(0)), totals.conflicts,
                    totals.wavefronts, site.global.sectors - (site.global.bytes / sector_bytes));
}

class Analyzer : public TraceSink {
 public:
  explicit Analyzer(const AnalyzeOptions& options) : options_(options) {
    if (options.per_access) result_.accesses.emplace();
  }

  void begin_launch(const Launch& launch) override {
    launch_ = &launch;
    arch_ = launch.arch;
    if (options_.channels || options_.channel_interleave) {
      arch_.channels = options_.channels.value_or(arch_.channels);
      arch_.channel_interleave = options_.channel_interleave.value_or(arch_.channel_interleave);
      if (arch_.channels == 0 || arch_.channel_interleave == 0)
        throw Error("memory channels need both a count and an interleave");
      check_arch(arch_);
    }
    current_ = {
        .name = launch.name, .arch = arch_.name, .totals = no_totals(arch_), .partial = launch.partial};
    site_numbers_.clear();
  }

  void instruction(const Instruction& instruction) override {
    if (instruction.action == Action::note) add_note(result_.notes, instruction.text);
    if (is_unpriced(instruction)) tally_unpriced(instruction);
    if (!is_memory(instruction)) return;
    pending_.push_back({instruction, repeats_.executions(instruction)});
    // Others are counted apart; an access without lanes holds their place.
    accesses_.push_back(instruction.action == Action::shared && !is_copy(instruction) ? instruction.access
                                                                                      : Access{.mask = 0});
    if (pending_.size() == batch_size) flush();
  }

  void begin_group(std::uint64_t repeat) override { repeats_.enter(repeat); }
  void end_group() override { repeats_.leave(); }

  void end_launch() override {
    flush();
    for (SiteAnalysis& site : current_.sites) {
      if (site.access.empty()) site.access = site.global_access;
    }
    std::ranges::stable_sort(
        current_.sites, [](const SiteAnalysis& a, const SiteAnalysis& b) { return waste(a) > waste(b); });
    located(launch_->file, 0, [&] {
      add(result_.totals, current_.totals);
      add(result_.global, current_.global);
    });
    note_launch();
    result_.launches.push_back(std::move(current_));
  }

  Analysis finish() {
    const Totals& totals = result_.totals;
    if (totals.approximate > 0) {
      result_.notes.push_back(fmt::format(
          "{} outside the exact rule; figures marked ~ are approximate.",
          counted(totals.approximate, "execution") + (totals.approximate == 1 ? " lies" : " lie")));
    }
    if (totals.unknown > 0)
      result_.notes.emplace_back("The figures leave out what is unknown, so the true ones may be higher.");
    if (totals.min_wavefronts != totals.wavefronts) {
      result_.notes.push_back(fmt::format(
          "The hardware's choice of broadcast word is unspecified: the total lies between {} and {} "
          "wavefronts. The worst case is shown.",
          with_commas(totals.min_wavefronts), with_commas(totals.wavefronts)));
    }
    return std::move(result_);
  }

 private:
  struct Pending {
    Instruction instruction;
    std::uint64_t executions;
  };

  void flush() {
    costs_.resize(accesses_.size());
    count_batch(accesses_, costs_, arch_.rules);
    for (std::size_t i = 0; i < pending_.size(); ++i) {
      const Instruction& instruction = pending_[i].instruction;
      const Cost cost = is_copy(instruction) ? count(instruction, arch_.rules) : costs_[i];
      located(launch_->file, instruction.line, [&] { tally(instruction, pending_[i].executions, cost); });
    }
    pending_.clear();
    accesses_.clear();
  }

  void tally(const Instruction& instruction, std::uint64_t executions, const Cost& cost) {
    AccessAnalysis one{result_.launches.size(), instruction.line, instruction.warp.value_or(0),
                       site_label(instruction), describe(instruction)};
    SiteAnalysis& site = site_for(one.site);
    const auto name = [&](std::string& access) {
      if (access != one.access) access = access.empty() ? one.access : "mixed";
    };
    if (instruction.action == Action::shared) {
      name(site.access);
      one.shared = totals_of(instruction, cost, arch_);
      add(site.totals, *one.shared, executions);
      add(current_.totals, *one.shared, executions);
      if (executions > 0 && (!site.worst || badness(cost) > badness(site.worst_cost))) {
        site.worst = instruction;
        site.worst_cost = cost;
      }
    }
    if (is_global(instruction) || is_copy(instruction)) {
      name(site.global_access);
      const GlobalAccess access = global_side(instruction);
      const GlobalTotals totals = totals_of(access, arch_);
      add(site.global, totals, executions);
      add(current_.global, totals, executions);
      if (result_.accesses) one.global = footprint(access);
    }
    if (is_copy(instruction)) note_copy(instruction);
    if (result_.accesses) result_.accesses->push_back(std::move(one));
  }

  void tally_unpriced(const Instruction& instruction) {
    Totals one = no_totals(arch_);
    (instruction.action == Action::unknown ? one.unknown : one.not_modelled) = 1;
    SiteAnalysis& site = site_for(site_label(instruction));
    add(site.totals, one, repeats_.executions(instruction));
    add(current_.totals, one, repeats_.executions(instruction));
    add_note(site.reasons, instruction.text);
  }

  SiteAnalysis& site_for(const std::string& label) {
    const auto [entry, is_new] = site_numbers_.try_emplace(label, current_.sites.size());
    if (is_new) {
      const auto source = launch_->sources.find(label);
      current_.sites.push_back({.site = label,
                                .totals = no_totals(arch_),
                                .source = source == launch_->sources.end() ? "" : source->second});
    }
    return current_.sites[entry->second];
  }

  void note_copy(const Instruction& copy) {
    if (!copy.global)
      add_note(result_.notes,
               "A cp.async without global addresses is assumed to have a contiguous, aligned source.");
    if (copy.access.cache == Cache::cg) {
      add_note(result_.notes,
               "cp.async.cg bypasses the wavefront and conflict counters: it adds to the source-page figures "
               "only.");
    }
  }

  void note_launch() {
    if (current_.totals.instructions > 0) add_note(result_.notes, evidence_note(arch_, Scope::counts));
    if (!arch_.source_page)
      add_note(
          result_.notes,
          fmt::format("Nsight Compute does not profile {}, so it has no source-page figures.", arch_.name));
    if (!current_.global.channel_sectors.empty()) {
      add_note(
          result_.notes,
          fmt::format(
              "The channel spread assumes that blocks of {} bytes go to {} channels in turn, and that the "
              "addresses are physical. Real cards may hash addresses.",
              arch_.channel_interleave, arch_.channels));
    }
  }

  AnalyzeOptions options_;
  Analysis result_;
  const Launch* launch_ = nullptr;
  Arch arch_;
  LaunchAnalysis current_;
  std::unordered_map<std::string, std::size_t> site_numbers_;
  Repeats repeats_;
  std::vector<Pending> pending_;
  std::vector<Access> accesses_;
  std::vector<Cost> costs_;
};

}  // namespace

Analysis analyze(const Trace& trace, const AnalyzeOptions& options) {
  Analyzer analyzer(options);
  trace(analyzer);
  return analyzer.finish();
}

}  // namespace bankmodel
