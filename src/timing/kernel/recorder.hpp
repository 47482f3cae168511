// Turns what the interpreter runs into a `Recording`.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "bankmodel/trace.hpp"
#include "exec/observer.hpp"
#include "exec/program.hpp"
#include "timing/kernel/recording.hpp"
#include "timing/kernel/schedule.hpp"
#include "timing/residency.hpp"

namespace bankmodel::timed {

/// Why a launch gets no figure.
class Untimed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// It throws `Untimed` as soon as a warp does something that cannot be replayed.
class Recorder final : public TraceSink, public sass::Observer {
 public:
  /// Both must outlive it.
  Recorder(const sass::Program& program, const std::vector<Scheduled>& lines);

  /// What follows belongs to a new cluster.
  void begin_cluster(std::size_t warps);

  [[nodiscard]] const Launch& launch() const { return launch_; }
  /// The dynamic bytes count even if the listing does not give the static ones.
  [[nodiscard]] std::int64_t block_bytes(int dynamic_bytes) const {
    return std::max<std::int64_t>(footprint_.block_bytes(launch_), dynamic_bytes);
  }
  [[nodiscard]] Recording& recording() { return recording_; }

  void begin_launch(const Launch& launch) override;
  void instruction(const Instruction& instruction) override;
  void begin_group(std::uint64_t /*repeat*/) override {}
  void end_group() override {}
  void end_launch() override {}

  void on_lines(int warp, std::size_t first, std::size_t last) override;
  void on_usual_way(int warp, std::span<const std::size_t> lines) override;
  void on_parked() override;
  void on_global(const GlobalAccess& access) override;
  void on_span(std::uint64_t address, std::uint64_t bytes) override;
  void on_signal(sass::BarrierKey barrier) override;
  void on_phase_end(sass::BarrierKey barrier) override;
  void on_wait(sass::BarrierKey barrier) override;
  void on_unknown(const std::string& why) override;

 private:
  struct BarrierPhases {
    std::optional<std::uint32_t> open;
    std::optional<std::uint32_t> ended;
  };

  void check_lines(std::size_t first, std::size_t last);
  void add(Detail::Tag tag, std::uint32_t value, int count = 0);
  /// The last such detail of the running instruction, or null.
  [[nodiscard]] const Detail* find(Detail::Tag tag, std::optional<std::uint32_t> value = {}) const;
  /// Returns whether it is new for this instruction.
  bool add_once(Detail::Tag tag, std::uint32_t value);
  void add_price(Price price);
  void add_shared(const Instruction& instruction);
  void add_wgmma(const Instruction& instruction);
  /// Returns how many lines it touches.
  int add_touches(const GlobalAccess& access);
  void add_touch(std::uint64_t line_address, unsigned sectors, int turns, int bytes);

  const sass::Program* program_;
  const std::vector<Scheduled>* lines_;
  Launch launch_;
  Recording recording_;
  SharedFootprint footprint_;
  Course* course_ = nullptr;
  std::size_t line_ = 0;
  std::uint64_t copied_ = 0;               // by the running instruction of TMA
  std::vector<std::uint32_t> checked_to_;  // by first line, the end of the longest run from there
  std::map<Price, std::uint32_t> price_numbers_;
  std::vector<std::uint32_t> last_prices_;  // by line
  std::unordered_map<std::uint64_t, std::uint32_t> line_numbers_;
  std::map<sass::BarrierKey, BarrierPhases> barriers_;
};

}  // namespace bankmodel::timed
