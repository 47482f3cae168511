#include "model/arch/profiles.hpp"

#include <algorithm>
#include <initializer_list>
#include <string>
#include <utility>

#include "bankmodel/core/access.hpp"
#include "base/text.hpp"
#include "model/arch/cards.hpp"
#include "model/arch/fields.hpp"

namespace bankmodel {
namespace {

constexpr int kib = 1024;

constexpr std::string_view guide = "CUDA C Programming Guide, \"Compute Capabilities\"";
constexpr std::string_view cccl = "NVIDIA CCCL, cuda/__device/arch_traits.h";
constexpr std::string_view occupancy = "CUDA Toolkit 13.0, cuda_occupancy.h";
constexpr std::string_view ptx_isa = "PTX ISA, target notes of each instruction";
constexpr std::string_view sass_notes = "github.com/cicuvc/nvidia-sass-document";

/// What one SM holds.
struct Capacity {
  int shared_kib;
  int block_kib;  ///< The part of it that one block can have.
  int warps;
  int blocks;
  int kilo_registers = 64;
};

/// The card that stands for a generation when whole kernels are timed.
struct Card {
  std::string_view source;
  int sms;
  int clock_mhz;
  int l1_kib;
  int l2_mib;
  int dram_gbps;
  // For one SM and cycle.
  int fp32_lanes;
  int fp64_lanes;
  int tensor_products;  ///< Of halves, summed in FP32.
};

constexpr Card t4{"specifications of the Tesla T4", 40, 1590, 96, 4, 320, 64, 2, 512};
constexpr Card a100{"specifications of the A100 SXM 40 GB", 108, 1410, 192, 40, 1555, 64, 32, 1024};
constexpr Card rtx3090{"specifications of the RTX 3090", 82, 1695, 128, 6, 936, 128, 2, 256};
constexpr Card rtx4090{"specifications of the RTX 4090", 128, 2520, 128, 72, 1008, 128, 2, 256};
constexpr Card rtx5090{"specifications of the RTX 5090", 170, 2407, 128, 96, 1792, 128, 2, 256};

/// Builds a profile from another, recording the evidence for each value it sets.
class Builder {
 public:
  using Values = std::initializer_list<std::pair<std::string_view, int>>;

  Builder(Arch base, std::string_view name) : arch_(std::move(base)) { arch_.name = name; }

  Builder& set(Evidence evidence, std::string_view source, Values values) {
    for (const auto& [key, value] : values) {
      arch_field(key).set(arch_, value);
      arch_.provenance[std::string(key)] = {evidence, std::string(source)};
    }
    return *this;
  }
  Builder& published(std::string_view source, Values values) {
    return set(Evidence::published, source, values);
  }
  Builder& assumed(std::string_view reason, Values values) { return set(Evidence::assumed, reason, values); }

  /// Keeps the values in `scope`, on other evidence.
  Builder& relabel(Scope scope, Evidence evidence, std::string_view source) {
    for (const ArchField& field : arch_fields()) {
      if (field.scope == scope) set(evidence, source, {{field.key, field.get(arch_)}});
    }
    return *this;
  }

  Builder& capacity(Evidence evidence, std::string_view source, const Capacity& sm) {
    return set(evidence, source,
               {{"shared_bytes", sm.shared_kib * kib},
                {"block_shared_bytes", sm.block_kib * kib},
                {"max_warps", sm.warps},
                {"max_blocks", sm.blocks},
                {"registers", sm.kilo_registers * kib}});
  }
  Builder& capacity(std::string_view source, const Capacity& sm) {
    return capacity(Evidence::published, source, sm);
  }
  Builder& usual_capacity(const Capacity& sm) {
    return capacity(Evidence::assumed, "the size commonly quoted for the generation", sm);
  }

  Builder& card(const Card& card) {
    constexpr int sm_lanes = 4 * warp_size;
    constexpr int mma_products = 4 * 16 * 8 * 16;
    return published(card.source, {{"sms", card.sms},
                                   {"clock_mhz", card.clock_mhz},
                                   {"l1_kib", card.l1_kib},
                                   {"l2_kib", card.l2_mib * kib},
                                   {"dram_gbps", card.dram_gbps},
                                   {"fp32_pipes", card.fp32_lanes / 64},
                                   {"fp64_interval", sm_lanes / card.fp64_lanes},
                                   {"mma_interval", mma_products / card.tensor_products}});
  }
  Builder& undivided_l2() {
    return assumed("its L2 has no halves", {{"far_latency", 0}, {"l2_kept_percent", 100}});
  }

