"""The scenes of the scorecard. Together with those of killers.py, they use every word of the vocabulary."""

GROUPS = {
    "Disks": {
        "volume": "committer writer",
        "debian-12": "committer writer xfs debian12",
        "credits": "committer writer credits xfs",
        "shared-cap": "committer writer shared-cap",
        "hard-disk": "reader random hard-disk",
        "write-cache": "committer writer write-cache xfs",
        "ssd": "reader sequential sata-ssd",
        "nvme": "reader random nvme",
    },
    "Stacks": {
        "lvm": "committer writer lvm btrfs",
        "encrypted": "committer writer dm-crypt",
        "encrypted-xfs": "committer writer dm-crypt xfs",
        "luks": "postgresql writer luks xfs",
        "unqueued": "committer writer unqueued-crypt",
        "layers": "committer writer lvm-crypt-raid1",
        "thin": "committer writer dm-thin xfs",
        "thin-reads": "reader sequential dm-thin",
        "raid1": "committer writer raid1",
        "raid5": "committer writer raid5 xfs",
    },
    "Hosts": {
        "large": "committer writer 8GiB 8cpus",
        "crowded": "reader random 1000-cgroups",
        "no-psi": "reader random no-psi",
        "no-iocost": "committer writer no-iocost",
    },
    "Victims": {
        "postgresql": "postgresql writer xfs",
        "etcd": "etcd fsync-storm",
        "container": "container writer xfs",
        "lxc": "lxc writer xfs",
    },
    "Jobs": {
        "five-floods": "reader five-floods",
        "job": "busy-reader random-job hard-disk",
        "bursts": "committer bursts xfs",
        "small-files": "committer small-files",
        "fstrim": "committer fstrim",
        "backup": "postgresql restic",
        "backup-nvme": "postgresql restic nvme slowdown=10",
        "cache": "warm-cache copy",
        "cpu": "busy-postgresql cpu-hog 1cpu",
        "cpu-redis": "redis cpu-hog",
    },
    "Leaks": {
        "leak": "mapped-file fast-leak debian12 swap oomd",
        "leak-no-swap": "in-memory fast-leak",
        "leak-no-psi": "mapped-file fast-leak swap no-psi",
        "leak-zram": "mapped-file fast-leak zram",
        "leak-slow": "in-memory slow-leak",
        "leak-creeping": "in-memory creeping-leak debian12",
        "leak-forking": "in-memory forking-leak",
        "leak-login": "login fast-leak swap",
        "leak-postgresql": "postgresql fast-leak swap",
    },
    "Harmless loads": {
        "warm-up": "in-memory warm-up swap",
        "neighbour": "reader neighbour no-queue",
        "io-uring": "committer io-uring",
        "lone-job": "nobody writer dm-crypt",
    },
}
SCENES = {name: words for group in GROUPS.values() for name, words in group.items()}
# They share one boot.
QUICK = "volume", "encrypted", "five-floods", "lxc", "cache", "leak-no-swap", "neighbour", "lone-job"
