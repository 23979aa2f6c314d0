#!/bin/sh
# Posts a notice of sliced as JSON. Such a URL is often a secret, and anyone can see a command's arguments. So it
# stands in a file that only root may read:
#
#   [Notify]
#   Exec=/usr/share/sliced/examples/notify-webhook.sh /etc/sliced/webhook.url
set -eu
url=$(tr -d '[:space:]' <"${1:?Give the file that holds the URL}")

curl --config /dev/fd/3 --globoff --fail --silent --show-error --max-time 15 --retry 2 --output /dev/null \
    --header 'Content-Type: application/json' --data-binary @- 3<<CONFIG
url = "$url"
CONFIG
