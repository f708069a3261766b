// Gives the calls of a model from an older PyTorch their old meaning, as older_calls.yaml has it.
// PyTorch's interpreter would read their arguments from the wrong places, or give today's answer.
#include <caffe2/serialize/inline_container.h>
#include <torch/csrc/jit/mobile/function.h>
#include <torch/csrc/jit/mobile/module.h>
#include <torch/csrc/jit/mobile/upgrader_mobile.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <istream>
#include <utility>

// Written for each build, with the placeholders: see compile/older_calls.py.
extern "C" const char selective_older_calls[];

namespace selective {

namespace {

namespace mobile = torch::jit::mobile;
using c10::IValue;
using c10::Stack;
using Operator = std::function<void(Stack&)>;

struct Row {
  const char *name, *eras, *steps, *error, *callee, *arguments;
};

struct Origin {
  long place;
  bool replaces_none;
  IValue otherwise;
};

const char* next(const char*& text) {
  const char* first = text;
  text += std::strlen(text) + 1;
  return first;
}

std::optional<Row> row_of(const std::string& name, char era) {
  for (const char* text = selective_older_calls; *text;) {
    const Row row{next(text), next(text), next(text), next(text), next(text), next(text)};
    if (name == row.name && std::strchr(row.eras, era)) return row;
  }
  return std::nullopt;
}

IValue constant(char kind, const std::string& text) {
  switch (kind) {
    case 'b': return text == "1";
    case 'i': return static_cast<int64_t>(std::atoll(text.c_str()));
    case 'f': return std::atof(text.c_str());
    case 's': return text;
  }
  return {};
}

Operator operator_called(const std::string& name) {
  const size_t dot = name.find('.');
  const c10::OperatorName split{name.substr(0, dot), dot == name.npos ? "" : name.substr(dot + 1)};
  if (auto found = mobile::makeOperatorFunction(split, std::nullopt)) return *found;
  return [name](Stack&) {
    throw std::runtime_error(
        "the model uses operators that were not selected for this runtime: " + name +
        ". Build the runtime again with this model among the inputs.");
  };
}

IValue call(const char* name, Stack arguments) {
  operator_called(name)(arguments);
  return arguments.back();
}

bool has_ordered_labels(const std::string& equation) {
  const auto has_one_of = [&](char low, char high) {
    const auto is_within = [&](char each) { return low <= each && each <= high; };
    return std::any_of(equation.begin(), equation.end(), is_within);
  };
  return equation.find("->") != equation.npos || !has_one_of('a', 'z') || !has_one_of('A', 'Z');
}

class OlderCall {
 public:
  explicit OlderCall(const Row& row) : row_(row), callee_(operator_called(row.callee)) {
    char* text = nullptr;
    takes = std::strtol(row.arguments, &text, 10);
    outs_ = std::strtol(text, &text, 10);
    while (*text) {
      const long place = std::strtol(text, &text, 10);
      const bool replaces_none = std::strtol(text, &text, 10);
      const size_t length = std::strcspn(text + 3, " ");
      origins_.push_back({place, replaces_none, constant(text[1], {text + 3, length})});
      text += 3 + length;
    }
  }

  void operator()(Stack& stack) const {
    expect(!has("refused"));
    expect(outs_ <= given && given <= static_cast<long>(stack.size()));
    Stack arguments;
    for (const Origin& origin : origins_) {
      const bool is_out = origin.place >= takes - outs_;
      const bool is_given = is_out || (0 <= origin.place && origin.place < given - outs_);
      const IValue& value =
          is_given ? stack.end()[origin.place - (is_out ? takes : given)] : origin.otherwise;
      arguments.push_back(origin.replaces_none && value.isNone() ? origin.otherwise : value);
    }
    stack.resize(stack.size() - given);
    const IValue first = arguments[0];
    if (first.isTensor()) prepare(first.toTensor(), arguments);
    if (has("ordered_labels")) expect(has_ordered_labels(first.toStringRef()));
    callee_(arguments);
    if (has("same_dtype")) expect(arguments[0].toTensor().dtype() == first.toTensor().dtype());
    stack.insert(stack.end(), arguments.begin(), arguments.end());
  }

