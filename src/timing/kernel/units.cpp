// What each kind of instruction sets off in the SM's units, and when its warp hears of it.
#include <algorithm>
#include <bit>

#include "model/trace/queries.hpp"
#include "timing/kernel/processor.hpp"

namespace bankmodel::timed {
namespace {

/// Measured. The SM checks one warp for errors in this many cycles.
constexpr double error_check_interval = 5;

bool has(std::span<const Detail> details, Detail::Tag tag) {
  return std::ranges::find(details, tag, &Detail::tag) != details.end();
}

void raise(Warp& warp, int barrier, Reason reason) {
  if (barrier != no_barrier) warp.boards[barrier].raise(reason);
}

void settle(Warp& warp, int barrier, Cycle due) {
  if (barrier != no_barrier) warp.boards[barrier].settle(due);
}

void finish_at(Warp& warp, int barrier, Reason reason, Cycle due) {
  raise(warp, barrier, reason);
  settle(warp, barrier, due);
}

}  // namespace

void Processor::execute(int smsp, int number, const Scheduled& line, Cycle now) {
  Warp& warp = warps_[number];
  const std::span<const Detail> details = warp.cursor.details();
  if (is_queued(line.kind)) {
    const bool is_global = line.kind == Kind::after_copies || has(details, Detail::Tag::touches);
    raise(warp, line.read_barrier, Reason::queue_full);
    raise(warp, line.write_barrier, is_global ? Reason::global_memory : Reason::shared_memory);
    enqueue(smsp, number, demand_for(warp), {&line, details}, now);
    return;
  }
  const Chip& chip = stage_->arch.chip;
  Cycle done = now + line.latency;
  if (line.unit == Unit::constant)
    done += static_cast<Cycle>(constants_.serve(static_cast<double>(now), core_->constant_interval));
  Cycle read = now + core_->release_latency;
  switch (line.kind) {
    case Kind::wgmma:
      ++warp.in_flight;
      raise(warp, line.write_barrier, Reason::wgmma);
      finish_at(warp, line.read_barrier, Reason::wgmma, read);
      schedulers_[smsp].wgmmas.push({number, warp.cursor.line(), warp.group_arrived});
      return;
    case Kind::group_arrival: join_group(number, now); break;
    case Kind::tma_load:
    case Kind::tma_store: start_tma(smsp, number, line, now); break;
    case Kind::after_tma: done = read = std::max(read, warp.tma_done); break;
    case Kind::cluster_arrival:
      signal(warp, details, sm_.barriers().count_arrival(now) + chip.cluster_latency);
      break;
    case Kind::block_fence: stall(warp, Reason::fence, now + core_->fence_latency); break;
    case Kind::device_fence:
      stall(warp, Reason::fence, std::max(warp.memory_done + core_->fence_latency, memory_.fence(now)));
      break;
    case Kind::error_barrier:
      stall(warp, Reason::fence,
            now + core_->error_barrier_cycles +
                static_cast<Cycle>(error_checks_.serve(static_cast<double>(now), error_check_interval)));
      break;
    case Kind::invalidation: memory_.invalidate(); break;
    default: break;
  }
  finish_at(warp, line.read_barrier,
            line.kind == Kind::after_tma ? Reason::global_memory : Reason::other_result, read);
  finish_at(warp, line.write_barrier, Reason::other_result, done);
}

const Demand& Processor::demand_for(const Warp& warp) const {
  const std::uint32_t line = warp.cursor.line();
  std::uint32_t number = stage_->recording.usual_prices[line];
  for (const Detail& detail : warp.cursor.details()) {
    if (detail.tag == Detail::Tag::price) number = detail.value;
  }
  const Price& price = stage_->recording.prices[number];
  return stage_->cured[line] ? price.ideal : price.actual;
}

void Processor::enqueue(int smsp, int number, const Demand& demand, const Flight& flight, Cycle now) {
  if (free_flights_.empty()) {
    free_flights_.push_back(static_cast<std::uint32_t>(flights_.size()));
    flights_.emplace_back();
  }
  flights_[free_flights_.back()] = flight;
  sm_.issue(sm_.sub_cores()[smsp], number, demand, free_flights_.back(), now);
  free_flights_.pop_back();
  ++in_flight_;
  if (flight.line->kind == Kind::wgmma) return;
  ++warps_[number].queued;
  ++warps_[number].in_flight;
}

/// TMA works through one copy after another.
void Processor::start_tma(int smsp, int number, const Scheduled& line, Cycle now) {
  Warp& warp = warps_[number];
  const std::span<const Detail> details = warp.cursor.details();
  if (details.empty()) return;
  double cycles = core_->tma_interval;
  double bytes = 0;
  for (const Detail& detail : details) {
    if (detail.tag != Detail::Tag::touches) continue;
    for (const Touch& touch : warp.cursor.touches(detail)) {
      cycles += touch.turns / 2.0;
      bytes += touch.bytes;
    }
  }
  cycles = std::max(cycles, bytes / core_->tma_bytes);
  const Cycle start = now + static_cast<Cycle>(tma_.serve(static_cast<double>(now), cycles));
  const auto finish = static_cast<Cycle>(tma_.free());
  Cycle done = start;
  for (const Detail& detail : details) {
    if (detail.tag != Detail::Tag::touches) continue;
    const std::span<const Touch> touches = warp.cursor.touches(detail);
    done = std::max(done, line.kind == Kind::tma_load ? memory_.load(touches, true, start)
                                                      : memory_.store(touches, false, start));
  }
  if (line.kind == Kind::tma_load) {
    // Where TMA is slower than the link, its last request leaves that much later.
    signal(warp, details,
           done + static_cast<Cycle>(std::max(0.0, cycles - (bytes / stage_->arch.chip.link_read_bytes))));
    return;
  }
  warp.sent = warp.tma_done = std::max({finish, memory_.sent(), memory_.next_store()}) + core_->tma_latency;
  enqueue(smsp, number, demand_for(warp), {&line, details}, now);
}

void Processor::join_group(int number, Cycle now) {
  ++warps_[number].group_arrivals;
  if (!has_group_arrived(number)) return;
  for (Warp& warp : warpgroup_of(number)) warp.group_arrived = now;
  ++stage_->ended_phases;
}

/// The four tensor cores share an operand, so they all prefer the same warpgroup: the one that arrived first.
void Processor::start_wgmma(int smsp, Cycle now) {
  Scheduler& scheduler = schedulers_[smsp];
  if (scheduler.pipes.free(Unit::tensor) > now || !sm_.sub_cores()[smsp].load_store.has_room()) return;
  int first = 0;
  for (int place = 1; place < scheduler.wgmmas.size(); ++place) {
    if (scheduler.wgmmas[place].since < scheduler.wgmmas[first].since) first = place;
  }
  const auto [number, line, since] = scheduler.wgmmas.take(first);
  const Recording& recording = stage_->recording;
  const Demand& demand = recording.prices[recording.usual_prices[line] + (number % warpgroup_warps)].actual;
  scheduler.pipes.multiply(now, demand.tensor_cycles);
  enqueue(smsp, number, demand, {lines_ + line, {}, scheduler.pipes.free(Unit::tensor)}, now);
}

void Processor::dispatched(const Request& request, Cycle now) {
  const Scheduled& line = *flights_[request.site].line;
  if (line.kind == Kind::wgmma) return;
  Warp& warp = warps_[request.warp];
  if (is_queued(line.kind)) settle(warp, line.read_barrier, now + core_->release_latency);
  if (--warp.queued == 0 && warp.hold == Warp::Hold::own_queue) {
    arrive(request.warp, now);
  } else if (warp.hold == Warp::Hold::results && line.read_barrier != no_barrier) {
    advance(request.warp, now);
  }
}

void Processor::completed(const Request& request, Cycle now) {
  const Flight& flight = flights_[request.site];
  const Scheduled& line = *flight.line;
  Warp& warp = warps_[request.warp];
  free_flights_.push_back(request.site);
  --in_flight_;
  --warp.in_flight;
  Cycle done = now;
  schedulers_[request.warp % schedulers_.size()].pipes.write_back(line.write_cycles, now);
  if (line.kind == Kind::wgmma) {
    done = std::max(now, flight.earliest) + core_->wgmma_latency;
  } else if (line.kind == Kind::after_copies) {
    done = std::max(now, warp.copies_done);
  } else if (line.kind == Kind::exchange) {
    done = now + line.latency;
  } else if (request.demand->is_outbound) {
    done = now + stage_->arch.chip.remote_latency;
  } else if (flight.details.size() > 1) {
    done = reach_memory(warp, flight, now);
  }
  if (line.kind != Kind::tma_store) settle(warp, line.write_barrier, done);
  signal(warp, flight.details, done);
  if (warp.hold == Warp::Hold::results) advance(request.warp, now);
}

Cycle Processor::reach_memory(Warp& warp, const Flight& flight, Cycle now) {
  const Scheduled& line = *flight.line;
  Cycle done = now;
  for (const Detail& detail : flight.details) {
    if (detail.tag != Detail::Tag::touches) continue;
    const std::span<const Touch> touches = warp.cursor.touches(detail);
    if (line.kind == Kind::store || line.kind == Kind::atomic) {
      const double sent_before = memory_.sent_cycles();
      done = memory_.store(touches, line.kind == Kind::atomic, now);
      warp.memory_done = std::max(warp.memory_done, done);
      Cycle sectors = 0;
      for (const Touch& touch : touches) sectors += std::popcount(touch.sectors);
      sm_.pipe().lend(
          std::min(sectors, static_cast<Cycle>(std::max(0.0, memory_.sent_cycles() - sent_before))), now);
      warp.sent = std::max(memory_.sent(), memory_.next_store());
    } else {
      done = memory_.load(touches, line.bypasses_l1, now);
    }
  }
  // A copy has not been on the return bus, and goes through as much again.
  if (line.kind == Kind::copy)
    warp.copies_done = std::max(warp.copies_done, done + stage_->arch.timing.return_latency);
  return done;
}

void Processor::signal(Warp& warp, std::span<const Detail> details, Cycle at) {
  for (const Detail& detail : details) {
    if (detail.tag == Detail::Tag::signal && warp.phases->signal(detail.value, at)) ++stage_->ended_phases;
  }
}

}  // namespace bankmodel::timed
