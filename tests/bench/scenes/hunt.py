"""Draws scenes at random."""

import random
from collections.abc import Iterator

from .scene import NAMED_KINDS, VOCABULARY, Scene, SceneError

# The chance of another word than the default. It is lower for the kinds that take a boot of their own.
_UNUSUAL = {"release": 0.25, "memory": 0.1, "cpus": 0.15, "oddity": 0.15}
_USUAL_SLOWDOWN = 2


def draw(seed: int) -> Iterator[Scene]:
    """Never the same one twice. A scene is drawn the less often the longer it takes."""
    dice, seen = random.Random(seed), set()
    while True:
        words = []
        for kind, table in VOCABULARY.items():
            if kind in NAMED_KINDS:
                words.append(dice.choice(list(table)))
            elif dice.random() < _UNUSUAL.get(kind, 0.6):
                words.append(dice.choice(list(table)[1:]))
        try:
            scene = Scene.parse(" ".join(words))
        except SceneError:
            continue
        if dice.random() < (_USUAL_SLOWDOWN / scene.slowdown) ** 2 and scene.text not in seen:
            seen.add(scene.text)
            yield scene
