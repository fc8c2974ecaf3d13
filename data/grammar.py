"""The grammar behind the practice treebank. Run this file to write the treebank again.

Where a phrase attaches depends on the words, and now and then on nothing at all, so a parser has
to learn something and cannot be perfect.
"""

import random
from dataclasses import dataclass, field
from pathlib import Path

from assignment2.treebank import Sentence, write_treebank

NOUNS = {
    "person": "baker pilot nurse farmer teacher sailor child judge poet miner",
    "thing": "box map cake coat boat chair letter basket kite drum",
    "tool": "knife brush rope hammer needle ladder",
    "part": "lid stripe handle crack label ribbon",
    "place": "garden harbour market kitchen attic station",
    "time": "morning evening storm holiday winter",
    "idea": "plan promise chance attempt",
}
ADJECTIVES = "old small red heavy quiet bright narrow famous clean strange"
VERBS = "paint fix lift open wash move mark pack watch clean"
#: (preposition, kind of noun, the chance that the phrase goes with the verb and not the object)
PHRASES = [
    ("with", "tool", 0.95),
    ("with", "part", 0.05),
    ("in", "time", 0.95),
    ("in", "place", 0.6),
    ("from", "place", 0.3),
    ("for", "person", 0.5),
]
SIZES = {"train": 1000, "dev": 300, "test": 300}


@dataclass
class Word:
    form: str
    upos: str
    xpos: str
    label: str
    left: list["Word"] = field(default_factory=list)
    right: list["Word"] = field(default_factory=list)

    def in_order(self, head: "Word | None") -> list[tuple["Word", "Word | None"]]:
        before, after = (
            [pair for word in side for pair in word.in_order(self)]
            for side in (self.left, self.right)
        )
        return [*before, (self, head), *after]


class Grammar(random.Random):
    def pick(self, words: str) -> str:
        return self.choice(words.split())

    def noun(self, kind: str, label: str, preposition: str = "") -> Word:
        noun = Word(self.pick(NOUNS[kind]), "NOUN", "NN", label)
        if preposition:
            noun.left.append(Word(preposition, "ADP", "IN", "case"))
        noun.left.append(Word(self.pick("the the this every"), "DET", "DT", "det"))
        if self.random() < 0.3:
            noun.left.append(adjective := Word(self.pick(ADJECTIVES), "ADJ", "JJ", "amod"))
            if self.random() < 0.25:
                adjective.left.append(Word(self.pick("very rather"), "ADV", "RB", "advmod"))
        return noun

    def joined(self, word: Word) -> Word:
        word.left.insert(0, Word(self.pick("and and or"), "CCONJ", "CC", "cc"))
        return word

    def verb(self, label: str, past: bool = True) -> Word:
        form = self.pick(VERBS)
        form = form.removesuffix("e") + "ed" if past else form
        verb = Word(form, "VERB", "VBD" if past else "VB", label)
        if not past:
            verb.left.append(Word("to", "PART", "TO", "mark"))
        verb.right.append(self.noun("thing", "obj"))
        return verb

    def sentence(self) -> Sentence:
        verb = self.verb("root")
        verb.left.append(self.noun("person", "nsubj"))
        (thing,) = verb.right
        if self.random() < 0.7:
            preposition, kind, chance = self.choice(PHRASES)
            head, label = (verb, "obl") if self.random() < chance else (thing, "nmod")
            head.right.append(phrase := self.noun(kind, label, preposition))
            if self.random() < 0.3:  # like goes with like
                first, like = (phrase, kind)
                if head is thing and self.random() < 0.5:
                    first, like = (thing, "thing")
                first.right.append(self.joined(self.noun(like, "conj")))
        ending = self.random()
        if ending < 0.15:
            verb.right.append(self.joined(self.verb("conj")))
        elif ending < 0.3:
            verb.right.append(self.verb("advcl", past=False))
        elif ending < 0.4:
            verb.right.append(idea := self.noun("idea", "obl", "after"))
            idea.right.append(self.verb("acl", past=False))
        if self.random() < 0.25:
            last = verb.right[-1]
            head = last if last.upos == "VERB" and self.random() < 0.6 else verb
            head.right.append(Word(self.pick("slowly again today twice"), "ADV", "RB", "advmod"))
        verb.right.append(Word(".", "PUNCT", ".", "punct"))

        pairs = verb.in_order(None)
        number = {id(word): i for i, (word, _) in enumerate(pairs, 1)}
        return Sentence(
            words=[word.form for word, _ in pairs],
            heads=[number.get(id(head), 0) for _, head in pairs],
            labels=[word.label for word, _ in pairs],
            upos=[word.upos for word, _ in pairs],
            xpos=[word.xpos for word, _ in pairs],
            feats=["_"] * len(pairs),
        )


def write(folder: Path) -> None:
    grammar = Grammar(0)
    for split, size in SIZES.items():
        sentences = [grammar.sentence() for _ in range(size)]
        write_treebank(sentences, folder / f"practice-{split}.conllu")


if __name__ == "__main__":
    write(Path(__file__).parent / "practice")
