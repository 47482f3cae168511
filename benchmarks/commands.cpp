// What the commands do, from file to report.
#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "analysis/pick.hpp"
#include "bankmodel/bankmodel.hpp"
#include "benchmarks.hpp"
#include "io/plain_record.hpp"
#include "support/process.hpp"

namespace bankmodel {
namespace {

/// One block's random accesses at 64 sites.
void write_sample(const std::string& path, std::size_t count) {
  std::ofstream out(path);
  write_trace(out, [&](TraceSink& sink) {
    const Launch launch{.name = "sample", .block = std::array{256, 1, 1}, .measured = {.wavefronts = 1}};
    sink.begin_launch(launch);
    int number = 0;
    for (const Access& access : make_accesses(count, true)) {
      ++number;
      sink.instruction(
          {.access = access, .warp = number % 8, .site = fmt::format("kernel.cu:{}", number / 8 % 64)});
    }
    sink.end_launch();
  });
}

template <class Result>
std::string report_of(const Result& result) {
  std::ostringstream text;
  write_json(text, result);
  return text.str();
}

}  // namespace

void time_reading() {
  const ScratchFolder scratch;
  const std::string path = scratch / "trace.jsonl";
  write_sample(path, 780'000);
  const double megabytes = static_cast<double>(std::filesystem::file_size(path)) / 1e6;
  std::array<std::string, 2> reports;
  const std::array<std::function<void()>, 3> ways{
      [&] {
        std::ifstream in(path);
        for (std::string line; std::getline(in, line);) {
          if (nlohmann::json::parse(line).empty()) throw std::logic_error("an empty record");
        }
      },
      [&] { reports[0] = report_of(analyze(trace_file(path))); },
      [&] { reports[1] = report_of(analyze(trace_file(path, {.threads = 2}))); }};
  // In turns, so that a slow spell of the machine does not fall on one of them.
  std::array best{1e9, 1e9, 1e9};
  for (int round = 0; round < 5; ++round) {
    for (std::size_t way = 0; way < ways.size(); ++way)
      best[way] = std::min(best[way], seconds(1, ways[way]));
  }
  const auto [baseline, one, two] = best;
  if (reports[0] != reports[1]) throw std::logic_error("two threads give another report than one");
  fmt::print("{:<26} {:>12} {:>12} {:>16}\n", fmt::format("{:.0f} MB of JSON Lines", megabytes), "MB/s",
             "x baseline", "x one thread");
  fmt::print("  {:<24} {:>12.0f} {:>12.1f}\n", "nlohmann DOM parse", megabytes / baseline, 1.0);
  fmt::print("  {:<24} {:>12.0f} {:>12.1f}\n", "analyze, one thread", megabytes / one, baseline / one);
  fmt::print("  {:<24} {:>12.0f} {:>12.1f} {:>16.2f}\n", "analyze, two threads", megabytes / two,
             baseline / two, one / two);
  fmt::print("{}\n", PlainParser::is_available() ? "" : "  (built without simdjson)\n");
}

void time_scaling() {
  const ScratchFolder scratch;
  const std::array paths{scratch / "small.jsonl", scratch / "large.jsonl"};
  // Both are larger than the caches.
  write_sample(paths[0], 40'000);
  write_sample(paths[1], 400'000);
  const auto time = [](std::string_view name, int runs, const std::function<void(std::size_t)>& work) {
    const double small = seconds(runs, [&] { work(0); });
    const double large = seconds(runs, [&] { work(1); });
    fmt::print("  {:<24} {:>12.1f} {:>12.1f} {:>16.1f}\n", name, 1e3 * small, 1e3 * large, large / small);
  };
  const auto time_file = [&](std::string_view name, int runs, const std::function<void(const Trace&)>& work) {
    time(name, runs, [&](std::size_t size) { work(trace_file(paths.at(size))); });
  };
  std::ofstream nowhere("/dev/null");
  fmt::print("{:<26} {:>12} {:>12} {:>16}\n", "ten times the input", "ms", "ms for ten", "x");
  time_file("analyze", 3, [](const Trace& trace) { report_of(analyze(trace)); });
  time_file("explain", 3, [](const Trace& trace) { report_of(explain(pick(trace, {}).instruction)); });
  time_file("simulate", 3, [](const Trace& trace) { report_of(simulate(trace)); });
  time_file("compare", 3, [](const Trace& trace) { report_of(compare(trace)); });
  time_file("expand", 3, [&](const Trace& trace) { write_trace(nowhere, trace); });
  time_file("--html", 3, [&](const Trace& trace) { write_html(nowhere, trace); });
  time_file("fix", 2,
            [](const Trace& trace) { report_of(fix(trace, {.arrays = {{"tile", "float4", {96, 32}}}})); });
  time("kernel", 3, [](std::size_t size) {
    const KernelOptions options{.name = "sgemm_tiled",
                                .block = std::array{16, 16, 1},
                                .grid = std::array{size == 0 ? 4 : 40, 1, 1},
                                .arguments = {"2=640"}};
    report_of(analyze(kernel_trace(SOURCE_DIR "/tests/listings/everyday.sass", options)));
  });
  fmt::print("\n");
}

void time_search() {
  fmt::print("{:<26} {:>12} {:>12} {:>16}\n", "layout search", "analyze, ms", "fix, ms", "x analyze");
  for (const char* name : {"transpose.json", "mma_operand.json", "sgemm_a_tile.json"}) {
    const Trace trace = trace_file(fmt::format("{}/traces/{}", SOURCE_DIR, name));
    const double once = seconds(20, [&] { analyze(trace); });
    const double search = seconds(20, [&] { fix(trace); });
    fmt::print("  {:<24} {:>12.2f} {:>12.2f} {:>16.1f}\n", name, 1e3 * once, 1e3 * search, search / once);
  }
}

}  // namespace bankmodel
