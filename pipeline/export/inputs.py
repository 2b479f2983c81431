"""From one input for each feature to a matrix of numbers, as a schema would read them."""

import re
import unicodedata
from collections import defaultdict
from functools import cache
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from pipeline.predictor.base import Predictor
from pipeline.predictor.encoding import Scale
from pipeline.settings.data import Column
from pipeline.table.cells import PLAIN_NUMBER, TRUTH, category_key, match_categories
from pipeline.table.numbers import missing_codes

OWN = "naim/"  # starts the names inside the graph, to keep them apart from the features'
_SPACE = r"[\s\p{Z}]"


class Inputs:
    """The graph's inputs, and the nodes that turn them into `matrix` [rows, features]."""

    def __init__(self, model: Predictor, matrix: str) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.declared: list[onnx.ValueInfoProto] = []
        axis, columns = self._constant([1]), []
        for name, known in zip(model.schema.features, model.encoding.features, strict=True):
            if isinstance(known, Scale):
                kind, column = TensorProto.DOUBLE, self._number(name, model.schema.columns[name])
            else:
                kind, column = TensorProto.STRING, self._category(name, known)
            self.declared.append(helper.make_tensor_value_info(name, kind, ["rows"]))
            columns.append(self._node("Unsqueeze", column, axis))
        self.nodes.append(helper.make_node("Concat", columns, [matrix], axis=1))

    def _number(self, name: str, column: Column) -> str:
        for code in missing_codes(column) if column.type == "numeric" else ():
            is_code = self._node("Equal", name, self._constant(code))
            name = self._node("Where", is_code, self._constant(np.nan), name)
        return name

    def _category(self, name: str, known: list[str]) -> str:
        """Each row's place among the known categories, or NaN."""
        places = self._node("Expand", self._constant(np.nan), self._node("Shape", name))
        for place, pattern in enumerate(category_patterns(known)):
            matches = self._node("RegexFullMatch", name, pattern=pattern)
            places = self._node("Where", matches, self._constant(float(place)), places)
        return places

    def _constant(self, value: Any) -> str:
        return self._node("Constant", value=numpy_helper.from_array(np.array(value)))

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{OWN}input/{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output


def category_patterns(known: list[str]) -> list[str]:
    """For each category, a regular expression for the spellings that a predictor takes for it.

    ONNX can lower a text's case only by a locale, which the machine that runs it may lack.
    """
    loose = sorted({*map(category_key, known), *TRUTH})
    sharing = defaultdict(list)
    for key in known:
        sharing[category_key(key)].append(key)
    spellings = [[_literal(key, {})] for key in known]
    for key, place in zip(loose, match_categories(loose, known), strict=True):
        if place >= 0 and len(sharing[key]) < 2:  # as AA beside Aa, only its own spelling will do
            spellings[place].append(_loosely(key))
    return [f"{_SPACE}*(?:{'|'.join(each)}){_SPACE}*" for each in spellings]


def _loosely(key: str) -> str:
    """What has this `category_key`: any case, a final point, and a number's trailing zeros."""
    if PLAIN_NUMBER.fullmatch(key):
        return r"\+?" + re.escape(key) + ("0*" if "." in key else r"(?:\.0*|,0)?")
    return rf"(?i:{_literal(key, _look_alikes())})\.?"


def _literal(text: str, alike: dict[str, list[str]]) -> str:
    def either(part: str) -> str:
        if part == " ":
            return f"{_SPACE}+"
        forms = dict.fromkeys([part, unicodedata.normalize("NFD", part), *alike.get(part, [])])
        escaped = [re.sub(r"[!-/:-@[-`{-~]", r"\\\g<0>", form) for form in forms]
        return escaped[0] if len(escaped) == 1 else f"(?:{'|'.join(escaped)})"

    return "".join(map(either, re.findall("ss|i\u0307|.", text)))


@cache
def _look_alikes() -> dict[str, list[str]]:
    """The Latin and Greek characters that count as others: ß as ss, µ as μ, ² as 2."""
    found = defaultdict(list)
    for character in map(chr, range(0xA1, 0x400)):
        if (key := category_key(character)) != character.lower() or len(key) > 1:
            found[key].append(character)
    return found
