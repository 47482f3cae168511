#include "io/plain_record.hpp"

#ifdef BANKMODEL_SIMDJSON
#include <simdjson.h>

#include <algorithm>
#include <limits>

#include "io/statement_reader.hpp"
#include "trace/names.hpp"
#include "trace/queries.hpp"

namespace bankmodel {
namespace {

static_assert(PlainParser::padding >= simdjson::SIMDJSON_PADDING);

enum class PlainKey : std::uint8_t {
  op,
  width,
  addresses,
  site,
  warp,
  pc,
  block_index,
  repeat,
  mask,
  dependent,
  matrices,
  transposed,
  kind,
  cache,
  global_addresses,
  id,
  count,
  none
};
constexpr auto plain_keys = std::to_array<std::string_view>(
    {"op", "width", "addresses", "site", "warp", "pc", "block_index", "repeat", "mask", "dependent",
     "matrices", "transposed", "kind", "cache", "global_addresses", "id", "count"});

constexpr unsigned key_bit(PlainKey key) { return 1U << static_cast<unsigned>(key); }

/// The size of `names` if it is not among them.
std::size_t place_of(std::string_view word, Words names) {
  const auto is_it = [&](std::string_view name) {
    return name.size() == word.size() && name[0] == word[0] && name == word;
  };
  return static_cast<std::size_t>(std::ranges::find_if(names, is_it) - names.begin());
}

template <class Number>
bool take_number(simdjson::dom::element value, Number& target) {
  std::uint64_t number = 0;
  const bool fits = value.get(number) == simdjson::SUCCESS &&
                    number <= static_cast<std::uint64_t>(std::numeric_limits<Number>::max());
  target = static_cast<Number>(number);
  return fits;
}

template <class Choice>
bool take_choice(simdjson::dom::element value, Words names, Choice& target) {
  std::string_view word;
  if (value.get(word) != simdjson::SUCCESS) return false;
  const std::size_t place = place_of(word, names);
  target = static_cast<Choice>(place);
  return place < names.size();
}

bool take_lanes(simdjson::dom::element value, GlobalAccess& target) {
  simdjson::dom::array list;
  if (value.get(list) != simdjson::SUCCESS || list.size() > warp_size) return false;
  LaneMask mask = 0;
  int lane = 0;
  for (const simdjson::dom::element entry : list) {
    if (entry.get(target.addresses[lane]) == simdjson::SUCCESS) {
      mask |= LaneMask{1} << lane;
    } else if (!entry.is_null()) {
      return false;
    }
    ++lane;
  }
  target.mask = mask;
  return true;
}

/// Leaves only `lanes`, and zeros for the others.
void keep_lanes(GlobalAccess& list, LaneMask lanes) {
  list.mask &= lanes;
  for (LaneMask left = ~list.mask; left != 0; left &= left - 1) list.addresses[std::countr_zero(left)] = 0;
}

}  // namespace

struct PlainParser::State {
  simdjson::dom::parser parser;
  std::vector<unsigned> allowed;  // for each op, its keys
  std::size_t op = 0;
  GlobalAccess addresses;

  State() {
    for (std::size_t each = 0; each < op_words().size(); ++each) {
      allowed.push_back(0);
      for (std::size_t key = 0; key < plain_keys.size(); ++key)
        allowed.back() |= (applies_to(plain_keys[key], each) ? 1U : 0U) << key;
    }
  }

  bool take(PlainKey key, simdjson::dom::element value, Instruction& instruction) {
    Access& access = instruction.access;
    std::string_view site;
    switch (key) {
      case PlainKey::op: return take_choice(value, op_words(), op);
      case PlainKey::width: return take_number(value, access.width);
      case PlainKey::addresses: return take_lanes(value, addresses);
      case PlainKey::site:

        if (value.get(site) != simdjson::SUCCESS) return false;
        instruction.site = site;
        return true;
      case PlainKey::warp: return take_number(value, instruction.warp.emplace());
      case PlainKey::pc: return take_number(value, instruction.pc.emplace());
      case PlainKey::block_index: return take_number(value, instruction.block_index);
      case PlainKey::repeat: return take_number(value, instruction.repeat);
      case PlainKey::mask: return take_number(value, access.mask);
      case PlainKey::dependent: return value.get(instruction.dependent) == simdjson::SUCCESS;
      case PlainKey::matrices: return take_number(value, access.matrices);
      case PlainKey::transposed: return value.get(access.transposed) == simdjson::SUCCESS;
      case PlainKey::kind: return take_choice(value, kind_names, access.kind);
      case PlainKey::cache: return take_choice(value, cache_names, access.cache);
      case PlainKey::global_addresses: return take_lanes(value, instruction.global.emplace());
      case PlainKey::id: return take_number(value, instruction.barrier_id);
      case PlainKey::count: return take_number(value, instruction.barrier_count.emplace());
      default: return false;
    }
  }

