#!/usr/bin/env bash
# Builds archives of the checked-out commit, and their checksums. Needs Go and git.
set -euo pipefail

known=({linux,darwin,windows}/{amd64,arm64})
usage="usage: scripts/release.sh [--out DIR] [TARGET...]
DIR defaults to dist in the checkout, and the targets to all of: ${known[*]}"

refuse() { printf 'release.sh: %s\n%s\n' "$1" "$usage" >&2; exit 2; }
sha256() { if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi; }

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
out=$root/dist
targets=()
while (($#)); do
  case $1 in
    -h | --help) echo "$usage"; exit ;;
    --out) [[ -n ${2-} ]] || refuse "--out needs a folder"; out=$2; shift ;;
    *) printf '%s\n' "${known[@]}" | grep -qxF -- "$1" || refuse "unknown target \"$1\""; targets+=("$1") ;;
  esac
  shift
done
((${#targets[@]})) || targets=("${known[@]}")

[[ -e $root/.git ]] || refuse "$root is not a git checkout, so its version is unknown"
[[ -z $(git -C "$root" status --porcelain) ]] || echo "release.sh: changes that are not committed are left out" >&2
mkdir -p -- "$out"
out=$(cd -- "$out" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# In a clone, no stray file reaches an archive, and Go finds the version even if the checkout is a linked worktree.
git -c advice.detachedHead=false clone --quiet --config core.autocrlf=false "$root" "$work/source"
cd "$work/source"

for target in "${targets[@]}"; do
  os=${target%/*} arch=${target#*/} exe='' format=tar.gz
  [[ $os != windows ]] || exe=.exe format=zip
  bin=$work/$os-$arch
  CGO_ENABLED=0 GOOS=$os GOARCH=$arch GOWORK=off \
    go build -buildvcs=true -trimpath -ldflags='-s -w' -o "$bin/" ./cmd/coordinator ./cmd/agent
  version=$(go version -m "$bin/coordinator$exe" | awk '$1 == "mod" { print $3 }')
  name=chilpan_${version}_${os}_$arch
  git -c tar.umask=022 archive --output "$work/$name.$format" --prefix "$name/" \
    --add-file "$bin/coordinator$exe" --add-file "$bin/agent$exe" HEAD README.md CHANGELOG.md docs
  mv "$work/$name.$format" "$out/"
  echo "$out/$name.$format"
done

# The list covers every archive of this version, so targets may be built one at a time.
cd "$out"
sha256 "chilpan_${version}_"*_* >"chilpan_$version.sha256"
echo "$out/chilpan_$version.sha256"
