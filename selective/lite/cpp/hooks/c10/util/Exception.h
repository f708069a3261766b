// Found before PyTorch's c10/util/Exception.h. Its checks keep their words and exception types.
//
// A check no longer builds a string where it stands, which took a clean-up path and a row in the
// exception tables, nor names its C++ function. It makes one call, to checks.cpp.
#pragma once

#include_next <c10/util/Exception.h>

#include <type_traits>

namespace selective::checks {

using Thrower = void (*)(std::string&& message);

// Each message is a new stream, which `raise` takes over.
std::ostream& message();
std::ostream& assertion(const char* condition, const char* file, unsigned line);
[[noreturn]] void raise(std::ostream& message, Thrower thrower);
[[noreturn]] void expected(const char* condition, Thrower thrower);

template <class Error>
void throw_as(std::string&& message) {
  throw Error(std::move(message));
}

// By value if that fits a register, so that no variable has to be in memory for a check's sake.
template <class T>
using Piece = std::conditional_t<
    std::is_array_v<T> || std::is_scalar_v<T>, std::decay_t<const T>, const T&>;

template <class Piece>
[[gnu::cold, gnu::noinline]] void put(std::ostream& text, Piece piece) {
  c10::detail::_str(text, piece);
}

template <class Error, class... Pieces>
[[noreturn, gnu::cold, gnu::noinline]] void fail_with(Pieces... pieces) {
  std::ostream& text = message();
  (put<Pieces>(text, pieces), ...);
  raise(text, throw_as<Error>);
}

template <class... Pieces>
[[noreturn, gnu::cold, gnu::noinline]] void assert_with(
    const char* condition, const char* file, unsigned line, Pieces... pieces) {
  std::ostream& text = assertion(condition, file, line);
  (put<Pieces>(text, pieces), ...);
  raise(text, throw_as<c10::Error>);
}

template <class Error, class... Words>
[[noreturn, gnu::always_inline]] inline void fail(const char* condition, const Words&... words) {
  if constexpr (sizeof...(Words) == 0) {
    expected(condition, throw_as<Error>);
  } else {
    fail_with<Error, Piece<Words>...>(words...);
  }
}

template <class... Words>
[[noreturn, gnu::always_inline]] inline void fail_assertion(
    const char* condition, const char* file, unsigned line, const Words&... words) {
  assert_with<Piece<Words>...>(condition, file, line, words...);
}

} // namespace selective::checks

#undef TORCH_CHECK_WITH_MSG
#define TORCH_CHECK_WITH_MSG(error, condition, label, ...)               \
  if (C10_UNLIKELY(!(condition))) {                                      \
    ::selective::checks::fail<::c10::error>(#condition, ##__VA_ARGS__);  \
  }

#undef TORCH_CHECK
#define TORCH_CHECK(condition, ...)                                      \
  if (C10_UNLIKELY(!(condition))) {                                      \
    ::selective::checks::fail<::c10::Error>(#condition, ##__VA_ARGS__);  \
  }

#undef TORCH_INTERNAL_ASSERT
#define TORCH_INTERNAL_ASSERT(condition, ...)                                           \
  if (C10_UNLIKELY(!(condition))) {                                                     \
    ::selective::checks::fail_assertion(#condition, __FILE__, __LINE__, ##__VA_ARGS__); \
  }

#undef AT_ERROR
#define AT_ERROR(...) ::selective::checks::fail<::c10::Error>("false", __VA_ARGS__)