  /// Resets all that `take` can set; making a new instruction would cost more.
  static void clear(Instruction& instruction) {
    instruction.action = Action::shared;
    instruction.access = {};
    instruction.global.reset();
    instruction.warp = instruction.barrier_count = std::nullopt;
    instruction.block_index = 0;
    instruction.repeat = 1;
    instruction.dependent = false;
    instruction.barrier_id = 0;
    instruction.site.clear();
    instruction.pc.reset();
  }

  bool read(simdjson::dom::object object, PlainRecord& record) {
    Instruction& instruction = record.instruction;
    clear(instruction);
    unsigned seen = 0;
    for (const auto [name, value] : object) {
      const auto key = static_cast<PlainKey>(place_of(name, plain_keys));
      if ((seen & key_bit(key)) != 0 || !take(key, value, instruction)) return false;
      seen |= key_bit(key);
    }
    if ((seen & key_bit(PlainKey::op)) == 0 || (seen & ~allowed[op]) != 0 || op == op_words().size() - 1)
      return false;
    set_op(op, instruction);
    record.highest = 0;
    if (!is_memory(instruction))
      return instruction.action == Action::barrier || instruction.action == Action::wait;
    const bool has_matrix_width =
        detail::is_matrix(instruction.access.op) && (seen & key_bit(PlainKey::width)) != 0;
    return (seen & key_bit(PlainKey::addresses)) != 0 && !has_matrix_width &&
           detail::has_valid_size(instruction.access) && place_addresses(record);
  }

  bool place_addresses(PlainRecord& record) {
    Instruction& instruction = record.instruction;
    Access& access = instruction.access;
    keep_lanes(addresses, detail::active_lanes(access));
    if (is_global(instruction)) {
      instruction.global.emplace(addresses).width = access.width;
      return true;
    }
    access.mask = addresses.mask;
    std::uint64_t all = 0;
    std::int32_t highest = 0;  // signed, which the oldest vector units compare
    for (int lane = 0; lane < warp_size; ++lane) {
      all |= addresses.addresses[lane];
      access.addresses[lane] = static_cast<std::uint32_t>(addresses.addresses[lane]);
      highest = std::max(highest, static_cast<std::int32_t>(access.addresses[lane]));
    }
    record.highest = highest;
    if (instruction.global) keep_lanes(*instruction.global, access.mask);
    return all >> 31U == 0 && (!instruction.global || instruction.global->mask == access.mask);
  }
};

bool PlainParser::is_available() { return true; }

[[gnu::flatten]] void PlainParser::parse(PlainRecord& record) {
  using Kind = PlainRecord::Kind;
  simdjson::dom::object object;
  if (state_->parser.parse(record.text.data(), record.text.size(), false).get(object) == simdjson::SUCCESS) {
    record.kind = state_->read(object, record) ? Kind::instruction : Kind::object;
  } else {
    record.kind =
        record.text.find_first_not_of(" \t\r") == std::string_view::npos ? Kind::blank : Kind::other;
  }
}

}  // namespace bankmodel
#else
namespace bankmodel {

struct PlainParser::State {};

bool PlainParser::is_available() { return false; }

void PlainParser::parse(PlainRecord& record) { record.kind = PlainRecord::Kind::other; }

}  // namespace bankmodel
#endif

bankmodel::PlainParser::PlainParser() : state_(std::make_unique<State>()) {}

bankmodel::PlainParser::~PlainParser() = default;
