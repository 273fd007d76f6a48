"""What changed, in at most five plain sentences. Descriptions, the terminal, commits, alerts and JSON all use these.

Pass comparisons through `privacy.shown` first. Names and values from the data stand in “quotes”.
"""

from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct

from autoupdate.compare.differences import Comparison, FileDiff, counted, quoted
from autoupdate.compare.sentences import Rank, Sentence, of_table
from autoupdate.compare.wording import joined, size_text

MOST_SENTENCES = 5


class _Subject(Struct, frozen=True):
    """A table or a file that changed."""

    name: str
    sentences: Sequence[Sentence]
    is_held: bool
    is_one_of_several: bool


def tell(comparison: Comparison) -> list[str]:
    return tell_all([("", comparison)])


def tell_all(comparisons: Sequence[tuple[str, Comparison]]) -> list[str]:
    """One story for several snapshots, given by name. Each changed table gets a sentence before any gets a second."""
    is_group = len(comparisons) > 1
    subjects = [subject for name, each in comparisons for subject in _subjects(name if is_group else "", each)]
    subjects.sort(key=lambda subject: (not subject.is_held, min(sentence.rank for sentence in subject.sentences)))
    if len(subjects) > MOST_SENTENCES:
        told = subjects[: MOST_SENTENCES - 1]
        closing = [f"The details have {len(subjects) - len(told):,} more tables or files."]
    else:
        told, closing = subjects, []
    turns = sorted(
        (turn, place, sentence)
        for place, subject in enumerate(told)
        for turn, sentence in enumerate(sorted(subject.sentences))
    )
    kept = {(place, sentence) for _, place, sentence in turns[: MOST_SENTENCES - len(closing)]}
    story = []
    for place, subject in enumerate(told):
        first, *rest = _texts(subject.sentences, {sentence for where, sentence in kept if where == place})
        if subject.is_one_of_several:
            first = f"{quoted([subject.name])}: {first[0].lower()}{first[1:]}"
        story += [first, *rest]
    return story + closing


def _texts(sentences: Sequence[Sentence], kept: Collection[Sentence]) -> list[str]:
    """Of rows added, removed and revised, telling only one would mislead. So the others get a few words."""
    texts = [sentence.text for sentence in sentences if sentence in kept]
    said = {"", *(sentence.brief for sentence in kept)}
    if unsaid := list(dict.fromkeys(sentence.brief for sentence in sentences if sentence.brief not in said)):
        texts[-1] = f"{texts[-1].removesuffix('.')}; it also {joined(unsaid)}."
    return texts


def _subjects(snapshot: str, comparison: Comparison) -> Iterator[_Subject]:
    several = comparison.has_parts
    found: list[tuple[str, list[Sentence]]] = []
    if not comparison.same:
        usual = None if several else comparison.usual_revised_share
        found += [(table.name, list(of_table(table, comparison.first, usual))) for table in comparison.tables]
        found += [(file.name, [_of_file(file, comparison.first)]) for file in comparison.files]
    found = [(name if several else "", sentences) for name, sentences in found if sentences]
    for name, sentences in found or [("", [Sentence(Rank.ASIDE, _nothing_to_tell(comparison))])]:
        title = "/".join(filter(None, [snapshot, name]))
        yield _Subject(title, sentences, comparison.verdict != "pass", bool(title))


def _nothing_to_tell(comparison: Comparison) -> str:
    if comparison.same:
        return "The content is the same."
    if comparison.tables:
        return "Only the order of the rows changed." if "row_order" in comparison.ignore else "No cell changed."
    return "Nothing could be compared." if comparison.verdict == "fail" else "Only the names of members changed."


def _of_file(file: FileDiff, is_first: bool) -> Sentence:
    if file.new_size is None:
        return Sentence(Rank.LOSS, "The file is gone.")
    size = size_text(file.new_size)
    if file.old_size is None:
        return Sentence(Rank.ASIDE, f"This is the first version, of {size}." if is_first else f"It has {size}.")
    if file.lines:
        return Sentence(Rank.ASIDE, f"Adds {counted(file.lines.added, 'line')}, and removes {file.lines.removed:,}.")
    if file.old_size == file.new_size:
        return Sentence(Rank.ASIDE, f"The bytes changed, and the size stays {size}.")
    return Sentence(Rank.ASIDE, f"The size goes from {size_text(file.old_size)} to {size}.")