  [[nodiscard]] Arch done() const { return arch_; }

 private:
  Arch arch_;
};

Arch hopper() {
  return Builder({}, "sm_90")
      .relabel(Scope::counts, Evidence::measured, "hardware counters on H100 and H200")
      .relabel(Scope::cycles, Evidence::measured, "timing on H100")
      .set(Evidence::measured, "fitted to timings of mixed programs on H100",
           {{"store_buffer", Timing{}.store_buffer},
            {"credit_latency", Timing{}.credit_latency},
            {"matrix_loads_in_flight", Timing{}.matrix_loads_in_flight}})
      .relabel(Scope::time, Evidence::measured, "microbenchmarks on H100 SXM")
      .published("specifications of the H100 SXM", {{"sms", Chip{}.sms},
                                                    {"l1_kib", Chip{}.l1_kib},
                                                    {"l2_kib", Chip{}.l2_kib},
                                                    {"dram_gbps", Chip{}.dram_gbps}})
      .set(Evidence::measured, "fitted to the streaming microbenchmarks on H100 SXM",
           {{"dram_queue_cycles", Chip{}.dram_queue_cycles},
            {"dram_turn_cycles", Chip{}.dram_turn_cycles},
            {"dram_turn_percent", Chip{}.dram_turn_percent}})
      .set(Evidence::measured, "fitted to the microbenchmarks of partial stores on H100 SXM",
           {{"open_store_lines", Chip{}.open_store_lines}})
      .set(Evidence::measured, "microbenchmarks on H200", {{"in_step_sms", Chip{}.in_step_sms}})
      .assumed("no microbenchmark isolates it", {{"gpc_sms", Chip{}.gpc_sms},
                                                 {"burst_cycles", Chip{}.burst_cycles},
                                                 {"code_kib", Core{}.code_kib},
                                                 {"far_code_kib", Core{}.far_code_kib},
                                                 {"release_latency", Core{}.release_latency},
                                                 {"wgmma_queue", Core{}.wgmma_queue}})
      .capacity(cccl, {228, 227, 64, 32})
      .published(cccl, {{"reserved_shared_bytes", kib}})
      .published(ptx_isa, {{"atomic_bytes", 16}, {"ldmatrix", 1}, {"stmatrix", 1}, {"cp_async", 1}})
      .set(Evidence::measured, "Nsight Compute 2025.3 on H100", {{"source_page", 1}})
      .assumed("no address map is published", {{"channels", 0}, {"channel_interleave", 0}})
      .done();
}

/// Any generation from 5.0 on: the banks of sm_90, and its pipeline for want of measurements.
Builder like_hopper(std::string_view name) {
  Builder builder(hopper(), name);
  builder.relabel(Scope::cycles, Evidence::assumed, "as on sm_90")
      .relabel(Scope::time, Evidence::assumed, "as on sm_90")
      .assumed("no card was chosen to stand for it", {{"sms", 0}, {"unclustered_sms", 0}})
      .relabel(Scope::counts, Evidence::published, guide)
      .assumed("as on sm_90", {{"merge_pairs", 1}, {"merge_increments", 1}, {"source_page", 1}});
  return builder;
}

Builder before_hopper(std::string_view name) {
  return like_hopper(name).published(ptx_isa, {{"atomic_bytes", 8}, {"stmatrix", 0}});
}

Builder before_ampere(std::string_view name) {
  return before_hopper(name)
      .published(ptx_isa, {{"cp_async", 0}, {"ldmatrix", 0}})
      .published(cccl, {{"reserved_shared_bytes", 0}})
      .assumed("ptxas emits ATOMS.POPC.INC from sm_80 on", {{"merge_increments", 0}});
}

Builder before_volta(std::string_view name) {
  return before_ampere(name)
      .assumed(
          "as on sm_90; github.com/NervanaSystems/maxas/issues/8 has 16-byte loads in 2 transactions at best",
          {{"merge_pairs", 1}})
      .assumed("Nsight Compute needs 7.0", {{"source_page", 0}});
}

Builder before_maxwell(std::string_view name) {
  return before_volta(name)
      .published(guide, {{"merge_pairs", 0}, {"merge_increments", 0}})
      .assumed("shared atomics are loops around a lock", {{"atomic_bytes", 0}});
}

/// 1.x and 2.x serve one pass every 2 cycles.
Builder slow_banks(std::string_view name, int schedulers) {
  return before_maxwell(name).published(guide,
                                        {{"smsps", schedulers}, {"bank_slots", 1}, {"wavefront_cycles", 2}});
}

Builder kepler(std::string_view name, int bank_bytes) {
  return before_maxwell(name)
      .usual_capacity({48, 48, 64, 16})
      .published(guide, {{"bank_bytes", bank_bytes}, {"row_bytes", 256}});
}

Builder consumer(Builder builder, int blocks) {
  return builder.capacity(cccl, {100, 99, 48, blocks})
      .assumed("as on sm_120", {{"dispatch_interval", 2}, {"smsp_queue", 5}});
}

std::vector<Profile> make_profiles() {
  std::vector<Profile> profiles{
      {slow_banks("sm_13", 1)
           .usual_capacity({16, 16, 32, 8, 16})
           .published(guide,
                      {{"banks", 16}, {"row_bytes", 64}, {"max_phase_lanes", 16}, {"single_broadcast", 1}})
           .done(),
       {"1.0", "1.1", "1.2", "1.x"}},
      {slow_banks("sm_20", 2)
           .capacity(guide, {48, 48, 48, 8, 32})
           .published(guide, {{"quad_penalty", 1}})
           .done(),
       {"2.1", "2.x"}},
      {kepler("sm_35", 4).done(), {"3.0", "3.2", "3.x"}},
      {kepler("sm_35", 4)
           .assumed("a 384-bit bus of 64-bit partitions", {{"channels", 6}})
           .assumed("as on G80; no map is published", {{"channel_interleave", 256}})
           .done(),
       {},
       {"K40", "K40c", "K40m"},
       false,
       "Kepler"},
      {kepler("sm_35_8byte", 8).done()},
      {kepler("sm_37", 4).usual_capacity({112, 48, 64, 16, 128}).done()},
      {before_volta("sm_50").usual_capacity({64, 48, 64, 32}).done(), {"5.3", "5.x"}},
      {before_volta("sm_52").usual_capacity({96, 48, 64, 32}).done()},
      {before_volta("sm_60").capacity(cccl, {64, 48, 64, 32}).published(occupancy, {{"smsps", 2}}).done(),
       {"6.x"}},
      {before_volta("sm_61").capacity(cccl, {96, 48, 64, 32}).done()},
      {before_volta("sm_62").capacity(cccl, {64, 48, 64, 32}).done()},
      {before_ampere("sm_70").capacity(cccl, {96, 96, 64, 32}).done(), {"7.2"}},
      {before_ampere("sm_75")
           .capacity(cccl, {64, 64, 32, 16})
           .published(ptx_isa, {{"ldmatrix", 1}})
           .card(t4)
           .undivided_l2()
           .done()},
      {before_hopper("sm_80").capacity(cccl, {164, 163, 64, 32}).card(a100).done()},
      {consumer(before_hopper("sm_86"), 16).card(rtx3090).undivided_l2().done()},
      {before_hopper("sm_87").capacity(cccl, {164, 163, 48, 16}).done()},
      {consumer(before_hopper("sm_88"), 16).done()},
      {consumer(before_hopper("sm_89"), 24).card(rtx4090).undivided_l2().done()},
      {hopper()},
      {like_hopper("sm_100")
           .assumed("B200, as commonly quoted",
                    {{"sms", 148}, {"clock_mhz", 1965}, {"l2_kib", 126 * kib}, {"dram_gbps", 8000}})
           .done(),
       {"10.3"}},
      {like_hopper("sm_110").capacity(cccl, {228, 227, 48, 24}).done(), {"10.1"}},
      {consumer(like_hopper("sm_120"), 24)
           .published(sass_notes, {{"merge_pairs", 1}, {"dispatch_interval", 2}})
           .assumed("the 4 published credits, and the instruction being read", {{"smsp_queue", 5}})
           .card(rtx5090)
           .undivided_l2()
           .done(),
       {"12.1"}},
  };
  for (Profile& profile : profiles) {
    const auto* const cards = std::ranges::find(cards_by_profile, profile.arch.name, &Cards::profile);
    if (!profile.listed || cards == cards_by_profile.end()) continue;
    profile.cards = split(cards->names, ',');
    profile.family = cards->family;
    profile.stands_for_family = cards->stands_for_family;
  }
  return profiles;
}

}  // namespace

const std::vector<Profile>& built_in_profiles() {
  static const std::vector<Profile> profiles = make_profiles();
  return profiles;
}

}  // namespace bankmodel
