#include "bankmodel/simulation.hpp"
#include "helpers.hpp"
#include "studies/suite/suites.hpp"

namespace bankmodel::test {

namespace {

LaunchSimulation simulated(const std::string& json, const SimulateOptions& options = {}) {
  return simulate(trace_text(json, "t.json"), options).launches[0];
}

std::string load(const std::string& keys = "") {
  return R"({"op": "load", "address": "lane * 4")" + keys + "}\n";
}

}  // namespace

TEST_CASE("a load takes 20 + phases + 2 x wavefronts cycles") {
  CHECK(simulated(load()).cycles == 23);
  CHECK(simulated(R"({"op": "load", "width": 16, "address": "lane * 32"})").cycles == 20 + 4 + 16);
  const LaunchSimulation chain = simulated(load(R"(, "dependent": true, "repeat": 10)"));
  CHECK(chain.cycles == 230);
  CHECK(chain.limits[0].name == "latency");
}

TEST_CASE("the limit that binds is named") {
  const auto limit = [](const Access& access, int warps) {
    return sweep({.access = access}, find_arch(), warps).points.back().limit;
  };
  CHECK(limit(strided(Op::load, 4, 4), 1) == "warp_issue");
  CHECK(limit(strided(Op::load, 4, 32), 1) == "warp_order");
  CHECK(limit(strided(Op::store, 16, 16), 1) == "operand_reads");
  CHECK(limit(strided(Op::load, 4, 32), 8) == "banks");
}

TEST_CASE("a 16-byte cas holds the bus for store data for 12 cycles") {
  const auto cycles = [](int repeat) {
    std::string json;
    for (int warp = 0; warp < 8; ++warp) {
      json += R"({"op": "atomic", "kind": "cas", "width": 16, "address": "lane * 16", "warp": )" +
              std::to_string(warp) + R"(, "repeat": )" + std::to_string(repeat) + "}";
    }
    return simulated(json).cycles;
  };
  CHECK(cycles(200) - cycles(100) == 8 * 100 * 12);
}

TEST_CASE("waits and delays hold a warp, and idle cycles are skipped") {
  CHECK(simulated(load() + R"({"op": "wait"} {"op": "delay", "cycles": 1000000000000})" + load()).cycles ==
        1'000'000'000'046);
}

TEST_CASE("a barrier holds every warp for the last, even one that the file names later") {
  const LaunchSimulation launch =
      simulated(R"({"op": "delay", "cycles": 500} {"op": "barrier"})" + load(R"(, "warp": 5)"));
  CHECK(launch.warps[1].warp == 5);
  CHECK(launch.warps[1].smsp == 1);
  // It is released a cycle after the first.
  CHECK(launch.warps[1].finish == 500U + Timing{}.barrier_latency + 1 + 23);
}

TEST_CASE("a load after a barrier does not pass a store before it") {
  const std::string slow_store = R"({"op": "store", "address": "lane * 128", "warp": 1})";
  CHECK(simulated(slow_store + R"({"op": "delay", "cycles": 20})" + load()).warps[0].finish == 43);
  CHECK(simulated(slow_store + R"({"op": "barrier"})" + load()).warps[0].finish > 64 + 20);
}

TEST_CASE("a finished warp no longer counts, and a named barrier counts only its own") {
  CHECK(simulated(R"({"op": "barrier", "warp": 0} {"op": "delay", "cycles": 50, "warp": 1})").cycles ==
        50U + Timing{}.barrier_latency);
  CHECK(
      simulated(
          R"({"op": "barrier", "warp": 0, "id": 1, "count": 2} {"op": "barrier", "warp": 1, "id": 1, "count": 2}
                     {"op": "delay", "cycles": 900, "warp": 2})")
          .warps[0]
          .finish < 30);
}

TEST_CASE("a barrier that can never open is an error with its line") {
  CHECK_CONTAINS(
      error_of([] {
        simulated(load() + R"({"op": "barrier", "warp": 0, "id": 1} {"op": "barrier", "warp": 1, "id": 2})");
      }),
      "t.json:2: barrier 1 can never open: it needs 2 warps, but only warp 0 reached it; warp 1 waits at "
      "barrier 2");
  CHECK_CONTAINS(error_of([] { simulated(R"({"op": "barrier", "count": 2})"); }),
                 "no other warp is still running");
}

TEST_CASE("one block is simulated, and too long a one is refused") {
  const std::string two_blocks = load() + load(R"(, "block_index": 4, "repeat": 2)");
  CHECK(simulated(two_blocks).wavefronts == 1);
  CHECK(simulated(two_blocks, {.block_index = 4}).wavefronts == 2);
  CHECK_CONTAINS(error_of([&] { simulated(two_blocks, {.block_index = 3}); }), "has no block 3");
  CHECK_CONTAINS(error_of([] { simulated(load(R"(, "repeat": 1000000000000)")); }), "raise max_instructions");
}

TEST_CASE("a group runs as its unrolled body does") {
  const std::string body = load() + R"(, {"op": "barrier"}, {"op": "store", "address": "lane * 8"})";
  CHECK(simulated(R"({"block": 96, "accesses": [{"op": "group", "repeat": 2, "accesses": [)" + body + "]}]}")
            .warps == simulated(R"({"block": 96, "accesses": [)" + body + "," + body + "]}").warps);
}

TEST_CASE("every cycle of every warp is accounted for, on every profile") {
  for (const char* name : {"sm_90", "sm_120", "sm_20"}) {
    const Arch arch = find_arch(name);
    const std::vector<StoredLaunch> programs = make_suite("short", 4, 40, arch);
    const Simulation simulation = simulate(trace_over(programs), {.timeline_accesses = 100});
    const Analysis analysis = analyze(trace_over(programs));
    for (std::size_t number = 0; number < programs.size(); ++number) {
      const LaunchSimulation& launch = simulation.launches[number];
      REQUIRE(launch.wavefronts == analysis.launches[number].totals.wavefronts);
      REQUIRE(launch.cycles >= launch.wavefronts);
      for (const WarpSimulation& warp : launch.warps) {
        const Stalls& s = warp.stalls;
        REQUIRE(warp.instructions + s.issue_interval + s.queue_full + s.load + s.barrier + s.delay +
                    s.drain ==
                warp.finish);
      }
      for (const AccessTimes& t : launch.timeline) {
        REQUIRE((t.issue < t.dispatch && t.dispatch < t.banks_begin && t.banks_begin < t.banks_end &&
                 t.banks_end <= t.done));
      }
    }
  }
}

}  // namespace bankmodel::test
