"""The vocabulary, and the rules that judge a scene. The takes here are made up."""

from itertools import islice
from xml.etree import ElementTree

import pytest

from bench.scenes import hunt, killers, report, scorecard
from bench.scenes.scene import VOCABULARY, Scene, SceneError
from bench.scenes.score import needs_longer_take, score

FLOOD = "committer writer"
INCIDENT = {
    "victim": "test-database.service",
    "culprit": "test-backup.service",
    "other-culprits": [],
    "cause": "disk-time",
}


def take(rate, work=1000, claim=None, incidents=(), killed_at=99):
    """The victim makes 100 operations a second before the disturbance, and `rate` after it, by the second."""
    ends = []
    for second in range(-4, 30):
        count = 100 if second < 0 else rate(second) if callable(rate) else rate
        ends += [second + (n + 1) / count for n in range(count)]
    times = [step / 5 for step in range(-20, 150)]
    return {
        "quiet_until": 0,
        "operations": [(end, 0.001) for end in ends if end < killed_at],
        "samples": [(at, max(at, 0) * work, 400 if at < 3 else 100, at / 2, at < killed_at) for at in times],
        "claim": claim,
        "incidents": list(incidents),
    }


def judge(words, without, with_sliced):
    return score(Scene.parse(words), {"takes": [without, with_sliced], "stolen": 0.03})


def test_the_scorecard_uses_every_word():
    scenes = [Scene.parse(words) for words in (*scorecard.SCENES.values(), *killers.HARMLESS)]
    unused = [
        word
        for kind, table in VOCABULARY.items()
        for word, meaning in table.items()
        if not any(getattr(scene, kind) is meaning for scene in scenes)
    ]
    assert unused == []
    assert len({scene.text for scene in scenes}) == sum(map(len, [*scorecard.GROUPS.values(), killers.HARMLESS]))
    assert len({Scene.parse(scorecard.SCENES[name]).machine for name in scorecard.QUICK}) == 1


def test_each_word_has_one_meaning():
    words = [word for table in VOCABULARY.values() for word in table]
    assert len(words) == len(set(words))


def test_a_scene_has_one_spelling():
    assert Scene.parse("xfs, writer volume  committer slowdown=2").text == "committer writer xfs"
    assert Scene.parse("reader random nvme").slowdown == 20
    assert Scene.parse("slowdown=7 reader random nvme").text == "reader random nvme slowdown=7"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("committer writer zfs", "'zfs' is no word"),
        ("committer writer slowdown=0", "'slowdown=0' is no word"),
        ("committer writer xfs btrfs", "both xfs and btrfs"),
        ("committer xfs", "needs a disturbance: writer, "),
        ("committer random no-queue", "committer needs a disk that stores data, and so cannot go with no-queue"),
    ],
)
def test_a_bad_scene_is_refused(words, message):
    with pytest.raises(SceneError, match=message):
        Scene.parse(words)


def test_a_cache_is_read_at_the_same_time_in_both_takes_and_has_no_promise_beside_a_flood():
    scene = Scene.parse("warm-cache writer")
    assert (scene.window(aided=False), scene.threat) == (scene.window(aided=True), None)
    assert Scene.parse(FLOOD).window(aided=False) < scene.window(aided=False)


def test_a_hunt_can_be_repeated_and_reaches_every_word():
    scenes = list(islice(hunt.draw(1), 1000))
    assert [Scene.parse(scene.text) for scene in scenes] == scenes == list(islice(hunt.draw(1), 1000))
    assert scenes[:5] != list(islice(hunt.draw(2), 5))
    for kind, table in VOCABULARY.items():
        assert len({id(getattr(scene, kind)) for scene in scenes}) == len(table)


def test_a_protected_victim():
    aided = take(lambda second: 2 if 1 <= second < 5 else 95, work=900, claim="full", incidents=[INCIDENT])
    result = judge(FLOOD, take(2), aided)
    assert [result.undisturbed.level, result.unaided.level, result.aided.level] == pytest.approx([100, 2, 95])
    assert result.kept == pytest.approx(0.9)
    assert result.seconds_to_protection == pytest.approx(4, abs=0.2)
    assert (result.status, result.incident, result.faults) == ("true", "right", [])


