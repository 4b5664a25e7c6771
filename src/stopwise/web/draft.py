"""All that a visitor has chosen, and the edits that change it. The browser keeps a copy."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypedDict

from stopwise import commands
from stopwise.commands.base import NAMES, Request
from stopwise.data.spec import DataSpec
from stopwise.rule import GIVING_UP, Rule
from stopwise.settings.fields import settings_of
from stopwise.study import design_file
from stopwise.study.design import Design
from stopwise.web import layout

STUDY = "study"
RULE_NAMES = frozenset(one.name for one in settings_of(Rule))
_DATA_NAMES = frozenset(one.name for one in settings_of(DataSpec))
_COLUMN_NAMES = ("value", "group", "x", "y", "subject", "order")


class Opened(TypedDict):
    name: str
    content: str
    """The file's bytes, as Latin-1."""


class Upload(TypedDict):
    token: str
    names: list[str]


class Adopted(TypedDict):
    design: str
    """The design that was planned, as `stopwise.web.form.Form.fingerprint` gives it."""
    methods: str
    """The plan's methods paragraph."""


@dataclass
class Draft:
    command: str = "plan"
    test: str = "two-sample-t"
    typed: dict[str, dict[str, str]] = field(default_factory=dict)
    """What was typed: under `STUDY` if the questions share it, or else under its command."""
    opened: Opened | None = None
    uploads: dict[str, Upload] = field(default_factory=dict)
    """By `upload_key`."""
    apply_rule: bool | None = None
    """Whether the rule is the visitor's own, and applies to their data. None until they say."""
    adopted: Adopted | None = None

    @property
    def request(self) -> type[Request]:
        return commands.find(self.command)

    @property
    def family(self) -> str:
        return self.request.design.family

    @property
    def upload_key(self) -> str:
        """The commands of a family share their data; any other file belongs to one command."""
        return self.family if self.request.reads_data else self.command

    def design(self) -> Design | None:
        """Return the opened design if it suits the command; refuse a file that has a fault."""
        design = self.opened and _load(self.opened["content"], self.opened["name"])
        return design if isinstance(design, self.request.design) else None

    def set(self, scope: str, name: str, text: str) -> None:
        """Type `text`, and empty the settings that it supersedes."""
        typed = self.typed.setdefault(scope, {})
        typed[name] = text
        rivals = [*layout.RIVALS, *[(("h1",), ("h0",))] * (scope == "sample-size")]
        for left, right in rivals if text.strip() else ():
            stale = right if name in left else left if name in right else ()
            typed |= {key: "" for key in stale if key != "prior"}
        if scope == STUDY and name in RULE_NAMES:
            self.apply_rule = True

    def choose_test(self, test: str) -> None:
        """Keep the rule and the way to the data. All else is on the scale of the old test."""
        of_test = {*NAMES, "x", "y", "between", "adjust", *GIVING_UP}
        kept = (RULE_NAMES | _DATA_NAMES) - of_test
        self.test, self.adopted = test, None
        self.typed[STUDY] = {k: x for k, x in self.typed.get(STUDY, {}).items() if k in kept}
        for scope in ("bf", "adjusted-estimate", "catch-up", "calibrate"):
            self.typed.pop(scope, None)
        self.typed.get("design", {}).pop("start", None)

    def open(self, opened: Opened) -> None:
        """Replace the study by a design file, and go to a question that shows it."""
        self.opened, self.apply_rule, self.adopted = opened, None, None
        design = _load(opened["content"], opened["name"])
        values, before = design.values(), self.typed.get(STUDY, {})
        names_columns = any(values.get(name) for name in _COLUMN_NAMES)
        columns = {k: before[k] for k in _COLUMN_NAMES if k in before and not names_columns}
        self.typed = {STUDY: columns if design.kind == self.test else {}}
        has_rule = bool(RULE_NAMES & values.keys())
        if design.family != self.family or (has_rule and self.command in ("plan", "sample-size")):
            question = "monitor" if self.request.reads_data else "design"
            self.command = f"{design.family} {question}".strip()

    def upload(self, key: str, upload: Upload, sheets: tuple[str, ...]) -> None:
        """Take other files, and drop the settings that can only be about the old ones."""
        before = self.uploads.get(key)
        same = before is not None and before["names"] == upload["names"]
        self.uploads[key] = upload
        for scope, typed in self.typed.items():
            if key in (scope, scope.rpartition(" ")[0]):
                stale = [] if same else ["header", "keep_rows", "skip_rows"]
                for name in stale + ["sheet"] * (typed.get("sheet") not in sheets):
                    typed.pop(name, None)


@lru_cache(maxsize=8)
def _load(content: str, name: str) -> Design:
    return design_file.loads(content.encode("latin-1"), name)
