#!/bin/sh
# Sends a notice of sliced by mail, through the host's own mail server:
#
#   [Notify]
#   Exec=/usr/share/sliced/examples/notify-mail.sh ops@example.org
set -eu
: "${1:?Give at least one address}"

# A header may hold only ASCII. The body has the whole message.
subject=$(printf '%s' "$SLICED_MESSAGE" | LC_ALL=C tr -c ' -~' '?' | cut -c1-200)

/usr/sbin/sendmail -i -- "$@" <<MAIL
To: $(printf '%s, ' "$@" | sed 's/, $//')
Subject: $subject
Auto-Submitted: auto-generated
MIME-Version: 1.0
Content-Type: text/plain; charset=utf-8
Content-Transfer-Encoding: 8bit

$SLICED_MESSAGE

$SLICED_DETAILS
MAIL
