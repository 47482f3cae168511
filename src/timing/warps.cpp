#include "timing/warps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "bankmodel/error.hpp"
#include "base/text.hpp"

namespace bankmodel {
namespace {

using Kind = Cue::Kind;

constexpr int dependence_barriers = 6;
/// A loop's `ldmatrix` overwrites registers only after an instruction has read them.
constexpr Cycle use_cycles = 3;

}  // namespace

void Warps::Warp::stall(std::uint64_t Stalls::* reason, Cycle until) {
  if (until <= clock) return;
  stalls.*reason += until - clock;
  clock = until;
}

Warps::Warps(const Script& script, const Timing& timing, Sm& sm)
    : timing_(timing),
      pipe_(&sm.pipe()),
      all_(script.warp_set()),
      barriers_(&sm.barriers()),
      tensor_cores_(timing.smsps),
      sleeping_(all_) {
  static const std::vector<Cue> no_cues;
  for (int warp = 0; warp < static_cast<int>(std::bit_width(all_)); ++warp) {
    warps_.push_back({Cursor(script.warps.contains(warp) ? script.warps.at(warp) : no_cues)});
  }
}

void Warps::wake_due(Cycle now) {
  next_wake_ = never;
  for_each_warp(std::exchange(sleeping_, 0), [&](int warp) { advance(warp, now); });
}

void Warps::sleep(int warp) {
  sleeping_ |= only(warp);
  next_wake_ = std::min(next_wake_, warps_[warp].clock);
}

bool Warps::needs_results(const Warp& warp, const Cue& cue) const {
  if (cue.kind == Kind::wait) return warp.awaited > 0;
  if (cue.dependent && warp.loads > 0) return true;
  // The loads in flight take turns with the dependence barriers. Once a round, one needs a barrier again
  // before its registers.
  const int most = timing_.matrix_loads_in_flight;
  const bool lacks_barrier = warp.matrix_turn % most == dependence_barriers - 1;
  return cue.demand.is_matrix_load && warp.matrix_loads >= (lacks_barrier ? dependence_barriers : most);
}

/// Takes `number` through every cue that it can pass by `now`.
void Warps::advance(int number, Cycle now) {
  Warp& warp = warps_[number];
  warp.hold = Hold::none;
  while (warp.clock <= now) {
    const Cue* const cue = warp.cursor.cue();
    if (cue == nullptr || cue->kind == Kind::barrier) {
      if (cue != nullptr) warp.counted = barriers_->count_arrival(now);
      arrive(number, now);
      return;
    }
    if (needs_results(warp, *cue)) {
      warp.hold = Hold::results;
      return;
    }
    if (cue->kind != Kind::access) {
      if (cue->kind == Kind::delay) warp.stall(&Stalls::delay, warp.clock + cue->repeat);
      if (cue->kind == Kind::wait) warp.stall(&Stalls::load, warp.multiplied);
      warp.cursor.advance();
    } else if (cue->demand.tensor_cycles > 0 && !warp.has_tensor_core) {
      book_tensor_core(number, cue->demand.tensor_cycles, now);
    } else if (warp.next_issue > now) {
      warp.stall(&Stalls::issue_interval, warp.next_issue);
    } else {
      ready_ |= only(number);
      return;
    }
  }
  sleep(number);
}

/// The warp issues when its SMSP's tensor core has finished what was booked before.
void Warps::book_tensor_core(int number, int cycles, Cycle now) {
  Warp& warp = warps_[number];
  TensorCore& core = tensor_cores_[number % timing_.smsps];
  warp.next_issue = std::max({now, warp.next_issue, core.free});
  warp.multiplied = core.free = warp.next_issue + cycles;
  warp.has_tensor_core = true;
  core.busy += cycles;
}

/// At a barrier or at its end. Others may go past a barrier only once this warp's accesses are ahead of
/// theirs.
void Warps::arrive(int number, Cycle now) {
  Warp& warp = warps_[number];
  warp.hold = warp.queued > 0 ? Hold::own_queue : Hold::none;
  if (warp.queued > 0) return;
  const Cue* const cue = warp.cursor.cue();
  release(cue == nullptr ? barriers_->leave(number, now)
                         : barriers_->arrive(number, cue->barrier, warp.counted, now));
  if (cue != nullptr && !cue->barrier.waits) pass_barrier(number, now + 1);
}

void Warps::release(const Barriers::Release& release) {
  if (release.warps != 0) pipe_->fence();
  for_each_warp(release.warps, [&](int number) { pass_barrier(number, release.of(number)); });
}

void Warps::pass_barrier(int number, Cycle at) {
  warps_[number].stall(&Stalls::barrier, at);
  warps_[number].cursor.advance();
  sleep(number);
}

const Cue& Warps::issue(int number, Cycle now) {
  Warp& warp = warps_[number];
  const Cue& cue = *warp.cursor.cue();
  warp.stall(&Stalls::queue_full, now);
  warp.clock = now + 1;
  warp.next_issue = now + timing_.issue_interval;
  warp.has_tensor_core = false;
  if (!cue.demand.is_outbound)
    warp.bank_cycles += static_cast<Cycle>(cue.demand.wavefronts) * timing_.wavefront_cycles;
  ++warp.instructions;
  ++warp.queued;
  warp.loads += cue.demand.return_beats > 0 ? 1 : 0;
  warp.matrix_turn += cue.demand.is_matrix_load ? 1 : 0;
  warp.matrix_loads += cue.demand.is_matrix_load ? 1 : 0;
  warp.awaited += cue.demand.is_awaited ? 1 : 0;
  warp.cursor.advance();
  ready_ &= ~only(number);
  sleep(number);
  return cue;
}

void Warps::dispatched(int number, Cycle now) {
  Warp& warp = warps_[number];
  if (--warp.queued == 0 && warp.hold == Hold::own_queue) arrive(number, now);
}

void Warps::completed(const Request& request, Cycle now) {
  Warp& warp = warps_[request.warp];
  warp.last_done = now;
  warp.loads -= request.demand->return_beats > 0 ? 1 : 0;
  warp.matrix_loads -= request.demand->is_matrix_load ? 1 : 0;
  warp.awaited -= request.demand->is_awaited ? 1 : 0;
  if (warp.hold != Hold::results) return;
  const Cue& cue = *warp.cursor.cue();
  const bool reuses = cue.demand.is_matrix_load && !cue.dependent && !needs_results(warp, cue);
  warp.stall(&Stalls::load, now + (reuses ? use_cycles : 0));
  advance(request.warp, now);
}

void Warps::report_deadlock(const std::string& file) const {
  const WarpSet stuck = barriers_->running_with(std::countr_zero(barriers_->running()));
  const Cue& first = *warps_[std::countr_zero(stuck)].cursor.cue();
  std::vector<std::string> here;
  std::vector<std::string> elsewhere;
  for_each_warp(stuck, [&](int warp) {
    const int id = warps_[warp].cursor.cue()->barrier.id;
    if (id == first.barrier.id) {
      here.push_back(std::to_string(warp));
    } else {
      elsewhere.push_back(fmt::format("warp {} waits at barrier {}", warp, id));
    }
  });
  const int needed = first.barrier.count > 0 ? first.barrier.count : std::popcount(stuck);
  throw Error(
      file, first.line,
      fmt::format("barrier {} can never open: it needs {}, but only {} {} reached it; {}", first.barrier.id,
                  counted(needed, "warp"), here.size() == 1 ? "warp" : "warps", joined(here),
                  elsewhere.empty() ? "no other warp is still running" : joined(elsewhere)));
}

std::vector<WarpSimulation> Warps::results(const std::string& file) const {
  if (barriers_->running() != 0) report_deadlock(file);
  std::vector<WarpSimulation> results;
  for_each_warp(all_, [&](int number) {
    Warp warp = warps_[number];
    warp.stall(&Stalls::drain, std::max(warp.last_done, warp.multiplied));
    results.push_back({number, number % timing_.smsps, warp.instructions, warp.clock, warp.stalls});
  });
  return results;
}

}  // namespace bankmodel
