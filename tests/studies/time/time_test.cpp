// Whole kernels' times. scripts/time_validation.py holds them against the measured launches.
#include <sstream>

#include "bankmodel/job.hpp"
#include "bankmodel/report.hpp"
#include "exec/launches.hpp"
#include "exec/snippets.hpp"

namespace bankmodel::test {
namespace {

/// `listing_of`, with the schedule that a simple compiler would give it: each instruction stalls 4 cycles,
/// and waits for the load before it. One that starts with "+" does neither.
std::string scheduled_listing(const std::string& code) {
  std::string text;
  for (std::string line : split(listing_of(code), '\n')) {
    const std::size_t plus = line.find(" +");
    const bool is_free = plus != std::string::npos;
    if (is_free) line.erase(plus + 1, 1);
    const bool is_late = contains(line, "LD") || contains(line, "S2R") || contains(line, "ATOM");
    const std::uint64_t control = (is_free ? 1U : 4U | 1U << 11U) | (is_late ? 0U : 7U) << 5U | 7U << 8U;
    text += line + (line.starts_with("/*") ? fmt::format("\n/* {:#018x} */\n", control << 41U) : "\n");
  }
  return text;
}

Times times_of(const std::string& code, KernelOptions kernel = {},
               const TimeOptions& options = {.warm = true}) {
  const ScratchFolder scratch;
  write_file(scratch / "k.sass", scheduled_listing(code));
  kernel.block = kernel.block.value_or(std::array{32, 1, 1});
  return time_kernel(scratch / "k.sass", kernel, options);
}

LaunchTime time_of(const std::string& code, const KernelOptions& kernel = {},
                   const TimeOptions& options = {.warm = true}) {
  return times_of(code, kernel, options).launches.at(0);
}

std::uint64_t cycles_of(const std::string& code, const KernelOptions& kernel = {}) {
  return time_of(code, kernel).cycles.value_or(0);
}

std::string times_over(int count, const std::string& line) { return joined(std::vector(count, line), ";"); }

/// What each of 100 more such lines adds.
double cycles_each(const std::string& before, const std::string& line, int threads = 32) {
  const KernelOptions kernel{.block = {{threads, 1, 1}}, .zero_memory = true};
  return static_cast<double>(cycles_of(before + ";" + times_over(200, line), kernel) -
                             cycles_of(before + ";" + times_over(100, line), kernel)) /
         100;
}

bool is_near(double value, double expected, double share) {
  return std::abs((value / expected) - 1) <= share;
}

const std::string column = "IMAD R1, R0, 0x80, RZ; LOP3.LUT R1, R1, 0xfff, RZ, 0xc0, !PT";
const std::string row = "IMAD R1, R0, 0x4, RZ; LOP3.LUT R1, R1, 0xfff, RZ, 0xc0, !PT";
/// Each thread of blocks of 256 reads 16 bytes of its own.
const std::string stream =
    "S2R R5, SR_CTAID.X; IMAD R5, R5, 0x100, R0; IMAD.WIDE.U32 R2, R5, 0x10, R2; LDG.E.128 R8, "
    "desc[UR4][R2.64]";

KernelOptions grid_of(int blocks) {
  return {.block = {{256, 1, 1}}, .grid = {{blocks, 1, 1}}, .zero_memory = true};
}

}  // namespace

TEST_CASE("a warp follows its stall counts, and warps share each pipe", "[time]") {
  CHECK(cycles_each(row, "FFMA R6, R6, R6, R6") == 4);
  // Four warps on each SMSP.
  CHECK(is_near(cycles_each(row, "+FFMA R6, R7, 1, 1", 512), 4, 0.02));
  CHECK(is_near(cycles_each(row, "+LOP3.LUT R6, R7, 0x1, RZ, 0xc0, !PT", 512), 8, 0.02));
  CHECK(is_near(cycles_each(row, "+MUFU.EX2 R6, R7", 512), 32, 0.02));
  // Three registers of one bank take three cycles to read.
  CHECK(is_near(cycles_each(row, "+FFMA R6, R8, R10, R12", 512), 12, 0.02));
}

TEST_CASE("a dependent load takes the measured latency, and two cycles for each conflict", "[time]") {
  CHECK(cycles_each(row, "LDS R6, [R1]") == 23);
  CHECK(cycles_each(column, "LDS R6, [R1]") == 23 + (2 * 31));
  // Each holds store data until its result is back.
  CHECK(cycles_each(row, "ATOMS.ADD R6, [R1], R0") > 23);
}

TEST_CASE("the cycles without conflicts are those of the cured code, and the savings name the site",
          "[time]") {
  const std::string loads = ";LDS R6, [R1]; STS [RZ], R6; LDS R6, [R1+0x4]";
  const LaunchTime time = time_of(column + loads);
  CHECK(time.conflict_free_cycles == cycles_of(row + loads));
  CHECK(time.cycles == time.conflict_free_cycles + (2 * 62));
  CHECK(time.sites.at(0).saving == 62);
  CHECK(time.sites.at(1).saving == 62);
  CHECK(time.sites.at(2).saving == 0);
  CHECK(time.instructions_executed == 9);
  const LaunchTime limited = time_of(column + loads, {}, {.max_savings = 1});
  CHECK(std::ranges::count(limited.sites, std::optional<std::uint64_t>{}, &SiteTime::saving) == 1);
}

TEST_CASE("conflicts cost little where arithmetic binds, and the limit says so", "[time]") {
  const KernelOptions full{.block = {{1024, 1, 1}}};
  const LaunchTime hidden = time_of(column + ";+LDS R5, [R1];" + times_over(800, "+FFMA R6, R7, 1, 1"), full);
  CHECK(hidden.limits.at(0).name == "issue");
  CHECK(is_near(static_cast<double>(hidden.conflict_free_cycles),
                static_cast<double>(hidden.cycles.value_or(0)), 0.03));
  CHECK(time_of(column + ";" + times_over(20, "+LDS R5, [R1]"), full).limits.at(0).name == "banks");
  CHECK(time_of(row + ";" + times_over(20, "LDS R5, [R1]")).limits.at(0).name == "latency");
}

TEST_CASE("a stream runs at DRAM's rate unless L2 is warm and holds it, and a long grid is extrapolated",
          "[time]") {
  const LaunchTime large = time_of(stream, grid_of(50'000), {});
  CHECK(large.limits.at(0).name == "dram");
  CHECK(is_near(50'000.0 * 4096 / static_cast<double>(large.nanoseconds), 3000, 0.05));
  const LaunchTime larger = time_of(stream, grid_of(5'000'000), {});
  CHECK(is_near(static_cast<double>(larger.cycles.value_or(0)),
                100.0 * static_cast<double>(large.cycles.value_or(0)), 0.05));
  CHECK(larger.blocks_simulated < 64);
  CHECK(larger.instructions_executed == 5'000'000ULL * 8 * 8);
  CHECK(time_of(stream, grid_of(50'000)).limits.at(0).name == "dram");
  CHECK(cycles_of(stream, grid_of(5000)) < time_of(stream, grid_of(5000), {}).cycles.value_or(0) * 2 / 3);
}

TEST_CASE("two stores that fill each other's gaps leave the SM as one", "[time]") {
  // The lanes write every other word, and then either the words between or those of other lines.
  const auto cycles_with = [](int second) {
    std::string code = "IMAD.WIDE.U32 R2, R0, 0x8, R2";
    for (int pair = 0; pair < 200; ++pair) {
      for (const int offset : {0, second})
        code += fmt::format(";+STG.E desc[UR4][R2.64+{:#x}], R0", (512 * pair) + offset);
    }
    return static_cast<double>(cycles_of(code, {.zero_memory = true}));
  };
  CHECK(cycles_with(4) < 0.7 * cycles_with(256));
}

TEST_CASE("stores to the same words are each sent", "[time]") {
  // Four warps write four lines each, at a sector a cycle.
  CHECK(is_near(cycles_each("IMAD.WIDE.U32 R2, R0, 0x10, R2", "+STG.E.128 desc[UR4][R2.64], R8", 128), 64,
                0.05));
}

TEST_CASE("one block more than a wave takes a second wave", "[time]") {
  const std::string work = row + ";STS [R1], R0;" + times_over(300, "FFMA R6, R6, R6, R6");
  KernelOptions kernel{.grid = {{132, 1, 1}}, .shared_bytes = 200'000};
  const LaunchTime wave = time_of(work, kernel);
  kernel.grid = {133, 1, 1};
  CHECK(wave.blocks_per_sm == 1);
  CHECK(is_near(static_cast<double>(cycles_of(work, kernel)),
                2.0 * static_cast<double>(wave.cycles.value_or(0)), 0.06));
}

TEST_CASE("every cycle of the warps is on the timeline, and threads change nothing", "[time][threads]") {
  const std::string code = stream + ";" + column + ";STS [R1], R8; BAR.SYNC 0x0; LDS R6, [R1]";
  const auto report = [&](int threads) {
    KernelOptions kernel = grid_of(200);
    kernel.threads = threads;
    std::ostringstream out;
    write_json(out, times_of(code, kernel));
    return out.str();
  };
  CHECK(report(1) == report(3));
  const LaunchTime time = time_of(code, grid_of(1));
  std::uint64_t issued = 0;
  StallCycles stalls;
  for (const TimeSlice& slice : time.timeline) {
    issued += slice.issued;
    for (const auto& [reason, cycles] : slice.stalls) stalls[reason] += cycles;
  }
  CHECK(issued == time.instructions_executed);
  CHECK(stalls == time.stalls);
}

TEST_CASE("what cannot be known gives no figure, and says what to supply", "[time]") {
  const std::string branch = "ISETP.GT.AND P0, PT, R4, RZ, PT; @P0 EXIT; FFMA R6, R6, R6, R6";
  const Times unknown = times_of(branch);
  CHECK_FALSE(unknown.launches.at(0).cycles);
  CHECK_CONTAINS(unknown.launches[0].why_not, "give --arg 1=VALUE");
  std::ostringstream out;
  write_json(out, unknown);
  for (const std::string key : {"cycles", "nanoseconds", "conflict_free_cycles", "limit"})
    CHECK(json_at(out.str(), "launches/0/" + key) == "null");
  CHECK(cycles_of(branch, {.arguments = {"1=0"}}) > cycles_of(branch, {.arguments = {"1=1"}}));
  CHECK_CONTAINS(time_of("NANOSLEEP 0x100").why_not, "the time of NANOSLEEP is not modelled");
  CHECK_CONTAINS(time_of("LDG.E R1, desc[UR4][R2.64]; LDS R6, [R1]").why_not, "--zero-memory");
  CHECK_CONTAINS(error_of([] { time_kernel(path_of("tests/listings/tri_softmax.sass"), {}); }),
                 "nvdisasm -hex");
  CHECK_CONTAINS(run({"time", path_of("traces/transpose.json")}).err, "transpose.json");
}

TEST_CASE("a branch on the last bits of an estimate does not stand in the way of a time", "[time]") {
  CHECK(cycles_of("MOV R5, 0x40400000; MUFU.EX2 R5, R5; MUFU.RSQ R5, R5; LOP3.LUT P0, RZ, R5, 0x1, RZ, 0xc0, "
                  "!PT; @P0 EXIT") > 0);
}

TEST_CASE("a division or a root of unknown numbers takes as long as one of ordinary numbers", "[time]") {
  if (!has_cuda_tools()) return;
  const ScratchFolder scratch;
  write_file(scratch / "k.cu", R"(__global__ void k(double* out, float a, double b) {
    const float x = sqrtf(a + threadIdx.x) / a;
    out[threadIdx.x] = 1 / x + rsqrt(b) / sqrt(b + x) + 1 / b;
  })");
  const auto times_with = [&](const std::vector<std::string>& arguments) {
    return time_kernel(scratch / "k.cu", {.block = {{64, 1, 1}}, .arguments = arguments});
  };
  const Times unknown = times_with({});
  const Times ordinary = times_with({"a=1.5", "b=2.5"});
  REQUIRE(unknown.launches.at(0).cycles);
  CHECK(unknown.launches[0].cycles == ordinary.launches.at(0).cycles);
  CHECK(unknown.launches[0].cycles < times_with({"a=0.0", "b=0.0"}).launches.at(0).cycles);
  CHECK_CONTAINS(joined(unknown.notes), "ordinary numbers");
  CHECK_FALSE(contains(joined(ordinary.notes), "ordinary numbers"));
}

TEST_CASE("only the H100 counts as validated, and a GPU of unknown size gets no figure", "[time]") {
  const auto notes_for = [](const Arch& arch) { return joined(times_of(row, {.arch = arch}).notes); };
  CHECK_FALSE(contains(notes_for(find_arch()), "unvalidated"));
  CHECK_CONTAINS(notes_for(find_arch("A100")), "unvalidated");
  CHECK_CONTAINS(time_of(row, {.arch = find_arch("sm_87")}).why_not, "\"sms\"");
  const ScratchFolder scratch;
  const auto profile = [&](const std::string& json) {
    write_file(scratch / "gpu.json", json);
    return read_arch(scratch / "gpu.json");
  };
  KernelOptions kernel = grid_of(50'000);
  kernel.arch = profile(R"({"base": "sm_90", "values": {"dram_gbps": 1676}})");
  CHECK_CONTAINS(notes_for(*kernel.arch), "unvalidated");
  CHECK(is_near(static_cast<double>(cycles_of(stream, kernel)),
                2.0 * static_cast<double>(cycles_of(stream, grid_of(50'000))), 0.05));
  // As the first release wrote them: whole, but with nothing of the GPU around the SM.
  CHECK(profile(R"({"name": "sm_89", "values": {"shared_bytes": 102400, "max_warps": 48}})").chip.sms == 128);
  CHECK(profile(R"({"name": "mine", "values": {"shared_bytes": 102400, "max_warps": 48}})").chip.sms == 0);
}

TEST_CASE("each launch of a capture is timed, and the page has the same figures", "[time]") {
  if (!has_cuda_tools()) return;
  const ScratchFolder scratch;
  const Run result =
      run({"time", path_of("tests/captures/sample"), "--json", "--html", scratch / "page.html"});
  REQUIRE(result.status == 0);
  const std::string cycles = json_at(result.out, "launches/0/cycles");
  CHECK(std::stoull(cycles) > 500);
  CHECK(json_at(result.out, "launches/1/name") != json_at(result.out, "launches/0/name"));
  CHECK_CONTAINS(read_whole(scratch / "page.html"), "\"cycles\": " + cycles);
  CHECK_CONTAINS(run({"measure", path_of("tests/captures/sample"), "--time"}).err, "profile its program");
}

TEST_CASE("time quotes each line that stalls, whether it accesses memory or not", "[time]") {
  if (!has_cuda_tools()) return;
  const Times times =
      time_kernel(path_of("examples/transpose.cu"), {.block = {{32, 8, 1}}, .arguments = {"2=1024"}});
  const std::vector<SiteTime>& sites = times.launches.at(0).sites;
  const auto indices = std::ranges::find(sites, "transpose.cu:4", &SiteTime::site);
  REQUIRE(indices != sites.end());
  CHECK_CONTAINS(indices->source, "tx = threadIdx.x");
}

TEST_CASE("fix says what a cure saves, and when it is not worth it", "[time]") {
  const ScratchFolder scratch;
  const auto fix_of = [&](int arithmetic, std::optional<std::array<int, 3>> grid,
                          const std::string& more = "") {
    write_file(scratch / "k.sass",
               scheduled_listing(more + row + ";STS [R1], R0;" + column + ";+LDS R5, [R1];" +
                                 times_over(arithmetic, "+FFMA R6, R7, 1, 1")));
    return run_job({.input = KernelInput{scratch / "k.sass",
                                         {.block = {{1024, 1, 1}}, .grid = grid, .shared_bytes = 4096}},
                    .fix = FixOptions{.arrays = {{"t", "float", {32, 32}}}}})
        .fix.value_or(Fix{});
  };
  const Fix bound = fix_of(1, {{2, 1, 1}});
  CHECK(bound.is_worth_it == true);
  CHECK(bound.candidates.at(0).kernel_cycles < bound.before.kernel_cycles.value_or(0) * 2 / 3);
  std::ostringstream text;
  write_text(text, fix_of(1000, {{2, 1, 1}}));
  CHECK_CONTAINS(text.str(), "A cure is not worth it");
  // A lone block says too little, and a kernel without a time nothing.
  CHECK_FALSE(fix_of(1, std::nullopt).is_worth_it.has_value());
  const Fix untimed = fix_of(1, {{2, 1, 1}}, "NANOSLEEP 0x100;");
  CHECK_FALSE(untimed.before.kernel_cycles);
  CHECK_CONTAINS(joined(untimed.notes), "ranked by their counts");
}

TEST_CASE("a long block is found among many that end at once") {
  const auto only = [](int block) {
    return fmt::format("S2R R0, SR_CTAID.X; ISETP.NE.AND P0, PT, R0, {:#x}, PT; @P0 EXIT;", block) +
           times_over(400, "FADD R1, R1, R1");
  };
  const std::uint64_t alone = cycles_of(only(0));
  for (const int block : {7, 50, 101}) CHECK(cycles_of(only(block), {.grid = {{121, 1, 1}}}) == alone);
}

TEST_CASE("a launch without its block is refused") {
  const ScratchFolder scratch;
  write_file(scratch / "k.sass", scheduled_listing("NOP"));
  CHECK_CONTAINS(error_of([&] { time_kernel(scratch / "k.sass", {}); }), "does not fix its block's size");
}

}  // namespace bankmodel::test
