# shellcheck shell=bash
# Gets Debian packages without upgrading or removing any that are installed. Source it after common.sh.

# Headers belong to one exact version of their library, and the archive keeps only the newest. Those that would force
# an upgrade are unpacked here: an update to a stable release keeps the interface.
UNPACKED=$PWD/build/unpacked

# need_packages_without_upgrades PACKAGE...
need_packages_without_upgrades() {
    local package missing=()
    for package in "$@"; do
        is_installed "$package" || [[ -e $UNPACKED/$package ]] || missing+=("$package")
    done
    if ((${#missing[@]})); then
        # Any question for a password comes before the dots.
        as_root true
        quietly "installing ${missing[*]}" add_packages "${missing[@]}" || return
    fi
    use_unpacked
}

add_packages() (
    local package scratch apt pinned fitting=("$@") blocked=()
    scratch=$(mktemp -d) || exit
    trap 'rm -rf "$scratch"' EXIT
    pins >"$scratch/pins" && as_root apt-get update -qq || exit
    # A cache of its own, since containers turn apt's off, and each question would then take seconds.
    apt=(apt-get install -y -q --no-install-recommends -o Dir::Cache::pkgcache="$scratch/cache")
    pinned=("${apt[@]}" --no-remove -o Dir::Etc::Preferences="$scratch/pins")

    if ! "${pinned[@]}" --simulate "$@" &>/dev/null; then
        fitting=()
        for package in "$@"; do
            if "${pinned[@]}" --simulate "$package" &>/dev/null; then
                fitting+=("$package")
            elif [[ $package == *-dev ]]; then
                blocked+=("$package")
            else
                "${apt[@]}" --simulate "$package" >"$scratch/plan" || { cat "$scratch/plan" && exit 1; }
                echo "$package cannot be installed without upgrading or removing:" \
                    "$(awk '/^(Inst|Remv) [^ ]+ \[/ { print $2 }' "$scratch/plan" | xargs)"
                echo "If you accept that, run \"sudo apt-get install --no-install-recommends $package\" and try again."
                exit 1
            fi
        done
    fi
    as_root env DEBIAN_FRONTEND=noninteractive "${pinned[@]}" "${fitting[@]}" || exit
    ((${#blocked[@]})) || exit 0

    "${apt[@]}" --simulate "${blocked[@]}" >"$scratch/plan" || { cat "$scratch/plan" && exit 1; }
    cd "$scratch" && awk '/^Inst [^ ]+ \(/ { print $2 }' plan | xargs apt-get download -q && unpack ./*.deb &&
        cd "$UNPACKED" && touch "${blocked[@]}"
)

# Unlike --no-upgrade, pins also hold for dependencies. Those by source choose the version of a new package that fits
# its installed siblings, where the archive still has it.
pins() {
    local stanza='Package: %s\nPin: version %s\nPin-Priority: %s\n\n' installed own
    installed=$(dpkg-query -W -f '${db:Status-Status} ${binary:Package} ${source:Package} ${Version}\n') || return
    installed=$(grep -vE '^(not-installed|config-files) ' <<<"$installed")
    eval "$(apt-config shell own Dir::Etc::Preferences/f)"
    awk -v stanza="$stanza" 'NF { printf stanza, $2, $4, 9999 }' <<<"$installed"
    [[ ! -e $own ]] || { cat "$own" && printf '\n\n'; }
    awk -v stanza="$stanza" 'NF && !seen[$3, $4]++ { printf stanza, "src:" $3, $4, 990 }' <<<"$installed"
}

# unpack DEB...
unpack() {
    local deb link
    mkdir -p "$UNPACKED" || return
    for deb in "$@"; do dpkg-deb --extract "$deb" "$UNPACKED" || return; done
    # The libraries themselves are the host's.
    find "$UNPACKED" -xtype l -name '*.so' ! -lname '/*' | while read -r link; do
        ln -sf "$(realpath -ms "$(dirname "${link#"$UNPACKED"}")/$(readlink "$link")")" "$link"
    done
    find "$UNPACKED" -type f -name '*.pc' -exec sed -i "s|=/usr|=$UNPACKED/usr|" {} + &&
        find "$UNPACKED" -type f -name libc.so -exec sed -i "s| \(/usr/[^ ]*\.a\)| $UNPACKED\1|" {} +
}

use_unpacked() {
    [[ -d $UNPACKED && ${LIBRARY_PATH:-} != "$UNPACKED"/* ]] || return 0
    local usr=$UNPACKED/usr triplet=$HOSTTYPE-linux-gnu
    export PKG_CONFIG_PATH=$usr/lib/$triplet/pkgconfig:$usr/share/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
    export C_INCLUDE_PATH=$usr/include/$triplet:$usr/include${C_INCLUDE_PATH:+:$C_INCLUDE_PATH}
    export LIBRARY_PATH=$usr/lib/$triplet${LIBRARY_PATH:+:$LIBRARY_PATH}
}
