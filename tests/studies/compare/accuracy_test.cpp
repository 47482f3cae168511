#include <algorithm>
#include <cmath>
#include <filesystem>

#include "bankmodel/comparison.hpp"
#include "helpers.hpp"

namespace bankmodel::test {

// Replays the committed measurements. The bounds are just above today's errors, so that any loss fails.
namespace {

Comparison replayed(const std::string& name) { return compare(trace_file(path_of(name))); }

FigureComparison figure_in(const Comparison& comparison, const std::string& figure) {
  const auto found = std::ranges::find(comparison.figures, figure, &FigureComparison::figure);
  REQUIRE(found != comparison.figures.end());
  return *found;
}

void check_exact(const Comparison& comparison, const std::string& name, std::size_t cases,
                 std::size_t misses = 0) {
  INFO(name);
  const FigureComparison figure = figure_in(comparison, name);
  CHECK(figure.cases.size() == cases);
  CHECK(figure.exact + misses >= cases);
}

}  // namespace

TEST_CASE("the counters of single accesses are predicted exactly, and their times closely") {
  for (const auto& [name, cases] : {std::pair{"measurements/accesses.jsonl", 2100U},
                                    std::pair{"measurements/suite_accesses.jsonl", 2345U}}) {
    const Comparison comparison = replayed(name);
    check_exact(comparison, "wavefronts", cases);
    check_exact(comparison, "conflicts", cases);
    for (const Case& each : figure_in(comparison, "latency").cases)
      REQUIRE(std::abs(each.predicted - each.measured) <= 1);
    CHECK(figure_in(comparison, "saturated_cycles").errors.mean < 0.01);
  }
}

TEST_CASE("the totals of whole kernels are predicted exactly") {
  const Comparison comparison = replayed("measurements/kernels.jsonl");
  for (const char* figure : {"wavefronts", "conflicts", "source_ideal"}) check_exact(comparison, figure, 12);
}

TEST_CASE("the source page is reproduced") {
  const Comparison comparison = replayed("measurements/source_page.jsonl");
  check_exact(comparison, "source_wavefronts", 430);
  check_exact(comparison, "source_ideal", 430);
  check_exact(replayed("measurements/suite_accesses.jsonl"), "source_wavefronts", 2345);
  for (const char* figure : {"wavefronts", "conflicts", "source_wavefronts", "source_ideal"})
    check_exact(replayed("measurements/suite_sparse.jsonl"), figure, 401);
}

TEST_CASE("copies and global accesses are predicted") {
  const Comparison given = replayed("measurements/copies.jsonl");
  check_exact(given, "source_wavefronts", 208, 2);
  check_exact(given, "source_ideal", 208);
  check_exact(given, "wavefronts", 331, 3);
  check_exact(given, "sectors", 156);
  const Comparison fresh = replayed("measurements/suite_copies.jsonl");
  check_exact(fresh, "source_wavefronts", 661, 16);
  check_exact(fresh, "wavefronts", 661);
  check_exact(replayed("measurements/suite_global.jsonl"), "sectors", 200);
}

TEST_CASE("cycles stay as accurate as documented") {
  struct Bound {
    const char* name;
    double mean;
    double p95;
  };
  for (const Bound& bound :
       {Bound{"programs", 0.95, 3.4}, Bound{"warp_sweeps", 0.6, 2.1}, Bound{"suite_mixed", 0.9, 3.2},
        Bound{"suite_mixed_more", 1, 3.7}, Bound{"suite_short", 0.8, 2.1}, Bound{"suite_later", 0.9, 3.1},
        Bound{"suite_third", 1.1, 3.6}, Bound{"suite_fourth", 0.9, 3.2}, Bound{"suite_fifth", 1, 3.3},
        Bound{"wide_stores", 2.8, 13}, Bound{"suite_throughput", 0.4, 2},
        Bound{"suite_mechanisms", 1.5, 6}}) {
    INFO(bound.name);
    const Errors errors =
        figure_in(replayed(std::string("measurements/") + bound.name + ".jsonl"), "cycles").errors;
    CHECK(100 * errors.mean <= bound.mean);
    CHECK(100 * errors.p95 <= bound.p95);
  }
}

TEST_CASE("4-byte load throughput follows the hardware for 1 to 9 warps") {
  const FigureComparison cycles = figure_in(replayed("measurements/warp_sweeps.jsonl"), "cycles");
  for (std::size_t warps = 1; warps <= 9; ++warps) {
    const Case& each = cycles.cases[warps - 1];
    CHECK(each.launch == "load 4 B, lane stride 4 B, " + std::to_string(warps) + " warps");
    CHECK(std::abs(each.error) < 0.02);
  }
}

TEST_CASE("the sample patterns cost what a GPU measured, before and after their fixes") {
  const Comparison comparison = replayed("measurements/fixes.jsonl");
  CHECK(failures(comparison, 0.02).empty());
  CHECK(figure_in(comparison, "cycles").cases.size() == 6);
}

TEST_CASE("other people's counter figures are reproduced, where they are at hand") {
  const std::string name = "../shared/outside/public_reports.jsonl";
  if (std::filesystem::exists(path_of(name))) CHECK(failures(replayed(name)).empty());
}

TEST_CASE(
    "a comparison fails on a wrong count or on nothing to compare, and on cycles only under a tolerance") {
  const auto failed = [](const std::string& measured, std::optional<double> tolerance = std::nullopt) {
    return !failures(compare(trace_text(R"({"measured": {)" + measured +
                                        R"(}} {"op": "load", "addresses": [0, 128]})")),
                     tolerance)
                .empty();
  };
  CHECK_FALSE(failed(R"("wavefronts": 2, "conflicts": 1)"));
  CHECK(failed(R"("wavefronts": 2, "conflicts": 0)"));
  CHECK(failed(""));
  CHECK_FALSE(failed(R"("cycles": 30)"));
  CHECK_FALSE(failed(R"("cycles": 30)", 0.2));
  CHECK(failed(R"("cycles": 30)", 0.1));
}

}  // namespace bankmodel::test
