"""What the router knows of a task: 17 numbers in [0, 1], from its question and whether it has a file."""

from __future__ import annotations

import re

from runner import TaskView

NUMBER = r"(?<![\w.])\d+(?:[.,]\d+)*"
ASKS = r"calculat\w+|comput(?:e[sd]?|ing)|how many|how much|what percentage"
ARITHMETIC = rf"{ASKS}|sum|total|average|product|fraction"
COMPARISON = (
    r"more|less|fewer|greater|most|least|fewest|than|compared?|difference|(?:larg|small|high|low|long|short)e(?:r|st)"
)
ORDER = r"before|after|first|last|earlie(?:r|st)|late(?:r|st)|previous|prior|next|since|until|during|recent(?:ly)?"
# A relative pronoun inside a sentence: something must be found before the question can be answered.
RELATIVE = r"\w,?\s+(?:that|which|who|whom|whose|where)\s+\w"
TOOL_KINDS = (
    r"\b(?:files?|attach\w+|spreadsheets?|documents?|pdf|xlsx|csv)\b",
    r"\b(?:images?|photos?|photographs?|pictures?|screenshots?|png|jpe?g)\b",
    r"\b(?:videos?|youtube|mp4)\b",
    r"https?://|\bwww\.|\b(?:url|website|web ?page)s?\b",
)


def question_of(task: TaskView) -> str:
    """A benchmark that adds to its questions, as GAIA does, gives the bare one in `data`."""
    return str((task.data or {}).get("question") or "\n".join([task.prompt, *task.steps])).strip()


def features(question: str, attachment: bool) -> dict[str, float]:
    lower = question.lower()
    sentences = [each for each in re.split(r"[.!?]+(?:\s+|$)", question) if each.strip()]
    opening = re.findall(r"\w+|$", lower)[0]
    numbers = re.findall(NUMBER, question)

    def has(words: str) -> bool:
        return bool(re.search(rf"\b(?:{words})\b", lower))

    found = {
        "characters": len(question) / 500,
        "words": len(question.split()) / 100,
        "sentences": len(sentences) / 5,
        "opens_what": opening in ("what", "which"),
        "opens_how": opening == "how",
        "opens_who": opening in ("who", "whom", "when", "where", "why"),
        "asks_calculation": has(ASKS),
        "has_number": bool(numbers),
        "has_year": any(re.fullmatch(r"1\d{3}|20\d\d", number) for number in numbers),
        "has_comparison": has(COMPARISON),
        "names": sum(map(_name_runs, sentences)) / 5,
        "numbers": len(numbers) / 5,
        "has_relative_clause": bool(re.search(RELATIVE, lower)),
        "has_arithmetic": has(ARITHMETIC),
        "has_time_order": has(ORDER),
        "tool_kinds": sum(bool(re.search(kind, lower)) for kind in TOOL_KINDS) / 4,
        "has_attachment": attachment,
    }
    return {name: min(1.0, float(value)) for name, value in found.items()}


def features_of(task: TaskView) -> list[float]:
    return list(features(question_of(task), bool(task.attachments or task.files)).values())


def _name_runs(sentence: str) -> int:
    """Runs of capitalised words, without the sentence's first word. Punctuation ends a run."""
    tokens = re.findall(r"\w[\w'’-]*|[,;:()]", sentence)[1:]
    return len("".join("N" if token[0].isupper() and token != "I" else " " for token in tokens).split())


NAMES = list(features("", attachment=False))
