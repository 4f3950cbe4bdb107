#!/bin/sh
# Adds the booking on stdin to bookings.jsonl in the working folder. The reference is the call's
# idempotency key, so after a crash that file tells whether the booking was made.
set -eu

booking=$(printf '{"reference":"%s","booking":%s}' "$TURNKEEP_IDEMPOTENCY_KEY" "$(cat)")
printf '%s\n' "$booking" >>bookings.jsonl
printf '%s\n' "$booking"
