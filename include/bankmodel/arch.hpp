// One profile per GPU generation: plain values, each with its evidence. docs/architectures.md lists them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "bankmodel/core/bank_rules.hpp"

namespace bankmodel {

/// The parameters of the cycle model; docs/model.md explains each. The defaults are those of sm_90.
struct Timing {
  int smsps = 4;
  int issue_interval = 4;
  int matrix_loads_in_flight = 10;
  int smsp_queue = 10;
  int operand_cycles = 2;
  int dispatch_interval = 1;
  int sm_queue = 19;
  int store_buffer = 32;
  int credit_latency = 4;
  int reorder_window = 4;
  int bank_slots = 2;
  int wavefront_cycles = 2;
  int return_latency = 17;
  int barrier_interval = 2;
  int barrier_latency = 16;

  friend bool operator==(const Timing&, const Timing&) = default;
};

/// The rest of an SM, for timing whole kernels; docs/time-model.md explains each value.
struct Core {
  int fp32_pipes = 2;
  int pipe_interval = 2;
  int fp64_interval = 2;
  int special_interval = 8;
  int special_latency = 17;
  int constant_interval = 2;
  int constant_latency = 28;
  int mma_interval = 6;
  int branch_interval = 2;
  int branch_latency = 6;
  int join_latency = 7;
  int return_cycles = 24;
  int barrier_lead = 9;
  int code_kib = 32;
  int fetch_cycles = 18;
  int far_code_kib = 128;
  int far_fetch_cycles = 43;
  int release_latency = 7;
  int fence_latency = 11;
  int mbarrier_latency = 12;
  int wgmma_queue = 8;
  int wgmma_latency = 40;
  int tma_interval = 1;
  int tma_latency = 32;
  int wgmma_register_cycles = 2;
  int error_barrier_cycles = 50;
  int tma_bytes = 104;
};

/// The GPU around its SMs. The defaults are those of an H100 SXM.
struct Chip {
  int sms = 132;
  int clock_mhz = 1980;
  int gpc_sms = 16;
  int launch_cycles = 4000;
  int start_cycles = 130;
  int blocks_per_microsecond = 1820;
  int block_latency = 350;
  int l1_kib = 256;
  int l1_latency = 9;
  int l1_tags = 4;
  int link_read_bytes = 128;
  int link_write_bytes = 32;
  int cluster_latency = 58;
  int remote_latency = 180;
  int l2_kib = 51200;
  int l2_kept_percent = 72;
  int l2_read_bytes = 29;
  int l2_common_bytes = 75;
  int l2_write_bytes = 15;
  int l2_latency = 216;
  int l2_spread = 50;
  int far_latency = 175;
  int atomic_units = 25;
  int atomic_cycles = 3;
  int dram_gbps = 3352;
  int dram_percent = 93;
  int dram_latency = 258;
  int dram_spread = 60;
  int dram_row_bytes = 100;
  int refresh_cycles = 480;
  int refresh_percent = 11;
  int dram_queue_cycles = 70;
  int dram_turn_cycles = 800;
  int dram_turn_percent = 20;
  int burst_cycles = 100;
  int open_store_lines = 24;
  int unclustered_sms = 8;
  int device_fence_latency = 100;
  int in_step_sms = 9;
};

enum class Evidence : std::uint8_t { measured, published, assumed };

struct Provenance {
  Evidence evidence = Evidence::assumed;
  std::string source;
};

struct Arch {
  std::string name;
  BankRules rules;
  Timing timing;
  int shared_bytes = 0;  ///< Per SM.
  int max_warps = 0;     ///< Per SM.
  int atomic_bytes = 0;  ///< The widest exchange or compare-and-swap; 0 without shared-memory atomics.
  bool ldmatrix = false;
  bool stmatrix = false;
  bool cp_async = false;
  bool source_page = false;    ///< Whether Nsight Compute profiles this generation.
  int channels = 0;            ///< Memory channels; 0 if unknown. They belong to a card, not a generation.
  int channel_interleave = 0;  ///< Consecutive bytes that go to one channel.
  std::map<std::string, Provenance, std::less<>> provenance;  ///< By the name of the value.
  // These are 0 where they are not known.
  int max_blocks = 0;             ///< Resident on one SM.
  int block_shared_bytes = 0;     ///< The most static and dynamic shared memory that one block can have.
  int reserved_shared_bytes = 0;  ///< What the system takes besides, for each resident block.
  int registers = 0;              ///< Per SM.
  Core core;
  Chip chip;
};

/// The profile for "sm_90", "sm90", "9.0", "H100" and the like. Throws `Error` for an unknown name.
Arch find_arch(std::string_view name = "sm_90");

/// The names of the built-in profiles, oldest first.
std::vector<std::string> arch_names();

}  // namespace bankmodel