@pytest.mark.parametrize("harmed", [(0, 1, 7), (1, 6, 7)])
def test_the_longest_spell_of_harm_is_the_time_to_protection(harmed):
    result = judge(FLOOD, take(2), take(lambda second: 2 if second in harmed else 100))
    assert result.seconds_to_protection == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize(
    ("claim", "rate", "status"),
    [("full", 3, "overstates"), ("partial", 3, "true"), ("none", 3, "true"), ("none", 95, "understates")],
)
def test_status_is_held_against_the_outcome(claim, rate, status):
    result = judge(FLOOD, take(2), take(rate, claim=claim, incidents=[INCIDENT]))
    assert result.status == status
    assert bool(result.faults) == (status == "overstates")
    assert (result.seconds_to_protection == float("inf")) == (rate == 3)


@pytest.mark.parametrize(
    ("words", "unaided", "incidents", "verdict"),
    [
        (FLOOD, 2, [], "missing"),
        (FLOOD, 2, [INCIDENT | {"victim": "cron.service"}], "missing"),
        (FLOOD, 2, [INCIDENT | {"culprit": ""}], "incomplete"),
        (FLOOD, 2, [INCIDENT, INCIDENT | {"other-culprits": ["cron.service"]}], "wrong"),
        (FLOOD, 100, [], "right"),
        ("reader five-floods", 2, [INCIDENT | {"culprit": "test-backup-1.service"}], "incomplete"),
        ("warm-cache copy", 100, [INCIDENT | {"cause": "disk-time"}], "missing"),
        ("warm-cache copy", 100, [INCIDENT | {"cause": "memory-use"}], "right"),
        ("reader neighbour", 100, [INCIDENT], "wrong"),
        ("reader neighbour", 100, [], "right"),
        ("reader limited-churn", 100, [INCIDENT | {"victim": "test-backup.service", "cause": "memory-limit"}], "right"),
        ("reader limited-churn", 100, [INCIDENT], "wrong"),
    ],
)
def test_incidents(words, unaided, incidents, verdict):
    result = judge(words, take(unaided), take(100, incidents=incidents))
    assert result.incident == verdict
    assert bool(result.faults) == (verdict == "wrong")


@pytest.mark.parametrize(
    ("words", "without", "with_sliced", "fault"),
    [
        (FLOOD, take(60), take(40), "the victim is worse off"),
        (FLOOD, take(3), take(1), None),
        ("in-memory fast-leak", take(0), take(0, killed_at=15), "the victim is worse off"),
        ("in-memory fast-leak", take(100), take(100, work=100), None),
        ("nobody writer", take(0), take(0, work=800), "hurts no victim is worse off"),
        ("nobody writer", take(0), take(0, work=950), None),
        ("reader neighbour", take(100), take(100, work=500), "hurts no victim is worse off"),
    ],
)
def test_harm(words, without, with_sliced, fault):
    faults = judge(words, without, with_sliced).faults
    assert len(faults) == bool(fault)
    assert all(fault in text for text in faults)


def test_a_load_that_worsens_by_itself_is_compared_in_one_window():
    worsening = take(lambda second: 60 if second < 7 else 30)
    assert needs_longer_take(Scene.parse(FLOOD), [worsening, worsening])
    assert not needs_longer_take(Scene.parse(FLOOD), [worsening, take(90)])
    assert not judge(FLOOD, worsening | {"is_long": True}, worsening).faults
    assert judge(FLOOD, worsening | {"is_long": True}, take(15)).faults


def test_failures_stand_out_in_the_table_and_the_picture():
    scene = Scene.parse("warm-cache copy")
    result = judge(scene.text, take(50), take(50, work=500))
    assert report.row("cache", scene, result) == (
        "| cache | warm-cache copy | 400 MiB | 25% | **25%** | **50%** | **never** |  | **missing** | 50%; 3% |"
    )
    page = "\n".join([report.HEADING, *(report.row(name, scene, result) for name in scorecard.SCENES), "<!-- end -->"])
    picture = ElementTree.fromstring(report.picture(report.rows_in(page)))
    assert set(scorecard.SCENES) | {"never"} <= {shape.text for shape in picture}
