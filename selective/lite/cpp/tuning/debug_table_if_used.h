// Comes before the loader. It parses the source range of every line of a model, which only a model
// that was saved with debug information has a use for.
#include <torch/csrc/jit/mobile/module.h>

namespace selective {

inline torch::jit::MobileDebugTable debug_table_if_used(
    std::unique_ptr<caffe2::serialize::PyTorchStreamReader>& reader,
    const std::shared_ptr<torch::jit::CompilationUnit>& unit) {
  if (reader->hasRecord("callstack_debug_map.pkl")) return {reader, unit};
  // They are still read, so that damage to them is still noticed.
  for (const std::string& name : reader->getAllRecords()) {
    if (name.find(".debug_pkl") != name.npos) reader->getRecord(name);
  }
  return {};
}

} // namespace selective

#define MobileDebugTable(reader, unit) selective::debug_table_if_used(reader, unit)
