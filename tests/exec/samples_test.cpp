// The interpreter against what an H100 did with the same machine code.
#include "bankmodel/comparison.hpp"
#include "bankmodel/kernel.hpp"
#include "helpers.hpp"
#include "inputs/json/fields.hpp"
#include "inputs/json/json_reader.hpp"
#include "isa/line.hpp"
#include "model/trace/stored.hpp"

namespace bankmodel::test {
namespace {

struct SampleRun {
  std::string set;
  std::string listing;
  KernelOptions options;
  JsonValue measured;

  [[nodiscard]] Trace trace() const {
    return kernel_trace(path_of("tests/listings/" + listing + ".sass"), options);
  }
  [[nodiscard]] std::uint64_t figure(const std::string& path) const {
    return std::stoull(json_at(to_json_text(measured), path));
  }
};

std::vector<SampleRun> sample_runs(const std::string& set) {
  TextSource results(path_of("measurements/samples.json"));
  const JsonValue measurements = read_document(results);
  const auto measured = Fields(measurements, results.name()).list("samples");
  TextSource table(path_of("cuda_validate/samples/launches.json"));
  JsonSequence launches(table);
  std::vector<SampleRun> runs;
  for (std::size_t number = 0; const auto entry = launches.next(); ++number) {
    const Fields launch(*entry, table.name());
    const auto text = [&](const char* key) { return launch.text(key).value_or(""); };
    const auto sizes = [&](const char* key) {
      const auto list = launch.list(key);
      return std::array{static_cast<int>(list[0].natural), static_cast<int>(list[1].natural),
                        static_cast<int>(list[2].natural)};
    };
    KernelOptions options{text("kernel"),           sizes("block"),     sizes("grid"),
                          launch.integer("shared"), {"2=" + text("n")}, true};
    if (text("input") != "zeros") options.arguments.push_back("1=" + text("input"));
    if (text("set") == set)
      runs.push_back({set, text("file").substr(0, text("file").find('.')), options, measured[number]});
  }
  return runs;
}

/// As cuda_validate/samples/measure.py makes it from a recording.
std::uint64_t checksum_of(const Trace& trace) {
  std::uint64_t sum = 0;
  for (StoredLaunch& stored : store(trace)) {
    for_each_instruction(stored, [&](const Instruction& instruction, std::uint64_t) {
      if (instruction.action != Action::shared || instruction.access.op == Op::cp_async) return;
      const std::uint64_t first = (1024 * instruction.block_index) + (32 * instruction.warp.value_or(0)) + 1;
      for (int lane = 0; lane < warp_size; ++lane) {
        if (detail::has_lane(detail::active_lanes(instruction.access), lane))
          sum += (first + lane) * ((instruction.access.addresses[lane] % 1024) + 1);
      }
    });
  }
  return sum;
}

}  // namespace

TEST_CASE("the everyday kernels give the measured counters, with nothing unknown") {
  const auto runs = sample_runs("everyday");
  REQUIRE(runs.size() == 12);
  for (const SampleRun& each : runs) {
    INFO(each.options.name);
    const Totals totals = analyze(each.trace()).totals;
    CHECK(totals.wavefronts == each.figure("ncu/wavefronts"));
    CHECK(totals.conflicts == each.figure("ncu/conflicts"));
    CHECK(totals.ideal == each.figure("ncu/ideal"));
    CHECK(totals.unknown == 0);
  }
}

TEST_CASE("the further kernels make the recorded accesses, and give the source page's figures") {
  const auto runs = sample_runs("further");
  REQUIRE(runs.size() == 12);
  for (const SampleRun& each : runs) {
    INFO(each.options.name);
    const auto launches = store(each.trace());
    const Totals totals = analyze(trace_over(launches)).totals;
    CHECK(checksum_of(trace_over(launches)) == each.figure("checksum"));
    CHECK(totals.source_wavefronts == each.figure("recorded/source_wavefronts"));
    CHECK(totals.ideal == each.figure("ncu/ideal"));
    CHECK(totals.unknown == 0);
    // docs/validation.md explains the one copy on which the source page differs.
    CHECK(totals.source_wavefronts ==
          each.figure("ncu/source_wavefronts") + (each.options.name == "tri_matmul" ? 16 : 0));
  }
}

TEST_CASE("every opcode family computes what the GPU did") {
  const auto runs = sample_runs("semantics");
  REQUIRE(runs.size() == 11);
  for (SampleRun each : runs) {
    INFO(each.options.name);
    CHECK(checksum_of(each.trace()) == each.figure("checksum"));
    // Other instructions for the same source. This one kernel's source differs between generations.
    each.listing = "semantics_sm_80";
    if (each.options.name != "memory") CHECK(checksum_of(each.trace()) == each.figure("checksum"));
  }
}

TEST_CASE("each instruction has the figures of Nsight Compute's source page") {
  std::size_t rows = 0;
  for (const SampleRun& each : sample_runs("everyday")) {
    if (!sass::is_among(each.options.name, "transpose_plain sgemm_tiled")) continue;
    const Comparison comparison = compare_with_ncu(each.trace(), path_of("tests/exports/source.csv"));
    for (const FigureComparison& figure : comparison.figures) {
      CHECK(figure.exact == figure.cases.size());
      rows += figure.cases.size();
    }
  }
  CHECK(rows == 2 * 98);
}

TEST_CASE("sites are the user's own lines, also inside CUB") {
  const auto sites_of = [](const std::string& name) {
    return analyze(kernel_trace(path_of("tests/listings/everyday.sass"),
                                {.name = name,
                                 .block = std::array{name == "cub_scan" ? 256 : 32,
                                                     8 / (name == "cub_scan" ? 8 : 1), 1}}))
        .launches[0]
        .sites;
  };
  CHECK_CONTAINS(sites_of("transpose_plain")[0].source, "= tile[threadIdx.x][threadIdx.y + j]");
  CHECK(sites_of("transpose_plain")[0].site.starts_with("everyday.cu:"));
  CHECK_CONTAINS(sites_of("cub_scan")[0].source, "ExclusiveSum");
}

TEST_CASE("fix finds an array from the lines that index it") {
  const auto best = [](const std::vector<std::string>& array) {
    std::vector<std::string> call{"fix",      path_of("tests/listings/everyday.sass"),
                                  "--kernel", "sgemm_blocked",
                                  "--block",  "256",
                                  "--arg",    "2=8",
                                  "--json",   "--array"};
    call.insert(call.end(), array.begin(), array.end());
    const Run result = run(call);
    return result.status == 0 ? json_at(result.out, "candidates/0") : result.err;
  };
  CHECK(best({"float a[8][128]"}) == best({"float a[8][128]", "--base", "1024"}));
  CHECK_CONTAINS(best({"float a[8][128]"}), "wavefronts");
  // The store to b is on a line that does not name it.
  CHECK_CONTAINS(best({"float b[8][128]"}), "everyday.cu:42 touches 5120 to 9215");
}

TEST_CASE("wgmma's operands have the wavefronts that the source page gave them") {
  Analysis analysis =
      analyze(kernel_trace(path_of("tests/listings/tri_wgmma.sass"), {.arguments = {"2=256"}}));
  CHECK(analysis.traffic[Action::wgmma].wavefronts == 512);
  CHECK(analysis.totals.ideal == 1408);
  CHECK(analysis.totals.unknown + analysis.totals.not_modelled == 0);
}

}  // namespace bankmodel::test
