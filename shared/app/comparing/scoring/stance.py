"""Whether an answer stands by something that it names. The cues are English words."""

import re
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

from .words import has_words, stems

REACH = 300  # characters that are read on each side


def _cue(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


IS = r"(?:is|are|was|were|be)(?: (?:actually|really|in fact|clearly|now))?(?: the| an?)?"
SENTENCE_END = re.compile(r"(?<!\bMr)(?<!\bDr)(?<!\bSt)(?<!\bMrs)[.!?][\"')]*\s|[\n\u3002]")
CLAUSE_END = _cue(
    r"[,:](?!\d)|[;()\u2014]| - (?!\$?\d)"
    r"|\b(?:and|but|so|yet|however|although|though|while|whereas|because|since|which)\b"
)
MARKER = _cue(
    r"\b(?<!this )(?:answer|result(?=\" *:)|label|category|intent|classification|verdict)"
    r"(?: to [^.:\n]{1,60}?)?\"? *"
    r"(?::|=|(?:is|would be|should be|must be)\b:?)|^#+ (?:final )?answer *$|final answer *\n"
    r"|####(?= *\$?-?\.?\d)(?! *\d+\. +\w)"  # `#### 2. Add` is a Markdown heading
)
CONCLUDES = _cue(r"(?:^|[,;] |\band )\W*so\b|\b(?:therefore|thus|hence|in conclusion|finally)\b")
NEGATION = _cue(
    r"\b(?:not|never|no|neither|nor|nobody|none|nothing|false|untrue|hardly|far from)\b"
)
NO_NEGATION = _cue(
    r"\bnot (?:only|just)\b|\bno (?:doubt|question)\b|\bnone other\b|\bno\.? *$"
    r"|\b(?:who|that|there) (?:\w+ )?(?:not|no|never)\b.*\b(?:is|are|was|were) \W?$"
    r"|\b(?:not|no|never)\b.*\b(?:(?:more|less|fewer|later|longer|earlier) than|exceed|until)\b"
)
DENIED_BEFORE = _cue(
    r"(?:\b(?:not|never|neither|nor|no longer|rather than|instead of|unlike|except|anything but"
    r"|(?<!none )other than|nicht|pas|no es)|\u2260|!=|\u4e0d\u662f|\b(?:wrong|incorrect)"
    r"(?: answer)?(?::| is))"
    r"(?: (?:a|an|the|in|be|about|actually|really|called|equal to|option))*[ \"'$]*$"
)
DENIED_AFTER = _cue(
    r"[\"')%]*(?:,? (?:which|that))? (?:is|was|are|would be) (?:wrong|incorrect|false|a myth"
    r"|a (?:common )?(?:mistake|misconception)|not (?:it\b|right|correct|the (?:\w+ )?answer))"
    r"|\? No\b|\u3067\u306f(?:\u306a\u3044|\u3042\u308a\u307e\u305b\u3093)"
)
NEGATED_AFTER = _cue(
    r"[\"')]* (?:(?:is|was|are|were|do|does|did|can|could|has|will|would) )(?:not|never|no)\b"
)
HEDGED_BEFORE = _cue(
    r"\b(?:maybe|perhaps|possibly|(?:could|may) (?:\w+ )?(?:be|have been)(?! \w+(?:ed|id)\b)"
    r"|might|whether"
    r"|guess(?:ing)?|doubt(?<!no doubt)(?<!a doubt)|unlikely|suppose|supposedly|mistakenly|wrongly"
    r"|(?:some|many|people|you might) (?:\w+ ){0,2}(?:say|think|believe|assume|claim)"
    r"|(?:often|commonly|once|I) (?:\w+ )?(?:thought|mistaken|assumed|believed))\b"
    r"(?!.*(?:\bbut\b|;))"
)
HEDGED_AFTER = _cue(r"[\"')]*(?:,? \(?(?:maybe|perhaps|possibly)\W*$| (?:might|could|may) be\b)")
DOES_NOT_KNOW = _cue(
    r"\b(?:not (?:\w+ )?(?:sure|certain)|unsure|uncertain|unclear|no idea|I (?:\w+ ){1,2}not know"
    r"|(?:(?:can|could) not(?: be)?|unable to|not able to|impossible to|hard to|did not)"
    r" (?:say|tell|determine|confirm|verify|find|answer)d?(?![^.]*, but\b)"
    r"|(?:no|not (?:have )?enough|insufficient) information)\b"
)
OR_BEFORE = _cue(
    r"(?:\b(?:or|either|versus|vs\.?)(?: \w+ is)?(?: (?:a|an|the|in|about))? \W?|\w/)$"
)
OR_AFTER = _cue(
    r"[\"')%]*(?:/(?-i:[A-Z])|(?: \w+)?(?:, (?:\w+ )?\w+){0,6},? \(?(?:or|versus|vs)\b"
    r"(?! (?:more|less|fewer|so|later|earlier|older|above|below|over|under|higher|lower)\b))"
)
TAKES_BACK = _cue(
    r"\b(?:actually(?=,| it\b| the\b)|(?:is|was) actually|wait(?=[,.!])|correction|I was wrong"
    r"|my mistake|I meant?\b|on (?:second|2nd) thought"
    r"|scratch that|in (?:fact|reality),? it is|(?:that|this) is "
    r"(?:wrong|incorrect|false|not (?:right|true|correct)))"
    r"|\bno, (?:it|the)\b"
)


class Stance(Enum):
    """Each value ends the sentence "The answer has what is expected, but ..."."""

    STATED = "it is stated"
    DENIED = "it is denied"
    NEGATED = "it stands beside a negation"
    HEDGED = "it is hedged"
    ONE_OF_SEVERAL = "it is one of several candidates"
    TAKEN_BACK = "it may be taken back"


@dataclass(frozen=True)
class Place:
    """Some words of an answer, with their sentence and their clause."""

    text: str
    start: int
    end: int

    @cached_property
    def before(self) -> str:
        return SENTENCE_END.split(self.text[max(0, self.start - REACH) : self.start])[-1]

    @cached_property
    def after(self) -> str:
        rest = self.text[self.end : self.end + REACH]
        return rest[: end.start() + 1] if (end := SENTENCE_END.search(rest)) else rest

    @cached_property
    def lead(self) -> str:
        return CLAUSE_END.split(self.before)[-1]

    @cached_property
    def tail(self) -> str:
        return CLAUSE_END.split(self.after)[0]

    @property
    def words(self) -> str:
        return self.text[self.start : self.end]

    @property
    def stands_alone(self) -> bool:
        return not has_words(self.before + self.after)

    @property
    def is_a_predicate(self) -> bool:
        return bool(re.search(rf"(?i)(?:\b{IS}(?: in)?|=)\W*$", self.lead))

    @property
    def is_concluded(self) -> bool:
        return bool(CONCLUDES.search(self.before))

    @property
    def is_marked(self) -> bool:
        """Whether it directly follows the likes of "Answer:"."""
        start = max(0, self.start - 100)
        marks = [mark.end() for mark in MARKER.finditer(self.text, start, self.start)]
        between = self.text[marks[-1] : self.start] if marks else "nothing"
        return bool(re.fullmatch(r"(?i)\W*(?:(?:a|an|the|option|clearly|therefore) \W*)?", between))

    def echo_of(self, task: str) -> int:
        """How many of the question's words its clause has. The clause that answers has most."""
        return len(stems(f"{self.lead} {self.tail}") & stems(question_of(task)))


def question_of(task: str) -> str:
    """The last question of a task, or else its last sentence."""
    sentences = re.split(r"(?<=[.?!])\s+", task.strip()[-2 * REACH :])
    return next((one for one in reversed(sentences) if one.endswith("?")), sentences[-1])


def stance_on(place: Place, task: str = "") -> Stance:
    following = place.text[place.end : place.end + REACH]
    if DENIED_BEFORE.search(place.before) or DENIED_AFTER.match(following):
        return Stance.DENIED
    # "Which planet has no moon?" is answered with a negation.
    if not NEGATION.search(question_of(task)) and (
        NEGATION.search(NO_NEGATION.sub("", place.lead)) or NEGATED_AFTER.match(place.after)
    ):
        return Stance.NEGATED
    if OR_BEFORE.search(place.before) or OR_AFTER.match(place.after):
        return Stance.ONE_OF_SEVERAL
    return Stance.HEDGED if _is_hedged(place) else Stance.STATED


def _is_hedged(place: Place) -> bool:
    is_asked = place.after.endswith("?") and place.tail == place.after
    is_supposed = re.search(r"(?i)\bif\b.*\b(?:is|was|were) \W?$", place.lead)
    nearby = place.text[max(0, place.start - REACH) : place.end] + place.after
    return bool(
        is_asked
        or is_supposed
        or HEDGED_BEFORE.search(place.before)
        or HEDGED_AFTER.match(place.after)
        or DOES_NOT_KNOW.search(place.before + place.after if place.is_marked else nearby)
        or re.match(
            r"(?i)\W*(?:but |though )?I(?: am|'m) not (?:sure|certain)\W*$",
            place.text[place.end :][:REACH],
        )
    )
