// What selective-run and selective-bench share: their command lines' values, and their errors.
#pragma once

#include "npy.h"

#include <cerrno>
#include <climits>
#include <deque>
#include <iostream>
#include <memory>

namespace program {

inline constexpr const char* values_usage = R"(
A VALUE is FILE.npy, int:N, float:X, bool:true, bool:false, str:TEXT or none.
list:N and tuple:N take the next N values; dict:N takes the next N keys and values in turn.
)";

using Words = std::deque<std::string>;
using Model = std::unique_ptr<selective_model, decltype(&selective_model_free)>;
using Value = std::unique_ptr<selective_value, decltype(&selective_value_free)>;

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void check(bool succeeded) {
  if (!succeeded) throw std::runtime_error(selective_last_error());
}

inline Value own(selective_value* value) {
  check(value != nullptr);
  return {value, selective_value_free};
}

struct Values {
  std::vector<Value> owned;
  std::vector<selective_value*> pointers;

  void add(Value value) {
    pointers.push_back(value.get());
    owned.push_back(std::move(value));
  }
};

// One of the calls that are made in turn on one model.
struct Step {
  std::string method = "forward";
  Values arguments;
};

inline std::string take(Words& words) {
  if (words.empty()) throw UsageError("the command line ends too early");
  std::string word = std::move(words.front());
  words.pop_front();
  return word;
}

template <class Parse>
auto number(const std::string& text, Parse parse) {
  char* end = nullptr;
  const auto value = parse(text.c_str(), &end);
  if (text.empty() || *end) throw UsageError("not a number: " + text);
  return value;
}

inline int64_t integer(const std::string& text) {
  errno = 0;
  const int64_t value =
      number(text, [](const char* start, char** end) { return std::strtoll(start, end, 10); });
  if (errno == ERANGE) throw UsageError("too large a number: " + text);
  return value;
}

inline void set_threads(const std::string& text) {
  const int64_t count = integer(text);
  if (count < 1 || count > INT_MAX) throw UsageError("not a number of threads: " + text);
  check(selective_set_threads(count) == 0);
}

// The system limits the length of a command line, and of each word in it.
inline void insert_words_of(const std::string& path, Words& words) {
  std::ifstream file(path, std::ios::binary);
  Words read;
  for (std::string word; std::getline(file, word, '\0');) {
    if (word == "--arguments") throw UsageError(path + " names another file of arguments");
    read.push_back(std::move(word));
  }
  if (!file.eof()) throw std::runtime_error("cannot read " + path);
  words.insert(words.begin(), read.begin(), read.end());
}

inline Value parse_value(Words& words) {
  const std::string word = take(words);
  const size_t colon = word.find(':');
  const std::string kind = colon == word.npos ? "" : word.substr(0, colon);
  const std::string text = word.substr(colon + 1);
  if (word == "none") return own(selective_none());
  if (word == "bool:true" || word == "bool:false") return own(selective_bool(text == "true"));
  if (kind == "int") return own(selective_int(integer(text)));
  if (kind == "float") return own(selective_float(number(text, std::strtod)));
  if (kind == "str") return own(selective_string(text.data(), text.size()));
  if (kind == "list" || kind == "tuple" || kind == "dict") {
    Values keys, items;
    for (int64_t left = integer(text); left > 0; --left) {
      if (kind == "dict") keys.add(parse_value(words));
      items.add(parse_value(words));
    }
    const size_t count = items.pointers.size();
    if (kind == "list") return own(selective_list(items.pointers.data(), count));
    if (kind == "tuple") return own(selective_tuple(items.pointers.data(), count));
    return own(selective_dict(keys.pointers.data(), items.pointers.data(), count));
  }
  const npy::Array array = npy::read(word);
  return own(selective_tensor(
      npy::dtype_of(array.descriptor), array.shape.data(), array.shape.size(), array.data.data(),
      array.data.size()));
}

inline Values items_of(const selective_value* container) {
  const int64_t length = selective_value_length(container);
  check(length >= 0);
  Values items;
  for (int64_t i = 0; i < length; ++i) {
    items.add(own(selective_value_item(container, i)));
  }
  return items;
}

inline Value call(const Model& model, const std::string& method, const Values& values) {
  return own(selective_model_run(
      model.get(), method.c_str(), values.pointers.data(), values.pointers.size()));
}

// The exit code.
inline int start(const char* name, const char* usage, void (*body)(Words), int argc, char** argv) {
  if (argc == 2 && std::string(argv[1]) == "--help") {
    std::cout << usage << values_usage;
    return 0;
  }
  try {
    body(Words(argv + 1, argv + argc));
    return 0;
  } catch (const UsageError& error) {
    std::cerr << name << ": " << error.what() << "\n\n" << usage << values_usage;
    return 2;
  } catch (const std::bad_alloc&) {
    std::cerr << name << ": out of memory\n";
    return 1;
  } catch (const std::exception& error) {
    std::cerr << name << ": " << error.what() << '\n';
    return 1;
  }
}

} // namespace program
