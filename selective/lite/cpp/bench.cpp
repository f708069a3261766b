// selective-bench: times a model through the C API. It is no part of the library.
//
// Only to time each operator does it reach into the model. The library exports nothing but the
// C API, so nothing of PyTorch's may be used here unless it is inline.
#include "../../builds/cpp/program.h"
#include "api.h"

#include <sys/resource.h>

#include <chrono>
#include <cstdio>
#include <ctime>

using namespace program;
namespace mobile = torch::jit::mobile;

namespace {

constexpr const char* usage = R"(usage: selective-bench MODEL [OPTION...] [VALUE...]

  --method NAME     the method to time (default: forward)
  --then NAME       a run goes on with this method, and the VALUEs that follow
  --output FILE     write the figures here, not to stdout: JSON, in nanoseconds and bytes
  --bundled GETTER  run on the first tuple that the method GETTER returns, in place of VALUEs
  --threads N       the number of threads for operators
  --load HOW        path (the default), buffer or borrowed
  --warmup N        untimed runs after the first (default: 2)
  --runs N          timed runs (default: as many as fill --seconds, from 3 to 10000)
  --seconds X       (default: 1)
  --no-operators    do not run again with a timer on each operator
  --functionalize   run with writes and views turned into copies
  --load-only       load the model and run nothing
  --arguments FILE  stands for the options and VALUEs in FILE, each ended by a NUL byte
)";

constexpr int64_t fewest_runs = 3, most_runs = 10000;

struct Options {
  std::string path, output, getter, load = "path";
  int64_t warmup = 2, runs = 0;
  double seconds = 1;
  bool operators = true, functionalize = false, load_only = false;
  std::deque<Step> steps = std::deque<Step>(1);
};

int64_t at_least(int64_t least, const std::string& text) {
  const int64_t count = integer(text);
  if (count < least) throw UsageError("too few runs: " + text);
  return count;
}

void parse(Words& words, Options& options) {
  options.path = take(words);
  while (!words.empty()) {
    if (words.front().rfind("--", 0) != 0) {
      options.steps.back().arguments.add(parse_value(words));
      continue;
    }
    const std::string option = take(words);
    if (option == "--method") options.steps.front().method = take(words);
    else if (option == "--then") options.steps.emplace_back().method = take(words);
    else if (option == "--output") options.output = take(words);
    else if (option == "--bundled") options.getter = take(words);
    else if (option == "--threads") set_threads(take(words));
    else if (option == "--load") options.load = take(words);
    else if (option == "--warmup") options.warmup = at_least(0, take(words));
    else if (option == "--runs") options.runs = at_least(1, take(words));
    else if (option == "--seconds") options.seconds = number(take(words), std::strtod);
    else if (option == "--no-operators") options.operators = false;
    else if (option == "--functionalize") options.functionalize = true;
    else if (option == "--load-only") options.load_only = true;
    else if (option == "--arguments") insert_words_of(take(words), words);
    else throw UsageError("unknown option " + option);
  }
  if (options.load != "path" && options.load != "buffer" && options.load != "borrowed") {
    throw UsageError("not a way to load: " + options.load);
  }
}

int64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// The most that has been resident. Linux's getrusage would count the process that started this one.
int64_t peak_memory() {
#ifdef __APPLE__
  rusage used{};
  getrusage(RUSAGE_SELF, &used);
  return used.ru_maxrss;
#else
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.rfind("VmHWM:", 0) == 0) return std::atoll(line.c_str() + 6) * 1024;
  }
  return 0;
#endif
}

// Aligned, or else a borrowed model's weights would be copied.
struct Buffer {
  std::unique_ptr<void, void (*)(void*)> data{nullptr, std::free};
  size_t size = 0;

  void read(const std::string& path) {
    std::ifstream file(path, std::ios::binary | std::ios::ate);
    if (!file) throw std::runtime_error("cannot open " + path);
    size = file.tellg();
    void* memory = nullptr;
    if (posix_memalign(&memory, 64, size) != 0) throw std::bad_alloc();
    data.reset(memory);
    if (!file.seekg(0).read(static_cast<char*>(memory), size)) {
      throw std::runtime_error("cannot read " + path);
    }
  }
};

selective_model* load_model(const Options& options, const Buffer& buffer) {
  if (options.load == "path") return selective_model_load(options.path.c_str());
  if (options.load == "buffer") return selective_model_load_buffer(buffer.data.get(), buffer.size);
  return selective_model_load_borrowed(buffer.data.get(), buffer.size);
}

// Function::get_code() is not inline. An explicit instantiation may name a private member.
mobile::Code& code_of(mobile::Function& function);

template <auto member>
struct CodeAccess {
  friend mobile::Code& code_of(mobile::Function& function) {
    return function.*member;
  }
};
template struct CodeAccess<&mobile::Function::code_>;

