"""Numbers that an answer repeats without having found them: the user's own, and the settings in the code."""

import re
from collections.abc import Iterable

from agent.core.records import Figure, Step
from agent.footnotes import figures
from agent.footnotes.claims import Claim
from agent.footnotes.evidence import Sources
from agent.footnotes.trust import Trust
from agent.footnotes.words import stems

# Words that present a number as a premise. Without one, "Yes, $3,000" passes the user's guess off as a finding.
_PREMISES = (
    "threshold limit cap ceiling floor cutoff tolerance target goal allowance quota assume assumption"
    " scenario suppose if using used drew draw sample random seed split holdout training window horizon rolling"
    " quantile percentile rule method factor multiplier extra additional"
    " asked expected guess thought mentioned say claim quote no none not reach rather instead"
)
_IN_A_FILTER = re.compile(r"\b(?:with|where|have) .*\bof$|\b(?:who|that|and) ha(?:ve|s|d)$")  # "who have 3"
_OPENINGS = ("with", "at", "applying", "given", "after")  # "With 15% growth, …"


def given(claim: Claim, sources: Sources, trust: Trust, steps: Iterable[Step]) -> Figure | None:
    """The figure as a repeat of the user's number or of a setting in those steps, if it is either."""
    written = claim.amount
    for amount in sources.user_amounts:
        factor = amount.scale * (amount.sign or written.sign or 1) * 100.0 ** (written.percent - amount.percent)
        if any(claim.states_exactly(reading.size * factor) for reading in amount.readings):
            return figures.from_question(claim, amount.text)
    for step in steps:
        for value in trust.taint(step).settings:
            is_fraction = written.percent and value < 2  # a quantile of 0.9 leaves 10%; 1.15 adds 15%
            sizes = [value * 100, abs(1 - value) * 100] if is_fraction else [value]
            if any(claim.states_exactly(size * (written.sign or 1)) for size in sizes):
                return figures.from_setting(claim, value, step.number)
    return None


def is_premise(claim: Claim) -> bool:
    """Whether the wording gives the number as a condition or a choice, and not as a finding."""
    sentence = claim.sentence
    before = sentence.keys(claim.phrase[0], claim.lead)
    clause = before[max((at + 1 for at, key in enumerate(before) if key in (",", ";")), default=0) :]
    near = stems(" ".join([*clause[-4:], *claim.words_after[:3]]))
    is_condition = claim.is_bound or claim.ends_a_range or claim.hedge in ("from", "to")
    is_condition |= claim.amount.is_bare and bool(_IN_A_FILTER.search(" ".join(before)))
    is_opening = claim is claim.figures[0] and clause[:1] == before[:1] and before[:1] in ([word] for word in _OPENINGS)
    is_condition |= before[-1:] == ["your"] or "you" in claim.words_after[:2]
    return is_condition or is_opening or sentence.is_fenced or sentence.is_label_cell or bool(near & stems(_PREMISES))
