// Single mechanisms of the time model, each against its measured microbenchmark.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "bankmodel/time.hpp"
#include "helpers.hpp"
#include "inputs/json/fields.hpp"
#include "inputs/json/json_reader.hpp"

namespace bankmodel::test {
namespace {

/// The worst error among the launches of measurements/probes.json that have this kernel, grid and `m`.
double probe_error(const std::string& kernel, int blocks, std::uint64_t m = 0) {
  TextSource table(path_of("measurements/probes.json"));
  JsonSequence launches(table);
  std::optional<double> worst;
  while (const auto entry = launches.next()) {
    const std::string launch = to_json_text(*entry);
    const auto number = [&](const std::string& path) { return std::stoi(json_at(launch, path)); };
    const Fields fields(*entry, table.name());
    const bool has_map = contains(launch, "tensor_map");
    if (fields.text("kernel") != kernel || number("grid/0") != blocks ||
        (!has_map && json_at(launch, "m") != std::to_string(m)))
      continue;
    const std::string last = has_map ? fmt::format("3=tensormap:f32:4096x4096:{}x{}:0",
                                                   number("tensor_map/box/0"), number("tensor_map/box/1"))
                                     : fmt::format("3={}", m);
    const Times times = time_kernel(
        path_of(fields.text("file").value_or("")),
        {.name = kernel,
         .block = {{number("block/0"), 1, 1}},
         .grid = {{blocks, 1, 1}},
         .shared_bytes = contains(launch, "dynamic_shared_bytes") ? number("dynamic_shared_bytes") : 0,
         .arguments = {fmt::format("2={}", number("n")), last},
         .zero_memory = true,
         .compiler_flags = {"-arch=sm_90a", "-w"}});
    const auto cycles = static_cast<double>(times.launches.at(0).cycles.value_or(0));
    worst = std::max(worst.value_or(0), std::abs((cycles / number("measured/cycles")) - 1));
  }
  return worst.value_or(1);
}

/// One build of the tests is enough for these, as compiling the probes takes most of their time.
bool replays_probes() { return sizeof SANITIZERS == 1 && has_cuda_tools(); }

}  // namespace

TEST_CASE("TMA, wgmma and fences take as long as on the GPU", "[time]") {
  if (!replays_probes()) return;
  CHECK(probe_error("bulk_load_rate", 1, 128) < 0.1);
  CHECK(probe_error("tile_rate_64x32_at_0", 1) < 0.1);
  CHECK(probe_error("tile_rate_64x32_at_8", 1) < 0.1);
  CHECK(probe_error("tile_rate_72x32_at_28", 1) < 0.1);
  CHECK(probe_error("wgmma_beside_maxima", 1, 2) < 0.05);
  CHECK(probe_error("wgmma_beside_adds", 1, 4) < 0.05);
  CHECK(probe_error("wgmma_128_by_4", 1, 8) < 0.05);
  CHECK(probe_error("global_proxy_fence", 1) < 0.1);
  CHECK(probe_error("mbarrier_handover", 1) < 0.1);
}

TEST_CASE("clusters leave some SMs idle, and an atomic to several blocks costs the trips to them", "[time]") {
  if (!replays_probes()) return;
  CHECK(probe_error("busy_clusters_of_2", 128) < 0.05);
  CHECK(probe_error("busy_clusters_of_4", 128) < 0.05);
  CHECK(probe_error("busy_clusters_of_8", 496) < 0.05);
  CHECK(probe_error("remote_adds", 4, 2) < 0.1);
}

}  // namespace bankmodel::test