// Stands in for one operator of one function.
struct Timer {
  std::function<void(mobile::Stack&)> timed;
  const c10::OperatorName* name;
  int64_t calls = 0, time = 0;

  void operator()(mobile::Stack& stack) {
    const int64_t started = now();
    timed(stack);
    time += now() - started;
    ++calls;
  }
};

// An upgrader is no function of the model's, and is reached only from those that call it.
void add_timers(mobile::Function& function, std::deque<Timer>& timers) {
  mobile::Code& code = code_of(function);
  const auto is_here = [&](const Timer& each) { return each.name == code.op_names_.data(); };
  if (std::any_of(timers.begin(), timers.end(), is_here)) return;
  for (size_t i = 0; i < std::min(code.operators_.size(), code.op_names_.size()); ++i) {
    timers.push_back({std::move(code.operators_[i]), &code.op_names_[i]});
    code.operators_[i] = std::ref(timers.back());
  }
  for (mobile::Function* callee : code.functions_) add_timers(*callee, timers);
}

using Times = std::vector<int64_t>;

// `steps` gains the time of each call.
int64_t timed_run(const Model& model, const Options& options, Times* steps = nullptr) {
  int64_t whole = 0;
  for (const Step& step : options.steps) {
    const int64_t started = now();
    const Value result = call(model, step.method, step.arguments);
    const int64_t time = now() - started;
    whole += time;
    if (steps) steps->push_back(time);
  }
  return whole;
}

Times timed_runs(const Model& model, const Options& options, Times& steps) {
  const int64_t started = now();
  const auto is_enough = [&](int64_t count) {
    if (options.runs) return count == options.runs;
    return count == most_runs || (count >= fewest_runs && now() - started >= options.seconds * 1e9);
  };
  Times times;
  while (!is_enough(times.size())) times.push_back(timed_run(model, options, &steps));
  return times;
}

void time_operators(const Model& model, const Options& options, size_t runs, std::ostream& json) {
  std::deque<Timer> timers;
  for (const auto& function : model->module.compilation_unit().methods()) {
    add_timers(*function, timers);
  }
  int64_t whole = 0;
  for (size_t i = 0; i < runs; ++i) whole += timed_run(model, options);
  json << ",\n \"with_timers\": " << whole << ",\n \"operators\": [";
  const char* comma = "";
  // An operator that ran is a registered one, whose name needs no escapes.
  for (const Timer& each : timers) {
    if (!each.calls) continue;
    const std::string& overload = each.name->overload_name;
    json << std::exchange(comma, ",") << "\n  [\"" << each.name->name
         << (overload.empty() ? "" : ".") << overload << "\", " << each.calls << ", " << each.time
         << ']';
  }
  json << ']';
}

void time_method(const Model& model, Options& options, std::ostream& json) {
  if (!options.getter.empty()) {
    const Value samples = call(model, options.getter, {});
    options.steps.front().arguments = items_of(own(selective_value_item(samples.get(), 0)).get());
  }
  json << ",\n \"first_run\": " << timed_run(model, options);
  for (int64_t i = 0; i < options.warmup; ++i) timed_run(model, options);
  const std::clock_t cpu = std::clock();
  Times steps;
  const Times times = timed_runs(model, options, steps);
  json << ",\n \"cpu\": " << int64_t((std::clock() - cpu) * (1e9 / CLOCKS_PER_SEC))
       << ",\n \"peak_memory\": " << peak_memory() << ",\n \"runs\": [";
  for (size_t i = 0; i < times.size(); ++i) json << (i ? ", " : "") << times[i];
  json << "],\n \"steps\": [";
  for (size_t i = 0; i < steps.size(); ++i) json << (i ? ", " : "") << steps[i];
  json << ']';
  if (options.operators) time_operators(model, options, times.size(), json);
}

void bench(Words words) {
  Options options;
  parse(words, options);
  std::ostringstream json;
  json << "{\n \"memory_before\": " << peak_memory();

  Buffer buffer;
  if (options.load != "path") buffer.read(options.path);
  const int64_t started = now();
  const Model model(load_model(options, buffer), selective_model_free);
  json << ",\n \"load\": " << now() - started;
  check(model != nullptr);
  if (options.load == "buffer") buffer.data.reset();
  check(selective_model_functionalize(model.get(), options.functionalize) == 0);

  if (options.load_only) json << ",\n \"peak_memory\": " << peak_memory();
  else time_method(model, options, json);
  json << "\n}\n";
  if (options.output.empty()) std::cout << json.str();
  else if (!(std::ofstream(options.output) << json.str() << std::flush)) {
    throw std::runtime_error("cannot write " + options.output);
  }
}

} // namespace

int main(int argc, char** argv) {
  return start("selective-bench", usage, bench, argc, argv);
}
