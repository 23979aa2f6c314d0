# shellcheck shell=bash
# Set-up that tests/demo, tests/run, tests/bench/run and .ci/run share. Source it from the top of the tree.

# Debian's, which sees the python3-* packages.
export PYTHON=/usr/bin/python3
export PYTHONPATH=$PWD/tests

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

is_installed() {
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

need_packages() {
    local package missing=()
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    echo "== installing ${missing[*]}"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -q --no-install-recommends "${missing[@]}"
}

# quietly TITLE COMMAND...: prints a dot every two seconds in place of the output, which it shows only on failure.
quietly() {
    local log dots status=0 start=$SECONDS
    log=$(mktemp)
    printf '== %s ' "$1"
    while sleep 2 &>/dev/null && kill -0 $$ 2>/dev/null; do printf .; done &
    dots=$!
    "${@:2}" </dev/null &>"$log" || status=$?
    kill "$dots"
    if ((status)); then echo " failed" && cat "$log" >&2; else echo " $((SECONDS - start)) s"; fi
    rm "$log"
    return "$status"
}

# Unpacked and not installed, since Debian's package would start a server.
need_prometheus() {
    [[ -x build/promtool && -x build/prometheus ]] && return
    echo "== fetching Prometheus"
    local folder package packages=(prometheus)
    # Debian 13 has split it off.
    apt-cache show promtool >/dev/null 2>&1 && packages+=(promtool)
    folder=$(mktemp -d)
    (cd "$folder" && { apt-get download -qq "${packages[@]}" || { as_root apt-get update -qq && apt-get download -qq "${packages[@]}"; }; })
    for package in "$folder"/*.deb; do dpkg-deb --extract "$package" "$folder/tree"; done
    cp "$folder"/tree/usr/bin/{prometheus,promtool} build/
    rm -r "$folder"
}

# build FOLDER [MESON OPTION...]
build() {
    echo "== building in $1"
    if [[ -e $1/build.ninja ]]; then meson setup --reconfigure "$@"; else meson setup "$@"; fi >/dev/null || {
        tail -n 20 "$1/meson-logs/meson-log.txt" >&2
        return 1
    }
    ninja -C "$1"
}

BUILD_PACKAGES=(gcc libc6-dev meson ninja-build pkgconf gettext python3
    libsystemd-dev libglib2.0-dev libmount-dev libsmartcols-dev libjson-c-dev libncurses-dev)
GUEST_PACKAGES=(qemu-system-x86 qemu-utils e2fsprogs fakeroot)

need_build_tools() {
    need_packages "${BUILD_PACKAGES[@]}" scdoc
}

# prepare_lab [MESON OPTION...]: what builds the product and runs it in a guest.
prepare_lab() {
    need_build_tools
    need_packages "${GUEST_PACKAGES[@]}" mmdebstrap debian-archive-keyring nbdkit nbdkit-plugin-python
    ((EUID == 0)) || need_packages uidmap
    build build/lab "$@"
}