  long takes = 0, given = 0;

 private:
  bool has(const char* step) const { return std::strstr(row_.steps, step); }

  void expect(bool holds) const {
    if (!holds) throw std::runtime_error(row_.error);
  }

  // The same steps are in graph/lifting/older_steps.py.
  void prepare(const at::Tensor& tensor, Stack& arguments) const {
    if (has("real_spectrum") && arguments[7].isNone() && !tensor.is_complex()) {
      if (arguments[4].isNone() || !arguments[4].toTensor().is_complex()) arguments[7] = false;
    }
    if (has("complex_spectrum") && !tensor.is_complex()) {
      const IValue pairs = call("aten::clone", {tensor, c10::MemoryFormat::Contiguous});
      arguments[0] = call("aten::view_as_complex", {pairs});
    }
    if (has("flat_index") && arguments[1].isNone()) arguments[2] = false;
    if (has("whole_bounds") && !tensor.is_floating_point()) {
      for (const IValue& each : arguments) expect(!each.isDouble());
    }
    if (has("integers")) expect(!tensor.is_floating_point());
    if (has("matrices")) expect(tensor.dim() < 3 && arguments[1].toTensor().dim() < 3);
    if (has("same_rounding")) {
      const IValue& other = arguments[1];
      const char* divide = other.isTensor() ? "aten::div.Tensor_mode" : "aten::div.Scalar_mode";
      const IValue down = call(divide, {tensor, other, "floor"});
      expect(call("aten::equal", {down, call(divide, {tensor, other, "trunc"})}).toBool());
    }
  }

  Row row_;
  Operator callee_;
  long outs_ = 0;
  std::vector<Origin> origins_;
};

// PyTorch's loader has put its own upgrader in the place of some of these calls.
void undo_upgrader(mobile::Code& code, const std::string& name, size_t place) {
  const auto upgraders = torch::jit::getOperatorVersionMapForMobile();
  const auto found = upgraders.find(name);
  if (found == upgraders.end()) return;
  for (auto& each : code.instructions_) {
    if (each.op == torch::jit::CALL && each.X == found->second[0].index) {
      each = {torch::jit::OP, static_cast<int32_t>(place), 0};
    }
  }
}

void serve(mobile::Code& code, size_t place, const Row& row) {
  OlderCall older(row);
  const int counted = code.operator_input_sizes_[place];
  older.given = counted < 0 ? older.takes : counted;
  // A file that was backported can have today's arguments.
  if (older.given > older.takes && !std::strstr(row.steps, "refused")) return;
  undo_upgrader(code, row.name, place);
  code.operators_[place] = std::move(older);
}

// As `era_of` in read/ptl/archive.py: a digit for a position in ERAS.
char era_of(int64_t version, const mobile::Function& function) {
  if (version == 4) return function.hasSchema() ? '1' : '0';
  return version == 5 ? '2' : version < 8 ? '3' : '4';
}

// PyTorch 2.1 began to write this entry, even when it backports a model.
bool is_recent(std::istream& in) {
  char start[8] = {};
  in.clear();
  in.seekg(0).read(start, sizeof start).seekg(0);
  const bool is_flatbuffer = std::memcmp(start + 4, "PTMF", 4) == 0;
  return is_flatbuffer || caffe2::serialize::PyTorchStreamReader(&in).hasRecord("byteorder");
}

} // namespace

void serve_older_calls(mobile::Module& module, std::istream& in) {
  const auto& functions = module.compilation_unit().methods();
  if (module.bytecode_version() > 8 || functions.empty()) return;
  const char era = era_of(module.bytecode_version(), *functions[0]);
  bool is_dated = false;
  for (const auto& function : functions) {
    mobile::Code& code = function->get_code();
    for (size_t place = 0; place < code.operators_.size(); ++place) {
      if (const auto row = row_of(c10::toString(code.op_names_[place]), era)) {
        if (!std::exchange(is_dated, true) && is_recent(in)) return;
        serve(code, place, *row);
      }
    }
  }
}

} // namespace selective
