// In place of core/interned_strings.cpp and the table of names in register_symbols.cpp.
//
// C++ knows a built-in symbol by its number, so its name must still lead to that number. A hash of
// each name is enough for that. The text is learnt when a schema or a model first uses the name.
#include <ATen/core/interned_strings.h>
#include <c10/util/Exception.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <string_view>

namespace c10 {
namespace {

constexpr uint32_t hash_of(const char* name) {
  uint32_t hash = 2166136261; // FNV-1a
  while (*name) hash = (hash ^ static_cast<unsigned char>(*name++)) * 16777619;
  return hash;
}

#define HASH(space, name) std::integral_constant<uint32_t, hash_of(#space "::" #name)>::value,
constexpr uint32_t built_in[] = {FORALL_NS_SYMBOLS(HASH)};

// The interpreter registers some prim operators by number, and then asks for their names.
#define KEPT_prim(name) #name "\0"
#define KEPT_aten(name)
#define KEPT_attr(name)
#define KEPT_cuda(name)
#define KEPT_namespaces(name)
#define KEPT_onnx(name)
#define KEPT(space, name) KEPT_##space(name)
constexpr char prim_names[] = FORALL_NS_SYMBOLS(KEPT);

struct Names {
  std::recursive_mutex lock;
  std::map<std::string, unique_t> numbers;
  std::vector<const char*> texts{std::size(built_in), nullptr};

  Names() {
    for (const char* name = prim_names; *name; name += std::strlen(name) + 1) {
      number_of(std::string("prim::") + name);
    }
  }

  unique_t number_of(const std::string& name) {
    const std::scoped_lock held(lock);
    if (const auto known = numbers.find(name); known != numbers.end()) return known->second;
    const size_t colons = name.find("::");
    TORCH_CHECK(colons != name.npos, "a symbol must be NAMESPACE::NAME, and this is ", name);
    size_t number = std::find(built_in, std::end(built_in), hash_of(name.c_str())) - built_in;
    if (number == std::size(built_in) || texts[number]) {
      number = texts.size();
      texts.push_back(nullptr);
    }
    texts[number] = numbers.emplace(name, number).first->first.c_str();
    number_of("namespaces::" + name.substr(0, colons));
    return number;
  }
};

// Never destroyed: operators are deregistered while the process ends.
Names& names() {
  static Names& all = *new Names;
  return all;
}

} // namespace

const std::string& domain_prefix() {
  static const std::string prefix = "org.pytorch.";
  return prefix;
}

Symbol Symbol::fromQualString(const std::string& name) {
  return Symbol(names().number_of(name));
}

Symbol Symbol::fromDomainAndUnqualString(const std::string& domain, const std::string& name) {
  TORCH_CHECK(domain.rfind(domain_prefix(), 0) == 0, "a domain must start with ", domain_prefix());
  return fromQualString(domain.substr(domain_prefix().size()) + "::" + name);
}

const char* Symbol::toQualString() const {
  const std::scoped_lock held(names().lock);
  const char* text = names().texts.at(*this);
  TORCH_CHECK(text, "the name of PyTorch's symbol number ", unique_t(*this), " was left out");
  return text;
}

const char* Symbol::toUnqualString() const {
  const char* text = toQualString();
  return text + std::string_view(text).find("::") + 2;
}

const char* Symbol::toDisplayString() const {
  return toQualString();
}

Symbol Symbol::ns() const {
  return fromQualString("namespaces::" + std::string(toQualString(), toUnqualString() - 2));
}

std::string Symbol::domainString() const {
  return domain_prefix() + ns().toUnqualString();
}

#define IS_IN(test, space)           \
  bool Symbol::test() const {        \
    return ns() == namespaces::space; \
  }
IS_IN(is_aten, aten)
IS_IN(is_attr, attr)
IS_IN(is_caffe2, _caffe2)
IS_IN(is_cuda, cuda)
IS_IN(is_dimname, dimname)
IS_IN(is_nvprims, nvprims)
IS_IN(is_onnx, onnx)
IS_IN(is_prim, prim)
IS_IN(is_prims, prims)
IS_IN(is_user, user)

} // namespace c10
