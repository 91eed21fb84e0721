#!/bin/sh
# The morning digest, for cron. It may post once. A call that needs a person fails it, with exit code 1.
set -eu
cd "$(dirname "$0")"
exec repo-assistant run --unattended --as user --grants grants/digest.json \
    --tools list_issues,read_issue,read_mail,post_to_team \
    "Read the issues and my mail, and post a short digest to the team."
