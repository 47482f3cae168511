#include "timing/kernel/schedule.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/defect.hpp"
#include "base/text.hpp"
#include "isa/written.hpp"

namespace bankmodel::timed {
namespace {

using sass::is_among;
using sass::Line;
using sass::Operand;
using sass::Pipe;

Kind kind_of(const Line& line, const sass::Operation& operation) {
  static constexpr auto kinds = std::to_array<std::pair<std::string_view, Kind>>(
      {{"LD LDG LDS LDL LDSM", Kind::load},
       {"ST STG STS STL STSM STAS REDAS", Kind::store},
       {"ATOM ATOMG ATOMS RED REDG", Kind::atomic},
       {"LDGSTS", Kind::copy},
       {"LDGDEPBAR ARRIVES", Kind::after_copies},
       {"SHFL MOVM SYNCS", Kind::exchange},
       {"BAR", Kind::barrier},
       {"DEPBAR", Kind::count_wait},
       {"HGMMA IGMMA QGMMA BGMMA", Kind::wgmma},
       {"UTMALDG", Kind::tma_load},
       {"UTMASTG UTMAREDG", Kind::tma_store},
       {"UTMACMDFLUSH", Kind::after_tma},
       {"ERRBAR CGAERRBAR", Kind::error_barrier},
       {"UCGABAR_ARV", Kind::cluster_arrival},
       {"NANOSLEEP SUST SURED SUATOM LDTM STTM UMEMSETS UGETNEXTWORKID", Kind::not_modelled}});
  const std::string& opcode = line.opcode;
  if (operation.pipe == Pipe::texture || opcode.starts_with("UTC")) return Kind::not_modelled;
  if (opcode.starts_with("UBLK") && opcode != "UBLKPF")
    return line.modifiers.size() > 1 && line.modifiers[1] == "G" ? Kind::tma_load : Kind::tma_store;
  if (opcode == "WARPGROUP" && line.has("DEPBAR")) return Kind::count_wait;
  if (opcode == "WARPGROUP" && line.has("ARRIVE")) return Kind::group_arrival;
  if (opcode == "MEMBAR") return line.has("CTA") ? Kind::block_fence : Kind::device_fence;
  if (opcode == "CCTL" && line.has("IVALL")) return Kind::invalidation;
  const auto* const found =
      std::ranges::find_if(kinds, [&](const auto& row) { return is_among(opcode, row.first); });
  return found == kinds.end() ? Kind::plain : found->second;
}

struct PipeUse {
  Unit unit = Unit::none;
  int interval = 0;
  int latency = 0;
  int reads = 0;  ///< From each register bank, where the operands are whole fragments.
};

bool has_wide_type(const Line& line) { return line.has("F64") || line.has("S64") || line.has("U64"); }

/// A tensor core's time goes by the bits of A that it multiplies with 8 columns.
PipeUse tensor_use(const Line& line, const Core& core) {
  if (line.opcode == "DMMA") {
    const std::vector<std::string> sizes = split(line.modifiers.empty() ? "" : line.modifiers[0], 'x');
    std::uint64_t products = 256;
    if (sizes.size() == 3)
      products = std::min<std::uint64_t>(
          8 * parse_unsigned(sizes[0]).value_or(8) * parse_unsigned(sizes[2]).value_or(4), 2048);
    const int interval = core.fp64_interval * static_cast<int>(products / 64);
    return {Unit::tensor, std::max(interval, 8 * core.fp64_interval), interval + core.special_latency};
  }
  const bool is_short = line.opcode == "HMMA" ? line.has("1684") || (line.has("1688") && !line.has("TF32"))
                                              : line.has("16816") || line.has("8816") || line.has("8832");
  const int reads = is_short ? 4 : 5;
  const int interval = is_short ? std::max(reads, core.mma_interval / 2) : core.mma_interval;
  return {Unit::tensor, interval, interval + core.special_latency, reads};
}

PipeUse pipe_use(const Line& line, Pipe pipe, const Core& core) {
  const std::string& opcode = line.opcode;
  const int interval = core.pipe_interval;
  const int latency = core.special_latency;
  if (opcode.starts_with('U') && pipe != Pipe::branch) return {Unit::uniform, interval, latency};
  switch (pipe) {
    case Pipe::integer: return {opcode == "VIADD" ? Unit::multiplier : Unit::integer, interval, latency};
    case Pipe::fp32:
      if (opcode.starts_with('F'))
        return {Unit::fp32, opcode.ends_with('2') ? 2 * interval : interval, latency};
      return {Unit::multiplier, line.has("WIDE") || line.has("HI") ? 2 * interval : interval, latency};
    case Pipe::fp16: return {line.has("MMA") ? Unit::tensor : Unit::multiplier, interval, latency};
    case Pipe::fp64: return {Unit::fp64, core.fp64_interval, core.fp64_interval + latency};
    case Pipe::special:
      return {
          Unit::special,
          has_wide_type(line) ? std::max(core.special_interval, core.fp64_interval) : core.special_interval,
          latency};
    case Pipe::tensor: return tensor_use(line, core);
    case Pipe::exchange:
      if (opcode.starts_with("CS2"))
        return {Unit::integer, line.has("32") ? interval : 2 * interval, latency};
      if (is_among(opcode, "R2UR CREDUX")) return {Unit::uniform, interval, latency};
      return {Unit::constant, interval, core.constant_latency + (opcode == "REDUX" ? latency / 2 : 0)};
    case Pipe::branch: return {Unit::branch, core.branch_interval, latency};
    default: return {Unit::none, 0, core.fence_latency};
  }
}

/// For each of three operands and each bank, the register that the reuse cache holds.
class ReuseCache {
 public:
  void read(const Line& line, unsigned reuse, Scheduled& scheduled) {
    const bool has_result = std::ranges::any_of(sass::written_by(line, true),
                                                [](int index) { return index < sass::first_predicate; });
    std::vector<const Operand*> sources;
    for (const Operand& operand : line.operands) {
      if (operand.kind != Operand::Kind::predicate) sources.push_back(&operand);
    }
    if (has_result && !sources.empty()) sources.erase(sources.begin());
    // The second of two operands is encoded in the second or the third place.
    if (sources.size() == 2) reuse |= reuse >> 1U & 2U;
    std::vector<int> read;
    for (std::size_t place = 0; place < std::min(sources.size(), held_.size()); ++place) {
      const int index = sources[place]->index;
      if (sources[place]->kind != Operand::Kind::reg || index >= sass::zero_register) continue;
      const bool is_held =
          std::exchange(held_[place][index % 2],
                        (reuse >> place & 1U) != 0 ? std::optional(index) : std::nullopt) == index;
      if (std::ranges::find(read, index) != read.end()) continue;
      read.push_back(index);
      for (int word = 0; word < (scheduled.unit == Unit::fp64 ? 2 : 1); ++word) {
        ++scheduled.all_reads[(index + word) % 2];
        if (!is_held) ++scheduled.reads[(index + word) % 2];
      }
    }
  }

