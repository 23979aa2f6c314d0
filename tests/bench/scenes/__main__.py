"""The command lines of the scorecard, the hunt, the rivals and the killers."""

import argparse
import itertools
import random
import shlex
import sys
from functools import partial
from typing import Any

from lab import LabError, docs

from .. import notebook, publish
from . import hunt, killers, report, rivals, scorecard
from .scene import VOCABULARY, Scene, SceneError
from .score import score
from .stage import Stage

Results = dict[str, dict[str, Any]]
_RUN = "tests/bench/run"
# A resumed run plays a scene again if more of its CPU time than this was stolen.
_MOST_STOLEN = 0.2


def _parser() -> argparse.ArgumentParser:
    words = "\n".join(f"  {kind.replace('_', ' ')}: {' '.join(table)}" for kind, table in VOCABULARY.items())
    parser = argparse.ArgumentParser(prog=_RUN)
    verbs = parser.add_subparsers(dest="verb", required=True)

    card = verbs.add_parser(
        "scorecard",
        description="Plays scenes without sliced and with it. A run of all of them rewrites docs/scorecard.md.",
        epilog=f"names:\n  {' '.join(scorecard.SCENES)}\n\nwords:\n{words}\n  slowdown=N",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    card.add_argument("--publish", action="store_true", help="rewrite the rows of the named scenes there too")
    choice = card.add_mutually_exclusive_group()
    choice.add_argument("--quick", action="store_true", help=f"only {', '.join(scorecard.QUICK)}")
    choice.add_argument("scenes", nargs="*", default=[], metavar="SCENE", help="a name, or words in one argument")

    search = verbs.add_parser("hunt", description="Plays random scenes, and fails if sliced does harm in any.")
    search.add_argument("--seed", type=int, help="the same seed draws the same scenes (default: a random one)")
    search.add_argument("--count", type=int, default=30, help="how many scenes (default: 30)")
    for verb in card, search:
        verb.add_argument(
            "--resume", action="store_true", help="keep the scenes that the last such run has played on a calm host"
        )
    verbs.add_parser("rivals", description="Plays the scene `backup` also as operators run it today, and draws that.")
    verbs.add_parser("killers", description="Plays leaks and harmless loads under sliced, earlyoom and systemd-oomd.")
    return parser


def _play(scenes: dict[str, Scene], book: notebook.Notebook) -> Results:
    """Prints each row as it comes. A scene that cannot be played is reported, and left out."""
    results = {}
    print(report.HEADING, flush=True)
    with Stage() as stage:
        for name, scene in sorted(scenes.items(), key=lambda entry: entry[1].machine):
            if any(result["stolen"] > _MOST_STOLEN for result in book.runs(scene.text)):
                book.forget(scene.text)
            try:
                results[name] = book.keep(scene.text, partial(stage.play, scene))
            except LabError as error:
                print(f"{scene.text}: {error}", file=sys.stderr, flush=True)
                continue
            print(report.row(name, scene, score(scene, results[name])), flush=True)
    if unplayed := [scene.text for name, scene in scenes.items() if name not in results]:
        print(f"\nThese could not be played, and --resume tries them again: {'; '.join(unplayed)}", file=sys.stderr)
    return results


def publish_rows(new: dict[str, str]) -> None:
    """Each takes the place of its scene's old row, and the picture follows."""
    page = docs.TREE / "docs/scorecard.md"
    rows = report.rows_in(page.read_text()) | new
    publish(page, "\n".join([report.HEADING, *(rows[name] for name in scorecard.SCENES)]))
    page.with_suffix(".svg").write_text(report.picture(rows))


def _scorecard(arguments: argparse.Namespace) -> bool:
    names = scorecard.QUICK if arguments.quick else arguments.scenes or scorecard.SCENES
    scenes = {name: Scene.parse(scorecard.SCENES.get(name, name)) for name in names}
    is_whole = names is scorecard.SCENES
    # A notebook of their own, so that a few scenes do not replace the results of all.
    results = _play(scenes, notebook.Notebook("scorecard" if is_whole else "scenes", arguments.resume))
    if (is_whole or arguments.publish) and len(results) == len(scenes):
        publish_rows({name: report.row(name, scene, score(scene, results[name])) for name, scene in scenes.items()})
    if not is_whole:
        _tell_faults(scenes, results)
    return len(results) == len(scenes)


def _tell_faults(scenes: dict[str, Scene], results: Results) -> int:
    """Returns how many scenes have any."""
    faulty = 0
    for name, result in results.items():
        if faults := score(scenes[name], result).faults:
            faulty += 1
            print(f"\n{_RUN} scorecard {shlex.quote(scenes[name].text)}")
            print(*(f"  Fault: {fault}." for fault in faults), sep="\n")
            print(*(f"  Incident: {incident['message']}" for incident in result["takes"][1]["incidents"]), sep="\n")
    return faulty


def _hunt(arguments: argparse.Namespace) -> bool:
    seed = random.randrange(10000) if arguments.seed is None else arguments.seed
    print(f"{_RUN} hunt --seed={seed} --count={arguments.count}\n")
    drawn = itertools.islice(hunt.draw(seed), arguments.count)
    scenes = {str(number): scene for number, scene in enumerate(drawn, 1)}
    results = _play(scenes, notebook.Notebook(f"hunt-{seed}", arguments.resume))
    faulty = _tell_faults(scenes, results)
    print(f"\n{faulty} of {len(results)} scenes show a fault.")
    return not faulty and len(results) == len(scenes)


def _rivals(arguments: argparse.Namespace) -> bool:
    scene = Scene.parse(scorecard.SCENES["backup"])
    with Stage() as stage:
        play = partial(stage.play, scene, list(rivals.RIVALS.values()))
        result = notebook.Notebook("rivals", resume=False).keep(scene.text, play)
    print(table := rivals.table(scene, result["takes"]))
    (docs.TREE / "docs/rivals.svg").write_text(rivals.picture(table))
    print(f"\nThe machine lost {result['stolen']:.0%} of its CPU time to its own hypervisor.")
    return True


def _killers(arguments: argparse.Namespace) -> bool:
    book = notebook.Notebook("killers", resume=False)
    with Stage() as stage:
        for texts, names in (killers.LEAKS, tuple(killers.KILLERS)), (killers.HARMLESS, killers.EAGER):
            print(f"\n{killers.heading(names)}")
            for scene in map(Scene.parse, texts):
                play = partial(stage.play_under, scene, [killers.KILLERS[name] for name in names])
                print(killers.row(scene, book.keep(scene.text, play)["takes"]), flush=True)
    return True


def main() -> int:
    parser = _parser()
    arguments = parser.parse_args()
    if arguments.verb == "hunt" and not 1 <= arguments.count <= 1000:
        parser.error("--count is 1 to 1000")
    if arguments.verb == "hunt" and arguments.resume and arguments.seed is None:
        parser.error("--resume needs the --seed of the hunt")
    verbs = {"scorecard": _scorecard, "hunt": _hunt, "rivals": _rivals, "killers": _killers}
    try:
        return 0 if verbs[arguments.verb](arguments) else 1
    except SceneError as error:
        parser.error(f"{error}. See {_RUN} scorecard --help.")


if __name__ == "__main__":
    sys.exit(main())
