#!/usr/bin/env bash
# Fails if the exported API has changed in a way that could break a program written for the release.
# Usage: scripts/api/check.sh APIDIFF
#
# release.zip describes commit 84f7219. It is what `apidiff -m -w` wrote there, without the internal packages.
# apidiff compares the types of other packages by their import paths, so it also reports an internal type that has
# moved. No program can name such a type. moved.txt lists those reports, and no other report may appear.
set -euo pipefail
here=$(dirname "$0")
module=$(go list -m)

"$1" -m -incompatible "$here/release.zip" "$module" 2> >(grep -v '^Ignoring internal package' >&2) |
	sed "s|$module/||g" | LC_ALL=C sort | diff "$here/moved.txt" - || {
	echo "The exported API is no longer compatible with the release: see the lines above." >&2
	exit 1
}
