# shellcheck shell=bash
# Completion for slicectl(1), which knows the candidates itself.

_slicectl() {
    local line=${COMP_LINE:0:COMP_POINT} words candidate
    # Not COMP_WORDS, which is also split at "=", ":" and "@".
    read -ra words <<<"$line"
    [[ $line == *[[:space:]] ]] && words+=('')
    # The part of the last word that readline does not replace.
    local kept=${words[-1]%"$2"}

    # Names of slices can hold "\x2d".
    words[-1]=${words[-1]//\\\\/\\}

    COMPREPLY=()
    while IFS= read -r candidate; do
        case $candidate in
        :files | :directories)
            compopt -o filenames
            mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "-${candidate:1:1}" -- "$2")
            ;;
        *)
            candidate=${candidate#"$kept"}
            COMPREPLY+=("${candidate//\\/\\\\}")
            ;;
        esac
    done < <("$1" complete -- "${words[@]:1}" 2>/dev/null)

    if [[ ${#COMPREPLY[@]} == 1 && ${COMPREPLY[0]} == *= ]]; then
        compopt -o nospace
    fi
}

complete -F _slicectl slicectl
