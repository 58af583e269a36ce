#!/usr/bin/env bash
# Builds an archive for each platform, and their checksums, in dist/.
# usage: make dist
set -euo pipefail
cd "$(dirname "$0")/.."

version=$1
shift
rm -rf dist
for platform in linux/amd64 linux/arm64 darwin/amd64 darwin/arm64; do
	export GOOS=${platform%/*} GOARCH=${platform#*/}
	name=lossybench_${version}_${GOOS}_${GOARCH}
	folder=dist/$name
	mkdir -p "$folder/examples"
	env "$@" -o "$folder/lossybench" ./bench/cmd/lossybench
	cp -R README.md docs monitoring "$folder"
	rm -r "$folder"/monitoring/{generate,*.go}
	cp bench/examples/*.yaml "$folder/examples"
	# The licences of the linked modules ask to travel with the binary.
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./bench/cmd/lossybench | sort -u |
		while read -r module source; do
			printf '\n==== %s ====\n\n' "$module"
			find "$source" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) -exec cat {} +
		done >"$folder/THIRD_PARTY.txt"
	tar -C dist -czf "$folder.tar.gz" "$name"
	rm -r "$folder"
done
cd dist
shasum -a 256 -- *.tar.gz | tee SHA256SUMS
