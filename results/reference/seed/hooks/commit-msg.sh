#!/bin/sh
# The release notes are built from subjects, so hold them to one form.

subject=$(head -n 1 "$1")
types='feat|fix|perf|docs|test|build|chore|refactor'

case $subject in
  Merge\ * | Revert\ * | fixup!\ * | squash!\ *) exit 0 ;;
esac

if ! printf '%s\n' "$subject" | grep -Eq "^($types)(\([a-z-]+\))?!?: .+"; then
  echo "write the subject as 'type: summary', where type is $types" >&2
  exit 1
fi

if [ "${#subject}" -gt 72 ]; then
  echo "the subject has ${#subject} characters, the limit is 72" >&2
  exit 1
fi
