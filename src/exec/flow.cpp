#include "exec/flow.hpp"

#include <iterator>
#include <string>
#include <utility>

namespace bankmodel::sass {
namespace {

constexpr std::size_t no_line = ~std::size_t{0};

/// The nodes that can be reached from `root`, each after those that it leads to.
std::vector<std::size_t> postorder(const std::vector<std::vector<std::size_t>>& edges, std::size_t root) {
  std::vector<std::size_t> order;
  std::vector<bool> seen(edges.size());
  std::vector<std::pair<std::size_t, std::size_t>> path{{root, 0}};
  while (!path.empty()) {
    auto& [node, taken] = path.back();
    if (taken == edges[node].size()) {
      order.push_back(node);
      path.pop_back();
    } else if (const std::size_t next = edges[node][taken++]; !seen[next]) {
      seen[next] = true;
      path.emplace_back(next, 0);
    }
  }
  return order;
}

/// Such as `__cuda_sm20_rcp_rn_f32_slowpath`, for operands that are zero, infinite or very far from 1.
bool calls_rare_routine(const Line& line) {
  if (line.opcode != "CALL" || line.operands.empty()) return false;
  const auto has = [&](const char* part) {
    return line.operands.back().text.find(part) != std::string::npos;
  };
  return has("$__cuda_sm") && (has("path") || has("_full"));
}

}  // namespace

std::optional<std::vector<std::size_t>> Flow::usual_way(std::size_t branch, std::size_t join) const {
  const std::vector<std::size_t> ways = program_->successors(branch);
  if (ways.size() != 2) return std::nullopt;
  std::optional<std::vector<std::size_t>> usual;
  bool has_rare = false;
  for (std::size_t line : ways) {
    std::vector<std::size_t> lines;
    bool is_rare = false;
    while (line != join) {
      if (line >= end()) return std::nullopt;
      const Operation& operation = program_->operations[line];
      const std::vector<std::size_t> next = program_->successors(line);
      const bool is_call = calls_rare_routine(program_->listing.lines[line]);
      const bool is_plain = operation.formula || operation.transfer == Transfer::branch;
      if (next.size() != 1 || next[0] <= line || !(is_plain || is_call)) return std::nullopt;
      is_rare = is_rare || is_call;
      lines.push_back(std::exchange(line, next[0]));
    }
    if (!is_rare) usual = std::move(lines);
    has_rare = has_rare || is_rare;
  }
  return has_rare ? usual : std::nullopt;
}

std::vector<std::size_t> Flow::walk(std::vector<std::size_t> pending, std::size_t stop,
                                    bool into_calls) const {
  std::vector<bool> seen(end() + 1);
  seen[stop] = seen[end()] = true;
  std::vector<std::size_t> lines;
  while (!pending.empty()) {
    const std::size_t line = pending.back();
    pending.pop_back();
    if (seen[line]) continue;
    seen[line] = true;
    lines.push_back(line);
    for (const auto& more : {program_->successors(line),
                             into_calls ? program_->operations[line].targets : std::vector<std::size_t>{}})
      pending.insert(pending.end(), more.begin(), more.end());
  }
  std::ranges::sort(lines);
  return lines;
}

/// The iteration of Cooper, Harvey and Kennedy, on the reversed graph.
void Flow::find_joins() {
  std::vector<std::vector<std::size_t>> after(end() + 1);
  std::vector<std::vector<std::size_t>> before(end() + 1);
  for (const std::size_t line : program_->reachable) {
    after[line] = program_->successors(line);
    for (const std::size_t next : after[line]) before[next].push_back(line);
  }
  const std::vector<std::size_t> order = postorder(before, end());
  std::vector<std::size_t> rank(end() + 1);
  for (std::size_t place = 0; place < order.size(); ++place) rank[order[place]] = place;
  joins_.assign(end() + 1, no_line);
  joins_[end()] = end();
  const auto meet = [&](std::size_t a, std::size_t b) {
    while (a != b) rank[a] < rank[b] ? a = joins_[a] : b = joins_[b];
    return a;
  };
  for (bool changed = true; std::exchange(changed, false);) {
    for (std::size_t place = order.size() - 1; place-- > 0;) {
      std::size_t join = no_line;
      for (const std::size_t next : after[order[place]]) {
        if (joins_[next] != no_line) join = join == no_line ? next : meet(join, next);
      }
      changed = std::exchange(joins_[order[place]], join) != join || changed;
    }
  }
}

const Region& Flow::decided_by(std::size_t branch) {
  const auto [entry, is_new] = regions_.try_emplace(branch);
  Region& region = entry->second;
  if (!is_new) return region;
  if (joins_.empty()) find_joins();
  const std::size_t join = std::min(joins_[branch], end());
  std::vector<std::size_t> starts = program_->successors(branch);
  std::ranges::copy(program_->operations[branch].targets, std::back_inserter(starts));
  region.lines = walk(starts, join);
  if (join != end()) {
    region.join = join;
    region.usual = usual_way(branch, join);
    return region;
  }
  // Inside a function, the paths may go on in any caller.
  if (is_called(branch)) region.lines = program_->reachable;
  return region;
}

bool Flow::is_called(std::size_t line) {
  if (own_lines_.empty()) own_lines_ = walk({program_->entry}, end(), false);
  return !std::ranges::binary_search(own_lines_, line);
}

}  // namespace bankmodel::sass
