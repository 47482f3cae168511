// A trace file is a sequence of objects: those with "op" are instructions, the others start launches.
#include <optional>
#include <utility>

#include "bankmodel/error.hpp"
#include "bankmodel/files.hpp"
#include "io/accel_sim.hpp"
#include "io/json_reader.hpp"
#include "io/launch_reader.hpp"
#include "io/statement_reader.hpp"
#include "pattern/expander.hpp"

namespace bankmodel {
namespace {

/// A launch from its header to its last instruction.
class OpenLaunch {
 public:
  OpenLaunch(const Fields& fields, std::uint64_t number, const ReadOptions& options, TraceSink& sink)
      : header_(read_launch(fields, number, options)),
        expander_(header_.launch, sink, options.max_iterations) {
    sink.begin_launch(header_.launch);
    for (const JsonValue& entry : fields.list("accesses")) add(Fields(entry, fields.file()));
  }

  void add(const Fields& fields) { expander_.run(read_statement(fields, header_.launch, header_.arrays)); }

 private:
  LaunchHeader header_;
  Expander expander_;
};

void read_trace(TextSource source, const ReadOptions& options, TraceSink& sink) {
  source.max_line_bytes = options.max_line_bytes;
  source.progress = options.progress;
  if (is_accel_sim(source)) {
    read_accel_sim(source, options, sink);
    return;
  }
  JsonSequence sequence(source);
  std::optional<OpenLaunch> launch;
  std::uint64_t launches = 0;
  while (const std::optional<JsonValue> record = sequence.next()) {
    const Fields fields(*record, source.name());
    if (fields.find("op") == nullptr) {
      if (launch) sink.end_launch();
      launch.emplace(fields, ++launches, options, sink);
      continue;
    }
    if (!launch) {
      const JsonValue no_header{.type = JsonValue::Type::object, .line = record->line};
      launch.emplace(Fields(no_header, source.name()), ++launches, options, sink);
    }
    launch->add(fields);
  }
  if (!launch) throw Error(source.name(), 0, "is empty: it has no launch and no instruction");
  sink.end_launch();
}

}  // namespace

Trace trace_file(std::string path, ReadOptions options) {
  return [path = std::move(path), options = std::move(options)](TraceSink& sink) {
    read_trace(TextSource(path), options, sink);
  };
}

Trace trace_text(std::string json, std::string name, ReadOptions options) {
  return [json = std::move(json), name = std::move(name), options = std::move(options)](TraceSink& sink) {
    read_trace(TextSource(json, name), options, sink);
  };
}

}  // namespace bankmodel
