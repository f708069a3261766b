"""From the dtypes that an operator is given to all those that it may work on."""

from __future__ import annotations

from collections.abc import Collection

from selective.catalog.dtype_rules import DtypeRules
from selective.catalog.recipe import matches
from selective.core.promotion import COMPLEX_OF, is_integer, with_promotions

_QUANTIZED = frozenset({"QInt8", "QUInt8", "QInt32"})
# Their integers, scales and zero points.
_INSIDE_QUANTIZED = frozenset({"Byte", "Char", "Int", "Long", "Float", "Double", "Bool"})
_FROM_INTEGERS = {"floating": "Float", "summed": "Long"}


def unlisted_results(rules: DtypeRules, operator: str, given: Collection[str]) -> frozenset[str]:
    """What a result that no rule describes may be."""
    return _widened(rules, operator, {*given, *rules.unlisted_return})


def within(rules: DtypeRules, operator: str, given: Collection[str]) -> frozenset[str]:
    """What the operator's kernel may dispatch on, or hand to other operators."""
    rule = rules.of(operator)
    if rule is None:
        return _widened(rules, operator, {*given, *rules.unlisted_make})
    found = {*given, *rule.makes}
    if rule.results and any(map(is_integer, given)):
        found |= {
            _FROM_INTEGERS[way] for way in rule.results[0].split("|") if way in _FROM_INTEGERS
        }
    return _widened(rules, operator, found)


def _widened(rules: DtypeRules, operator: str, dtypes: set[str]) -> frozenset[str]:
    rare = {name for name, makers in rules.rare_dtypes.items() if matches(operator, makers)}
    found = dtypes | rare - {"complex", "quantized"}
    if "complex" in rare:
        found |= {COMPLEX_OF[each] for each in {*found, "Float"} & COMPLEX_OF.keys()}
    if "quantized" in rare or any(each.startswith("Q") for each in found):
        found |= _QUANTIZED | _INSIDE_QUANTIZED
    return with_promotions(found)