 private:
  std::array<std::array<std::optional<int>, 2>, 3> held_;
};

void read_count_wait(const Line& line, Scheduled& scheduled) {
  if (line.operands.size() < 2) return;
  const std::string& name = line.operands[0].text;
  scheduled.counted_barrier = static_cast<std::uint8_t>(
      name.starts_with("SB") ? std::min<std::uint64_t>(parse_unsigned(name.substr(2)).value_or(0), 5)
                             : wgmma_barrier);
  scheduled.bound = static_cast<std::uint8_t>(std::clamp<std::int64_t>(line.operands[1].value, 0, 63));
}

Scheduled schedule_line(const Line& line, const sass::Control& control, const sass::Operation& operation,
                        const Core& core) {
  const auto barrier = [](std::optional<int> number) {
    return static_cast<std::uint8_t>(number.value_or(no_barrier));
  };
  Scheduled scheduled{.kind = kind_of(line, operation),
                      .stall = std::max(control.stall, 1),
                      .yields = control.yields,
                      .waits = static_cast<std::uint8_t>(control.waits),
                      .write_barrier = barrier(control.write_barrier),
                      .read_barrier = barrier(control.read_barrier),
                      .bypasses_l1 = line.has("BYPASS") || line.has("GPU") || line.has("SYS")};
  if (scheduled.kind == Kind::load)
    scheduled.write_cycles = static_cast<std::uint8_t>((operation.results.size() + 1) / 2);
  if (line.opcode == "SYNCS") scheduled.latency = static_cast<std::uint16_t>(core.mbarrier_latency);
  if (scheduled.kind == Kind::count_wait) read_count_wait(line, scheduled);
  if (scheduled.kind == Kind::wgmma && !line.operands.empty() && line.operands.back().text == "gsb0")
    scheduled.write_barrier = wgmma_barrier;
  if (scheduled.kind != Kind::plain) return scheduled;
  if (line.opcode == "BSYNC") scheduled.stall += core.join_latency;
  if (is_among(line.opcode, "RET BRX BRXU JMX")) scheduled.stall += core.return_cycles;
  const PipeUse use = pipe_use(line, operation.pipe, core);
  scheduled.unit = use.unit;
  scheduled.reads.fill(static_cast<std::uint8_t>(use.reads));
  scheduled.all_reads = scheduled.reads;
  scheduled.interval = static_cast<std::uint16_t>(use.interval);
  scheduled.latency = static_cast<std::uint16_t>(use.latency);
  return scheduled;
}

}  // namespace

std::vector<Scheduled> schedule_of(const sass::Program& program, const Core& core) {
  std::vector<Scheduled> lines(program.operations.size());
  ReuseCache cache;
  for (const std::size_t number : program.reachable) {
    const Line& line = program.listing.lines[number];
    if (!line.control)
      throw Defect(
          "the listing lacks the compiler's schedule; give the cubin, or a listing made with nvdisasm -hex");
    Scheduled& scheduled = lines[number] =
        schedule_line(line, *line.control, program.operations[number], core);
    if (scheduled.unit <= Unit::special) cache.read(line, line.control->reuse, scheduled);
  }
  return lines;
}

}  // namespace bankmodel::timed
