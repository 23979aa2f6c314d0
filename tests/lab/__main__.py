"""The lab by hand: PYTHONPATH=tests python3 -m lab --help."""

import argparse
import shlex
import sys
from pathlib import Path

from . import background, image
from .build import DEFAULT_BUILD_DIR
from .disks import CachingDisk, CappedDisk, CreditDisk, Disk, NamedDisk, PlainDisk, QueuelessDisk, SeekingDisk
from .errors import LabError
from .guest import Guest

_KINDS = {
    "capped": CappedDisk,
    "credit": CreditDisk,
    "seeking": SeekingDisk,
    "caching": CachingDisk,
    "queueless": QueuelessDisk,
    "named": NamedDisk,
    "plain": PlainDisk,
}
_DISK_OPTIONS = ("size", "iops", "bps", "model", "bus", "firmware", "rotational")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python3 -m lab", description="Work by hand in a throwaway guest.")
    parser.add_argument("--name", default="default", help="which guest, if you keep several")
    verbs = parser.add_subparsers(dest="verb", required=True)

    verb = verbs.add_parser("image", help="build a guest's image ahead of its first use")
    verb.add_argument("--suite", choices=image.SUITES, default=image.default_suite())

    verb = verbs.add_parser("start", help="boot a guest in the background")
    verb.add_argument("--suite", choices=image.SUITES)
    verb.add_argument("--memory", type=int, default=1024, metavar="MIB")
    verb.add_argument("--cpus", type=int, default=2)
    verb.add_argument("--slowdown", type=int, metavar="TIMES", help="slow the guest's clock; 10 gives about real speed")
    verb.add_argument("--cmdline", default="", help="extra kernel arguments")

    verb = verbs.add_parser("run", help="run a command; a single argument is a bash script")
    verb.add_argument("--user")
    verb.add_argument("--timeout", type=float, default=600, metavar="SECONDS")
    verb.add_argument("-i", "--stdin", action="store_true", help="pass standard input on")
    verb.add_argument("command")
    verb.add_argument("arguments", nargs=argparse.REMAINDER)

    verb = verbs.add_parser("install", help="install a meson build")
    verb.add_argument("build_dir", nargs="?", type=Path, default=DEFAULT_BUILD_DIR)

    verb = verbs.add_parser("plug", help="hot-plug a disk; prints its node, and its true cost model on stderr")
    verb.add_argument("kind", choices=_KINDS)
    verb.add_argument("serial")
    for option in ("--size", "--iops", "--bps"):
        verb.add_argument(option, type=int)
    for option in ("--model", "--bus", "--firmware"):
        verb.add_argument(option)
    verb.add_argument("--rotational", action="store_true", default=None)

    verbs.add_parser("unplug", help="remove a disk").add_argument("serial")

    verb = verbs.add_parser("cap", help="change a capped disk's limits")
    verb.add_argument("serial")
    verb.add_argument("--iops", type=int)
    verb.add_argument("--bps", type=int)

    verbs.add_parser("reboot", help="reboot cleanly").add_argument("--cmdline", help="new extra kernel arguments")
    verbs.add_parser("console", help="print the serial console's log")
    verbs.add_parser("stop", help="end the guest and delete it")
    return parser


def _disk(args: argparse.Namespace) -> Disk:
    options = {key: value for key in _DISK_OPTIONS if (value := getattr(args, key)) is not None}
    try:
        return _KINDS[args.kind](args.serial, **options)
    except (TypeError, ValueError) as error:
        raise LabError(f"no such {args.kind} disk: {error}") from error


def _run(args: argparse.Namespace) -> int:
    command = shlex.join([args.command, *args.arguments]) if args.arguments else args.command
    data = sys.stdin.buffer.read() if args.stdin else None
    result = background.call(args.name, "run", command, False, args.timeout, args.user, data)
    print(result.stdout, end="", flush=True)
    print(result.stderr, end="", file=sys.stderr)
    return result.returncode


def main() -> int:
    args = _parser().parse_args()
    match args.verb:
        case "image":
            image.get(args.suite)
        case "start":
            guest = Guest(args.suite, args.memory, args.cmdline, cpus=args.cpus, slowdown=args.slowdown)
            background.start(args.name, guest)
        case "run":
            return _run(args)
        case "install":
            background.call(args.name, "install", args.build_dir.resolve())
        case "plug":
            disk = _disk(args)
            print(background.call(args.name, "plug", disk), flush=True)
            if isinstance(disk, CappedDisk | SeekingDisk):
                print(disk.true_model, file=sys.stderr)
        case "unplug":
            background.call(args.name, "unplug", args.serial)
        case "cap":
            background.call(args.name, "set_cap", args.serial, args.iops, args.bps)
        case "reboot":
            background.call(args.name, "reboot", args.cmdline)
        case "console":
            print(background.call(args.name, "console_log"), end="")
        case "stop":
            background.call(args.name, "stop")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except LabError as error:
        sys.exit(f"lab: {error}")
