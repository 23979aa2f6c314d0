#!/bin/sh
# Runs a command each time that an incident ends, with a report on its standard input. Run it as root, for example:
#
#   systemd-run /usr/share/sliced/examples/on-incident.sh mail -s 'Incident' root
#
# For the moment at which one begins, match IncidentBegan instead.

busctl monitor --json=short --match "type='signal',sender='org.sliced.Sliced1',member='IncidentEnded'" |
    sed -un 's/.*"id":{"type":"t","data":\([0-9]*\)}.*/\1/p' |
    while read -r id; do
        slicectl incidents --id="$id" | "$@"
    done
