// selective-run: runs methods of a model through the C API, where there is no Python.
#include "program.h"

using namespace program;

namespace {

constexpr const char* usage = R"(usage: selective-run MODEL [OPTION...] [VALUE...]

  --method NAME     the method to run (default: forward)
  --then NAME       run this method next, with the VALUEs that follow. Its outputs come next too
  --output DIR      write output_0.npy, output_1.npy, ... into this folder
  --bundled GETTER  run on each tuple that the method GETTER returns, in place of VALUEs
  --threads N       the number of threads for operators
  --functionalize   run with writes and views turned into copies
  --load-only       load the model and run nothing
  --arguments FILE  stands for the options and VALUEs in FILE, each ended by a NUL byte
)";

npy::Array tensor_array(const selective_value* tensor) {
  size_t rank = 0;
  const int64_t* shape = selective_tensor_shape(tensor, &rank);
  const int64_t size = selective_tensor_size(tensor);
  check(shape != nullptr && size >= 0);
  std::string data(size, '\0');
  check(selective_tensor_read(tensor, data.data(), size) == 0);
  const int dtype = selective_tensor_dtype(tensor);
  if (dtype != SELECTIVE_BFLOAT16) return {npy::descriptor_of(dtype), {shape, shape + rank}, data};
  // NumPy has no bfloat16. It is the upper half of a float32.
  std::string wide;
  for (size_t at = 0; at < data.size(); at += 2) {
    wide.append(2, '\0').append(data, at, 2);
  }
  return {"f4", {shape, shape + rank}, wide};
}

template <class Number>
npy::Array scalar_array(const char* descriptor, Number number) {
  return {descriptor, {}, std::string(reinterpret_cast<const char*>(&number), sizeof number)};
}

void flatten(const selective_value* value, std::vector<npy::Array>& arrays) {
  int64_t whole = 0;
  double real = 0;
  size_t size = 0;
  switch (selective_value_kind(value)) {
    case SELECTIVE_KIND_NONE:
      return;
    case SELECTIVE_KIND_BOOL:
      return arrays.push_back(scalar_array("b1", selective_value_bool(value) == 1));
    case SELECTIVE_KIND_INT:
      check(selective_value_int(value, &whole) == 0);
      return arrays.push_back(scalar_array("i8", whole));
    case SELECTIVE_KIND_FLOAT:
      check(selective_value_float(value, &real) == 0);
      return arrays.push_back(scalar_array("f8", real));
    case SELECTIVE_KIND_STRING: {
      const char* start = selective_value_string(value, &size);
      // NumPy has no empty string type, and drops the padding again.
      const std::string text = size ? std::string(start, size) : std::string(1, '\0');
      return arrays.push_back({"S" + std::to_string(text.size()), {}, text});
    }
    case SELECTIVE_KIND_TENSOR:
      return arrays.push_back(tensor_array(value));
    case SELECTIVE_KIND_OTHER:
      std::cerr << "selective-run: an output that is an object was left out\n";
      return;
    default:
      for (const Value& item : items_of(value).owned) flatten(item.get(), arrays);
  }
}

void run(Words words) {
  const std::string path = take(words);
  std::string folder, getter;
  bool load_only = false, functionalize = false;
  std::deque<Step> steps(1);
  while (!words.empty()) {
    if (words.front().rfind("--", 0) != 0) {
      steps.back().arguments.add(parse_value(words));
      continue;
    }
    const std::string option = take(words);
    if (option == "--method") steps.front().method = take(words);
    else if (option == "--then") steps.emplace_back().method = take(words);
    else if (option == "--output") folder = take(words);
    else if (option == "--bundled") getter = take(words);
    else if (option == "--threads") set_threads(take(words));
    else if (option == "--arguments") insert_words_of(take(words), words);
    else if (option == "--load-only") load_only = true;
    else if (option == "--functionalize") functionalize = true;
    else throw UsageError("unknown option " + option);
  }

  const Model model(selective_model_load(path.c_str()), selective_model_free);
  check(model != nullptr);
  check(selective_model_functionalize(model.get(), functionalize) == 0);
  std::vector<npy::Array> outputs;
  if (!getter.empty()) {
    for (const Value& sample : items_of(call(model, getter, {}).get()).owned) {
      flatten(call(model, steps.front().method, items_of(sample.get())).get(), outputs);
    }
  } else if (!load_only) {
    for (const Step& step : steps) flatten(call(model, step.method, step.arguments).get(), outputs);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string name = "output_" + std::to_string(i);
    std::cout << name << ' ' << outputs[i].descriptor << ' ' << npy::shape_text(outputs[i].shape)
              << '\n';
    if (!folder.empty()) npy::write(folder + '/' + name + ".npy", outputs[i]);
  }
}

} // namespace

int main(int argc, char** argv) {
  return start("selective-run", usage, run, argc, argv);
}
