"""The rules of the JUnit format, as strict readers such as Jenkins' xUnit plugin apply them."""

import re
from collections import namedtuple
from xml.etree import ElementTree

Rule = namedtuple("Rule", "required optional children has_text", defaults=("", "", "", False))
OUTCOMES = ("failure", "error", "skipped")
EARLIER_ATTEMPTS = ("flakyFailure", "flakyError", "rerunFailure", "rerunError")
RULES = {
    "testsuites": Rule("", "name tests failures errors time", "testsuite"),
    "testsuite": Rule("name tests failures errors",
                      "skipped time timestamp hostname id group package file log url version",
                      "testcase properties system-out system-err"),
    "testcase": Rule("name", "classname time group",
                     " ".join([*OUTCOMES, *EARLIER_ATTEMPTS, "system-out", "system-err"])),
    "properties": Rule(children="property"),
    "property": Rule("name value"),
    **dict.fromkeys(OUTCOMES, Rule("", "type message", has_text=True)),
    **dict.fromkeys(EARLIER_ATTEMPTS, Rule("type", "message", "stackTrace system-out system-err")),
    **dict.fromkeys(["stackTrace", "system-out", "system-err"], Rule(has_text=True)),
}
FORMATS = {
    "time": r"[0-9]+(\.[0-9]{1,3})?",
    "timestamp": r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}",
}
TOTALS = {"tests": ".//testcase", "failures": ".//failure", "errors": ".//error", "skipped": ".//skipped"}


def attribute_faults(element, rule):
    for name in rule.required.split():
        if name not in element.attrib:
            yield f"<{element.tag}> lacks {name}"
    for name, value in element.attrib.items():
        if name not in rule.required.split() + rule.optional.split():
            yield f"<{element.tag}> may not have {name}"
        elif name in FORMATS and not re.fullmatch(FORMATS[name], value):
            yield f"<{element.tag}> has the malformed {name} {value}"
        elif name in TOTALS and value != str(count := len(element.findall(TOTALS[name]))):
            yield f"<{element.tag}> states {value} {name}, but holds {count}"


def element_faults(element):
    rule = RULES[element.tag]
    yield from attribute_faults(element, rule)
    texts = [element.text, *(child.tail for child in element)]
    if not rule.has_text and any(text and text.strip() for text in texts):
        yield f"<{element.tag}> may not hold text"
    if sum(child.tag in OUTCOMES for child in element) > 1:
        yield f"<{element.tag}> has several outcomes"
    if element.tag in EARLIER_ATTEMPTS and element.find("stackTrace") is None:
        yield f"<{element.tag}> lacks <stackTrace>"
    for child in element:
        if child.tag in rule.children.split():
            yield from element_faults(child)
        else:
            yield f"<{element.tag}> may not hold <{child.tag}>"


def faults(content):
    """Each rule that these bytes break, as a sentence."""
    try:
        root = ElementTree.fromstring(content)
    except ElementTree.ParseError as error:
        return [f"it is not XML: {error}"]
    if root.tag not in ("testsuites", "testsuite"):
        return [f"<{root.tag}> may not be the root"]
    return list(element_faults(root))
