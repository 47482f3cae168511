#include "model/arch/fields.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <type_traits>
#include <vector>

#include "base/defect.hpp"
#include "base/text.hpp"

namespace bankmodel {
namespace {

/// The member that a chain of member pointers leads to.
template <auto... path, class A>
auto& member(A& arch) {
  return (arch.*....*path);
}

template <auto... path>
constexpr ArchField field(std::string_view key, Scope scope, FieldType type, int least, int most,
                          std::string_view meaning) {
  return {key,
          scope,
          type,
          least,
          most,
          meaning,
          [](const Arch& arch) { return static_cast<int>(member<path...>(arch)); },
          [](Arch& arch, int value) {
            auto& target = member<path...>(arch);
            target = static_cast<std::remove_reference_t<decltype(target)>>(value);
          }};
}

template <auto value>
constexpr ArchField bank_size(std::string_view key, int least, int most, std::string_view meaning) {
  return field<&Arch::rules, value>(key, Scope::counts, FieldType::power_of_two, least, most, meaning);
}

template <auto value>
constexpr ArchField bank_flag(std::string_view key, std::string_view meaning) {
  return field<&Arch::rules, value>(key, Scope::counts, FieldType::flag, 0, 1, meaning);
}

template <auto value>
constexpr ArchField timing(std::string_view key, int least, int most, std::string_view meaning) {
  return field<&Arch::timing, value>(key, Scope::cycles, FieldType::number, least, most, meaning);
}

template <auto value>
constexpr ArchField limit(std::string_view key, int least, int most, std::string_view meaning) {
  return field<value>(key, Scope::limits, most == 1 ? FieldType::flag : FieldType::number, least, most,
                      meaning);
}

template <auto value>
constexpr ArchField core(std::string_view key, int least, int most, std::string_view meaning) {
  return field<&Arch::core, value>(key, Scope::time, FieldType::number, least, most, meaning);
}

template <auto value>
constexpr ArchField chip(std::string_view key, int least, int most, std::string_view meaning) {
  return field<&Arch::chip, value>(key, Scope::time, FieldType::number, least, most, meaning);
}

constexpr std::array fields{
    bank_size<&BankRules::banks>("banks", 16, 32, "banks of shared memory"),
    bank_size<&BankRules::bank_bytes>("bank_bytes", 4, 8, "consecutive bytes in one bank"),
    bank_size<&BankRules::row_bytes>("row_bytes", 64, 512, "bytes that one wavefront can serve"),
    bank_size<&BankRules::max_phase_lanes>("max_phase_lanes", 8, 32, "most lanes served together"),
    bank_flag<&BankRules::merge_pairs>("merge_pairs", "wide loads of paired lanes halve their phases"),
    bank_flag<&BankRules::merge_increments>("merge_increments", "increments of one word are served together"),
    bank_flag<&BankRules::single_broadcast>("single_broadcast", "a read pass broadcasts one word only"),
    bank_flag<&BankRules::quad_penalty>("quad_penalty", "16-byte accesses conflict one way more"),
    limit<&Arch::shared_bytes>("shared_bytes", 1024, 1 << 24, "shared memory per SM"),
    limit<&Arch::max_warps>("max_warps", 1, 64, "warps per SM"),
    limit<&Arch::max_blocks>("max_blocks", 0, 64, "blocks per SM; 0 if unknown"),
    limit<&Arch::block_shared_bytes>("block_shared_bytes", 0, 1 << 24,
                                     "shared memory per block; 0 if unknown"),
    limit<&Arch::reserved_shared_bytes>("reserved_shared_bytes", 0, 1 << 16, "the system's share, per block"),
    limit<&Arch::registers>("registers", 0, 1 << 24, "registers per SM; 0 if unknown"),
    limit<&Arch::atomic_bytes>("atomic_bytes", 0, 16, "widest shared exchange or cas"),
    limit<&Arch::ldmatrix>("ldmatrix", 0, 1, "has ldmatrix"),
    limit<&Arch::stmatrix>("stmatrix", 0, 1, "has stmatrix"),
    limit<&Arch::cp_async>("cp_async", 0, 1, "has cp.async"),
    limit<&Arch::source_page>("source_page", 0, 1, "Nsight Compute profiles it"),
    limit<&Arch::channels>("channels", 0, 1024, "memory channels; 0 if unknown"),
    limit<&Arch::channel_interleave>("channel_interleave", 0, 1 << 30, "consecutive bytes in one channel"),
    timing<&Timing::smsps>("smsps", 1, 8, "SMSPs; a warp runs on warp mod this"),
    timing<&Timing::issue_interval>("issue_interval", 1, 1000, "cycles between one warp's accesses"),
    timing<&Timing::matrix_loads_in_flight>("matrix_loads_in_flight", 1, 1000,
                                            "unconsumed ldmatrix per warp"),
    timing<&Timing::smsp_queue>("smsp_queue", 1, 1000, "instructions that an SMSP queues"),
    timing<&Timing::operand_cycles>("operand_cycles", 0, 1000, "cycles to read one register operand"),
    timing<&Timing::dispatch_interval>("dispatch_interval", 1, 1000, "cycles between instructions, whole SM"),
    timing<&Timing::sm_queue>("sm_queue", 1, 1000, "instructions between dispatch and return"),
    timing<&Timing::store_buffer>("store_buffer", 8, 10000, "registers of store data in flight"),
    timing<&Timing::credit_latency>("credit_latency", 0, 1000, "cycles until a freed entry is reused"),
    timing<&Timing::reorder_window>("reorder_window", 1, 1000, "oldest entries that may enter the banks"),
    timing<&Timing::bank_slots>("bank_slots", 1, 8, "instructions in the banks at once"),
    timing<&Timing::wavefront_cycles>("wavefront_cycles", 1, 1000,
                                      "cycles between one instruction's wavefronts"),
    timing<&Timing::return_latency>("return_latency", 0, 1000, "cycles from the return bus to first use"),
    timing<&Timing::barrier_interval>("barrier_interval", 0, 1000, "cycles to count one arrival"),
    timing<&Timing::barrier_latency>("barrier_latency", 1, 1000, "cycles from last arrival to release"),
    core<&Core::fp32_pipes>("fp32_pipes", 1, 2, "FP32 pipes of an SMSP; one also multiplies integers"),
    core<&Core::pipe_interval>("pipe_interval", 1, 1000, "cycles for a warp in a 16-lane pipe"),
    core<&Core::fp64_interval>("fp64_interval", 1, 1000, "cycles for a warp in the FP64 pipe"),
    core<&Core::special_interval>("special_interval", 1, 1000, "cycles for MUFU or a conversion"),
    core<&Core::special_latency>("special_latency", 1, 1000, "cycles until its result"),
    core<&Core::constant_interval>("constant_interval", 1, 1000, "cycles for LDC or S2R, whole SM"),
    core<&Core::constant_latency>("constant_latency", 1, 1000, "cycles until its result"),
    core<&Core::mma_interval>("mma_interval", 1, 1000, "cycles for an m16n8k16 of halves"),
    core<&Core::branch_interval>("branch_interval", 1, 1000, "cycles for a branch in its unit"),
    core<&Core::branch_latency>("branch_latency", 0, 1000, "cycles that a jump adds"),
    core<&Core::join_latency>("join_latency", 0, 1000, "cycles that lanes take to join again"),
    core<&Core::return_cycles>("return_cycles", 0, 1000, "cycles more for a jump through a register"),
    core<&Core::barrier_lead>("barrier_lead", 0, 1000, "cycles that arithmetic leaves a barrier early"),
    core<&Core::code_kib>("code_kib", 1, 65536, "the SM's instruction cache"),
    core<&Core::fetch_cycles>("fetch_cycles", 0, 10000, "cycles to fetch 128 bytes into it"),
    core<&Core::far_code_kib>("far_code_kib", 1, 65536, "the instruction cache behind that"),
    core<&Core::far_fetch_cycles>("far_fetch_cycles", 0, 10000, "cycles to fetch 128 bytes from beyond"),
    core<&Core::release_latency>("release_latency", 0, 1000, "cycles until sources can be overwritten"),
    core<&Core::fence_latency>("fence_latency", 0, 10000, "cycles for a fence within the SM"),
    core<&Core::error_barrier_cycles>("error_barrier_cycles", 0, 1000,
                                      "cycles of the check that follows a fence"),
    core<&Core::mbarrier_latency>("mbarrier_latency", 0, 1000,
                                  "cycles for an mbarrier beyond a shared access"),
    core<&Core::wgmma_queue>("wgmma_queue", 1, 1000, "wgmma that an SMSP queues"),
    core<&Core::wgmma_latency>("wgmma_latency", 0, 1000, "cycles from the tensor core to a wait's end"),
    core<&Core::wgmma_register_cycles>("wgmma_register_cycles", 0, 3,
                                       "of every 4, in which its sums take the registers"),
    core<&Core::tma_interval>("tma_interval", 0, 10000, "cycles for TMA to start a copy"),
    core<&Core::tma_bytes>("tma_bytes", 1, 10000, "bytes that it moves in a cycle at most"),
    core<&Core::tma_latency>("tma_latency", 0, 10000, "cycles until it has read what it stores"),
    chip<&Chip::sms>("sms", 0, 100000, "SMs; 0 if unknown"),
    chip<&Chip::clock_mhz>("clock_mhz", 1, 100000, "their clock"),
    chip<&Chip::gpc_sms>("gpc_sms", 1, 100000, "SMs of a GPC that large clusters can use"),
    chip<&Chip::unclustered_sms>("unclustered_sms", 0, 100000,
                                 "SMs that clusters of over 2 blocks leave idle"),
    chip<&Chip::launch_cycles>("launch_cycles", 0, 1000000, "cycles of a launch with no SM active"),
    chip<&Chip::start_cycles>("start_cycles", 0, 1000000, "cycles until the first instruction"),
    chip<&Chip::blocks_per_microsecond>("blocks_per_microsecond", 1, 1000000,
                                        "blocks that the whole GPU starts"),
    chip<&Chip::block_latency>("block_latency", 0, 100000, "cycles from a block's end to the next's start"),
    chip<&Chip::l1_kib>("l1_kib", 1, 1048576, "L1 and shared memory together"),
    chip<&Chip::l1_latency>("l1_latency", 0, 10000, "cycles of a hit beyond a shared load"),
    chip<&Chip::l1_tags>("l1_tags", 1, 32, "lines that L1 looks up in a cycle"),
    chip<&Chip::open_store_lines>("open_store_lines", 0, 256, "lines in which L1 merges stores"),
    chip<&Chip::link_read_bytes>("link_read_bytes", 1, 10000, "bytes a cycle from L2 to a lone SM"),
    chip<&Chip::link_write_bytes>("link_write_bytes", 1, 10000, "bytes a cycle from a lone SM to L2"),
    chip<&Chip::device_fence_latency>("device_fence_latency", 0, 10000,
                                      "cycles of a fence, besides its trip to L2"),
    chip<&Chip::cluster_latency>("cluster_latency", 0, 10000, "cycles for a cluster's barrier"),
    chip<&Chip::remote_latency>("remote_latency", 0, 10000, "cycles to another SM and back"),
    chip<&Chip::l2_kib>("l2_kib", 1, 16777216, "the size of L2"),
    chip<&Chip::l2_kept_percent>("l2_kept_percent", 1, 100, "the part of it that keeps a stream's data"),
    chip<&Chip::l2_read_bytes>("l2_read_bytes", 1, 10000, "bytes a cycle to each SM, if all read"),
    chip<&Chip::l2_common_bytes>("l2_common_bytes", 1, 10000, "the same, if all read the same lines"),
    chip<&Chip::in_step_sms>("in_step_sms", 0, 100000, "SMs whose reads of a line can merge by chance"),
    chip<&Chip::l2_write_bytes>("l2_write_bytes", 1, 10000, "bytes a cycle from each SM, if all write"),
    chip<&Chip::l2_latency>("l2_latency", 0, 10000, "cycles that L2's nearest slice adds to L1"),
    chip<&Chip::l2_spread>("l2_spread", 0, 10000, "cycles more to the farthest of that half"),
    chip<&Chip::far_latency>("far_latency", 0, 10000, "cycles more to the other half of L2"),
    chip<&Chip::atomic_units>("atomic_units", 1, 10000, "global atomics that L2 works on at once"),
    chip<&Chip::atomic_cycles>("atomic_cycles", 1, 10000, "cycles for one update of a line"),
    chip<&Chip::dram_gbps>("dram_gbps", 1, 1000000, "the peak bandwidth of DRAM, in GB/s"),
    chip<&Chip::dram_percent>("dram_percent", 1, 100, "the part of it that a stream gets"),
    chip<&Chip::dram_latency>("dram_latency", 0, 10000, "cycles that DRAM adds to L2 at the least"),
    chip<&Chip::dram_spread>("dram_spread", 0, 10000, "cycles more to its farthest channel"),
    chip<&Chip::dram_row_bytes>("dram_row_bytes", 0, 10000, "bytes that a read of a new row costs at least"),
    chip<&Chip::refresh_cycles>("refresh_cycles", 0, 10000, "cycles that a bank's refresh takes"),
    chip<&Chip::refresh_percent>("refresh_percent", 0, 100, "reads that meet one"),
    chip<&Chip::dram_queue_cycles>("dram_queue_cycles", 0, 10000, "cycles that a read waits at half load"),
    chip<&Chip::dram_turn_cycles>("dram_turn_cycles", 0, 10000,
                                  "cycles more, times the writes' share of time"),
    chip<&Chip::dram_turn_percent>("dram_turn_percent", 0, 1000, "what a write costs more among reads"),
    chip<&Chip::burst_cycles>("burst_cycles", 0, 100000, "cycles of its share that an SM can save up"),
};

}  // namespace

std::span<const ArchField> arch_fields() { return fields; }

const ArchField& arch_field(std::string_view key) {
  std::vector<std::string_view> keys;
  for (const ArchField& each : fields) {
    if (each.key == key) return each;
    keys.push_back(each.key);
  }
  throw Defect(unknown_word("profile value", key, keys));
}

Provenance provenance_of(const Arch& arch, const ArchField& field) {
  const auto found = arch.provenance.find(field.key);
  return found == arch.provenance.end() ? Provenance{} : found->second;
}

void check_arch(const Arch& arch) {
  for (const ArchField& each : fields) {
    const int value = each.get(arch);
    const bool power = each.type == FieldType::power_of_two;
    if (value < each.least || value > each.most ||
        (power && !std::has_single_bit(static_cast<unsigned>(value)))) {
      throw Defect(fmt::format("\"{}\" is {}, but must be {}from {} to {}", each.key, value,
                               power ? "a power of two " : "", each.least, each.most));
    }
  }
  if (arch.rules.row_bytes < arch.rules.banks * arch.rules.bank_bytes) {
    throw Defect(R"("row_bytes" must be at least "banks" x "bank_bytes")");
  }
  if (arch.rules.single_broadcast && arch.rules.max_phase_lanes > 16) {
    throw Defect(R"("single_broadcast" needs a "max_phase_lanes" of at most 16)");
  }
  if (arch.channels > 0 && (arch.channel_interleave == 0 || arch.channel_interleave % 32 != 0)) {
    throw Defect("the channel interleave must be a multiple of the 32-byte sector");
  }
}

std::optional<std::string> evidence_note(const Arch& arch, Scope scope) {
  std::size_t published = 0;
  std::vector<std::string> assumed;
  for (const ArchField& each : fields) {
    if (each.scope != scope) continue;
    const Evidence evidence = provenance_of(arch, each).evidence;
    if (evidence == Evidence::published) ++published;
    if (evidence == Evidence::assumed) assumed.emplace_back(each.key);
  }
  if (published == 0 && assumed.empty()) return std::nullopt;
  std::vector<std::string> parts;
  if (published > 0) parts.push_back(fmt::format("{} published", published));
  if (!assumed.empty()) {
    parts.push_back(
        fmt::format("{} assumed{}", assumed.size(), assumed.size() <= 3 ? " (" + joined(assumed) + ")" : ""));
  }
  return fmt::format("{} on {} rest on values not measured by this project: {}. `bankmodel arch` lists them.",
                     scope == Scope::counts ? "Counts" : "Cycles", arch.name, joined(parts));
}

}  // namespace bankmodel
