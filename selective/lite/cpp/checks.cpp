// Where PyTorch's checks go when they fail: see hooks/c10/util/Exception.h.
#include <c10/util/Exception.h>

#include <sstream>

namespace selective::checks {

// For every file: they are compiled without the one that libstdc++'s <iostream> gives each.
[[gnu::init_priority(101)]] static const std::ios_base::Init standard_streams;

std::ostream& message() {
  return *new std::ostringstream;
}

// PyTorch's own words, which log readers know.
std::ostream& assertion(const char* condition, const char* file, unsigned line) {
  return message() << condition << " INTERNAL ASSERT FAILED at \"" << file << "\":" << line
                   << ", please report a bug to PyTorch. ";
}

void raise(std::ostream& message, Thrower thrower) {
  std::string text = static_cast<std::ostringstream&>(message).str();
  delete &message;
  thrower(std::move(text));
  __builtin_unreachable();
}

void expected(const char* condition, Thrower thrower) {
  raise(message() << "Expected " << condition << " to be true, but got false.", thrower);
}

} // namespace selective::checks
