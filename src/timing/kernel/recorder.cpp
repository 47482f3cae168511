#include "timing/kernel/recorder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "base/notes.hpp"
#include "isa/accesses.hpp"
#include "model/trace/queries.hpp"

namespace bankmodel::timed {
namespace {

using Tag = Detail::Tag;

/// Whether the instruction gives a result to a register.
bool returns_data(const sass::Line& line, const Scheduled& scheduled) {
  if (scheduled.kind == Kind::load) return true;
  return scheduled.kind == Kind::atomic && std::ranges::any_of(line.operands, [&](const sass::Operand& each) {
           return &each <= line.operands.data() + 1 && each.kind == sass::Operand::Kind::reg &&
                  each.index != sass::zero_register && !line.is(0, sass::Operand::Kind::address);
         });
}

/// What a line asks for before its addresses are known. An access that no lane runs asks for just this.
Demand bare_demand(const sass::Line& line, const Scheduled& scheduled) {
  const bool is_matrix = sass::is_among(line.opcode, "LDSM STSM");
  const int words = is_matrix ? sass::shared_access(line).value_or(Access{}).matrices
                              : std::max(1, sass::width_of(line) / 4);
  const bool is_wide = std::ranges::any_of(line.operands, &sass::Operand::wide);
  Demand demand{.wavefronts = line.opcode.ends_with('L') ? words : 0, .operands = is_wide ? 2 : 1};
  if (scheduled.kind == Kind::exchange) {
    // An arrival counts as soon as it has been through the banks.
    demand.return_beats = line.has("ARRIVE") ? 0 : 1;
    demand.operands = line.opcode == "SYNCS" ? 1 : 2;
    demand.wavefronts = line.opcode == "SYNCS" ? 0 : 1;
  } else if (scheduled.kind == Kind::after_copies) {
    demand.operands = 0;
  } else if (scheduled.kind == Kind::copy) {
    demand.operands = 3;
  } else if (scheduled.kind != Kind::load) {
    demand.operands += demand.store_beats = words;
  }
  if (returns_data(line, scheduled)) demand.return_beats = words;
  return demand;
}

/// L1 has the banks of shared memory, and lanes in different lines never share a wavefront of one bank.
int l1_wavefronts(const GlobalAccess& global, bool is_load, const BankRules& rules) {
  Access access{
      .op = is_load ? Op::load : Op::store, .width = std::min(global.width, 16), .mask = global.mask};
  for (int lane = 0; lane < warp_size; ++lane)
    access.addresses[lane] = static_cast<std::uint32_t>(global.addresses[lane]);
  return count(access, rules).wavefronts * (global.width / access.width);
}

}  // namespace

Recorder::Recorder(const sass::Program& program, const std::vector<Scheduled>& lines)
    : program_(&program), lines_(&lines), checked_to_(lines.size()), last_prices_(lines.size()) {
  recording_.prices.resize(warpgroup_warps);
  recording_.usual_prices.resize(lines.size());
  recording_.excess.resize(lines.size());
  for (const std::size_t line : program.reachable) {
    if (!is_queued(lines[line].kind)) continue;
    const Demand demand = bare_demand(program.listing.lines[line], lines[line]);
    recording_.usual_prices[line] = static_cast<std::uint32_t>(recording_.prices.size());
    recording_.prices.push_back({demand, demand});
  }
}

void Recorder::begin_launch(const Launch& launch) { launch_ = launch; }

void Recorder::begin_cluster(std::size_t warps) {
  recording_.clusters.push_back({.warps = std::vector<Course>(warps)});
  barriers_.clear();
}

void Recorder::check_lines(std::size_t first, std::size_t last) {
  for (line_ = first; line_ <= last; ++line_) {
    const sass::Line& line = program_->listing.lines[line_];
    const sass::Operation& operation = program_->operations[line_];
    if ((*lines_)[line_].kind == Kind::not_modelled)
      on_unknown("the time of " + line.opcode + " is not modelled");
    if (operation.repeats && operation.stores == 0 && !operation.synchronises)
      on_unknown("a loop waits for another warp to write, and only mbarriers and barriers are followed");
    if (sass::is_among(line.opcode, "LDL STL"))
      add_note(recording_.notes, "Local memory is taken to stay in L1.");
    if (line.opcode == "LDC" && line.operands.back().index != sass::zero_register)
      add_note(recording_.notes,
               "The lanes of a warp are taken to read the same constant, and to find it in the cache. Each "
               "further address would add about 22 cycles.");
  }
  checked_to_[first] = static_cast<std::uint32_t>(last + 1);
}

void Recorder::on_lines(int warp, std::size_t first, std::size_t last) {
  if (checked_to_[first] <= last) check_lines(first, last);
  ClusterCourse& cluster = recording_.clusters.back();
  course_ = &cluster.warps[warp];
  line_ = last;
  copied_ = 0;
  const auto end = static_cast<std::uint32_t>(last + 1);
  if (course_->runs.empty() || course_->runs.back().end != first)
    course_->runs.push_back({static_cast<std::uint32_t>(first), end});
  course_->runs.back().end = end;
  if (course_->steps > std::numeric_limits<std::uint32_t>::max() / 2)
    on_unknown("a warp runs too long to be replayed");
  course_->steps += static_cast<std::uint32_t>(end - first);
  cluster.steps += end - first;
}

void Recorder::on_usual_way(int warp, std::span<const std::size_t> lines) {
  add_note(recording_.notes,
           "The unknown operands of divisions and square roots are taken to be ordinary numbers. Zeros, "
           "infinities and extreme values would take longer.");
  for (const std::size_t line : lines) on_lines(warp, line, line);
}

void Recorder::on_parked() {
  const sass::Operation& operation = program_->operations[line_];
  if (operation.repeats && !operation.synchronises)
    on_unknown("a loop waits for a lock, and only mbarriers and barriers are followed");
  --course_->steps;
  --recording_.clusters.back().steps;
  if (--course_->runs.back().end == course_->runs.back().first) course_->runs.pop_back();
}

void Recorder::on_unknown(const std::string& why) {
  throw Untimed(fmt::format("at {}, {}", program_->where(line_), why));
}

void Recorder::add(Tag tag, std::uint32_t value, int count) {
  course_->details.push_back({course_->steps - 1, value, static_cast<std::uint16_t>(count), tag});
}

const Detail* Recorder::find(Tag tag, std::optional<std::uint32_t> value) const {
  for (auto each = course_->details.rbegin();
       each != course_->details.rend() && each->step + 1 == course_->steps; ++each) {
    if (each->tag == tag && each->value == value.value_or(each->value)) return &*each;
  }
  return nullptr;
}

bool Recorder::add_once(Tag tag, std::uint32_t value) {
  if (find(tag, value) != nullptr) return false;
  add(tag, value);
  return true;
}

/// The lanes of a generic access can go to several kinds of memory, and then their costs add up.
void Recorder::add_price(Price price) {
  if (const Detail* const first = find(Tag::price)) {
    const Price more = std::exchange(price, recording_.prices[first->value]);
    price.actual.wavefronts += more.actual.wavefronts;
    price.ideal.wavefronts += more.ideal.wavefronts;
  }
  std::uint32_t& number = last_prices_[line_];
  if (recording_.prices[number] != price) {
    const auto [entry, is_new] = price_numbers_.try_emplace(price, recording_.prices.size());
    if (is_new) recording_.prices.push_back(price);
    number = entry->second;
  }
  add(Tag::price, number);
}

void Recorder::instruction(const Instruction& instruction) {
  if (is_unknown_traffic(instruction) || instruction.action == Action::unknown) on_unknown(instruction.text);
  if (instruction.approximate && !is_copy(instruction))
    add_note(recording_.notes,
             "Timing decides how often some accesses run. They run as seldom as they can here, so the time "
             "may be too short.");
  switch (instruction.action) {
    case Action::shared: add_shared(instruction); break;
    case Action::global_load:
    case Action::global_store: on_global(global_side(instruction)); break;
    case Action::barrier:
      add(instruction.barrier_arrives_only ? Tag::arrival : Tag::barrier, instruction.barrier_id,
          instruction.barrier_count.value_or(0));
      break;
    case Action::wgmma: add_wgmma(instruction); break;
    case Action::tma_store:
    case Action::remote: {
      Demand demand = demand_of(instruction, launch_.arch.rules);
      if (instruction.action == Action::remote) demand.wavefronts += answering_turns(instruction.access);
      add_price({demand, demand});
      break;
    }
    case Action::not_modelled: on_unknown(instruction.text + " is not modelled"); break;
    default: break;
  }
}

void Recorder::add_shared(const Instruction& instruction) {
  if (!launch_.shared_bytes) footprint_.add(instruction);
  const BankRules& rules = launch_.arch.rules;
  const Cost cost = count(instruction, rules);
  const Demand& bare = recording_.prices[recording_.usual_prices[line_]].actual;
  Demand demand = demand_of(instruction.access, cost, rules);
  if (instruction.access.op == Op::atomic) demand.return_beats = bare.return_beats;
  if (is_copy(instruction)) {
    // Its data comes from L1 or from L2, and not over the bus from the registers.
    demand.store_beats = 0;
    const int tags = launch_.arch.chip.l1_tags;
    demand.wavefronts =
        ((add_touches(global_side(instruction)) + tags - 1) / tags) +
        (bypasses_counters(instruction.access) ? cost.source_wavefronts - cost.ideal : cost.wavefronts);
  }
  Price price{demand, demand};
  const int excess = bypasses_counters(instruction.access) ? cost.source_wavefronts - cost.ideal
                                                           : std::max(0, cost.wavefronts - cost.ideal);
  price.ideal.wavefronts -= excess;
  recording_.excess[line_] += excess;
  add_price(price);
}

void Recorder::add_wgmma(const Instruction& instruction) {
  if (recording_.usual_prices[line_] != 0) return;
  recording_.usual_prices[line_] = static_cast<std::uint32_t>(recording_.prices.size());
  for (int member = 0; member < warpgroup_warps; ++member) {
    const Demand demand = demand_of(instruction, launch_.arch.rules, member);
    recording_.prices.push_back({demand, demand});
  }
}

void Recorder::on_global(const GlobalAccess& access) {
  const Kind kind = (*lines_)[line_].kind;
  const int tags = launch_.arch.chip.l1_tags;
  Demand demand = recording_.prices[recording_.usual_prices[line_]].actual;
  demand.wavefronts = std::max((add_touches(access) + tags - 1) / tags,
                               l1_wavefronts(access, kind == Kind::load, launch_.arch.rules));
  add_price({demand, demand});
}

int Recorder::add_touches(const GlobalAccess& access) {
  struct Line {
    std::uint64_t address;
    unsigned sectors;
    int turns;
    int bytes;
  };
  std::array<Line, warp_size>
      lines;  // NOLINT(cppcoreguidelines-pro-type-member-init): `count` says how many are set
  int count = 0;
  const bool is_atomic = (*lines_)[line_].kind == Kind::atomic;
  for (int lane = 0; lane < warp_size; ++lane) {
    if (!detail::has_lane(access.mask, lane)) continue;
    const std::uint64_t address = access.addresses[lane];
    int place = count - 1;
    while (place >= 0 && lines[place].address != address / line_bytes) --place;
    if (place < 0) lines[place = count++] = {address / line_bytes, 0, 1, 0};
    lines[place].bytes += access.width;
    lines[place].sectors |= 1U << (address % line_bytes / sector_bytes);
    int turns = 1;
    for (int other = 0; is_atomic && other < lane; ++other)
      turns += detail::has_lane(access.mask, other) && access.addresses[other] == address ? 1 : 0;
    lines[place].turns = std::max(lines[place].turns, turns);
  }
  for (int place = 0; place < count; ++place)
    add_touch(lines[place].address, lines[place].sectors, lines[place].turns, lines[place].bytes);
  return count;
}

/// In a cycle, TMA moves what lies in one line of global memory and one of shared memory. It takes half as
/// long again if their sectors do not line up. A copy's rows are taken to be packed from the start of a line.
void Recorder::on_span(std::uint64_t address, std::uint64_t bytes) {
  const std::uint64_t shift = (copied_ - address) % line_bytes;
  copied_ += bytes;
  for (const std::uint64_t end = address + bytes; address < end;) {
    const std::uint64_t next = std::min(end, ((address / line_bytes) + 1) * line_bytes);
    const std::uint64_t first = address % line_bytes / sector_bytes;
    const std::uint64_t last = (next - 1) % line_bytes / sector_bytes;
    const int pieces = (address + shift) / line_bytes == (next - 1 + shift) / line_bytes ? 1 : 2;
    add_touch(address / line_bytes, (2U << last) - (1U << first),
              pieces * (shift % sector_bytes == 0 ? 2 : 3), static_cast<int>(next - address));
    address = next;
  }
}

void Recorder::add_touch(std::uint64_t line_address, unsigned sectors, int turns, int bytes) {
  const auto [entry, is_new] = line_numbers_.try_emplace(line_address, recording_.addresses.size());
  if (is_new) recording_.addresses.push_back(line_address * line_bytes);
  std::vector<Detail>& details = course_->details;
  if (details.empty() || details.back().tag != Tag::touches || details.back().step + 1 != course_->steps ||
      details.back().count == std::numeric_limits<std::uint16_t>::max())
    add(Tag::touches, static_cast<std::uint32_t>(course_->touches.size()));
  ++details.back().count;
  course_->touches.push_back(
      {entry->second, static_cast<std::uint8_t>(sectors), static_cast<std::uint8_t>(turns),
       static_cast<std::uint8_t>(std::min(bytes, sector_bytes * std::popcount(sectors)))});
}

void Recorder::on_signal(sass::BarrierKey barrier) {
  std::vector<std::uint32_t>& phases = recording_.clusters.back().phases;
  std::optional<std::uint32_t>& open = barriers_[barrier].open;
  if (!open) {
    open = phases.size();
    phases.push_back(0);
  }
  if (add_once(Tag::signal, *open)) ++phases[*open];
}

void Recorder::on_phase_end(sass::BarrierKey barrier) {
  BarrierPhases& phases = barriers_[barrier];
  if (phases.open) phases.ended = std::exchange(phases.open, std::nullopt);
}

void Recorder::on_wait(sass::BarrierKey barrier) {
  if (const std::optional<std::uint32_t> ended = barriers_[barrier].ended) add_once(Tag::wait, *ended);
}

}  // namespace bankmodel::timed
