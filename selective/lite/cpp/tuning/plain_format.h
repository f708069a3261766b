// Stands in for fmt/format.h in files whose only placeholder is "{}", for integers and strings.
#pragma once
#define FMT_FORMAT_H_

#include <string>
#include <string_view>
#include <type_traits>

namespace fmt {

template <class Value>
void fill_next(std::string& text, std::string_view& rest, const Value& value) {
  const size_t place = rest.find("{}");
  text += rest.substr(0, place);
  rest.remove_prefix(place + 2);
  if constexpr (std::is_integral_v<Value>) {
    text += std::to_string(value);
  } else {
    text += value;
  }
}

template <class... Values>
std::string format(std::string_view pattern, const Values&... values) {
  std::string text;
  (fill_next(text, pattern, values), ...);
  return text += pattern;
}

} // namespace fmt
