#!/usr/bin/env bash
# Serves a small open model on 127.0.0.1 with llama.cpp. See docs/guides/models.md.
set -euo pipefail

model=HuggingFaceTB/SmolLM3-3B
port=8080
llama_build=9222
usage="usage: $0 [--port N] [MODEL]   (defaults: --port $port $model)"

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/chilpan
unfinished=

say() { echo "local-model: $*" >&2; }
die() { say "$@"; exit 1; }
misuse() { say "$@"; echo "$usage" >&2; exit 2; }

# Bash delays a trap until a foreground command ends, so slow commands are waited for instead.
interruptibly() { "$@" & wait $!; }

clean_up() {
  local job
  for job in $(jobs -p); do kill "$job" 2>/dev/null || true; done
  wait
  [[ -z $unfinished ]] || rm -rf "$unfinished"
}

# cached NAME BUILD makes $cache/NAME, unless it exists, by calling BUILD with a directory to create.
# Python and conda environments cannot be moved, so the finished directory is published by a symbolic link.
cached() {
  local link=$cache/$1
  [[ ! -e $link ]] || return 0
  rm -f "$link" # Dangling, if someone deleted its target.
  mkdir -p "$cache/store"
  unfinished=$(mktemp -d "$cache/store/$1.XXXXXX")
  "$2" "$unfinished/files"
  if ln -sn "$unfinished/files" "$link" 2>/dev/null; then
    unfinished=
  else
    [[ -e $link ]] || die "cannot create the link $link"
    clean_up # Another start finished first.
    unfinished=
  fi
}

install_llama() {
  command -v micromamba >/dev/null ||
    die "neither llama-server nor micromamba is on PATH. Install llama.cpp, or micromamba to have it installed for you."
  say "installing llama.cpp $llama_build from conda-forge"
  interruptibly micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge \
    "llama.cpp=$llama_build=cpu*" >&2
}

install_converter() {
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ||
    die "converting a model needs python3, version 3.11 or later, on PATH"
  say "installing the converter's Python packages"
  interruptibly python3 -m venv "$1"
  interruptibly "$1/bin/pip" install --quiet --disable-pip-version-check -r "$here/requirements.txt" >&2
}

convert_model() {
  say "downloading and converting $model; later starts skip this"
  mkdir -p "$1/tmp"
  TMPDIR=$1/tmp HF_XET_CACHE=$1/tmp/xet interruptibly "$cache/$converter/bin/python" "$here/to_gguf.py" \
    --downloads "$1/tmp/hub" "$model" "$1/model.gguf" >"$1/model_type"
  rm -rf "$1/tmp"
}

named=
while (($#)); do
  case $1 in
    -h | --help) echo "$usage"; exit ;;
    --port) (($# > 1)) || misuse "--port needs a number"; port=$2; shift ;;
    --port=*) port=${1#*=} ;;
    -*) misuse "unknown option $1" ;;
    *) [[ -z $named ]] || misuse "one model at a time; start another on its own port"; model=$1 named=yes ;;
  esac
  shift
done
[[ $port =~ ^[1-9][0-9]{0,4}$ && $port -le 65535 ]] || misuse "port '$port' is not a number from 1 to 65535"
[[ $model =~ ^[[:alnum:]._-]+/[[:alnum:]._-]+$ ]] || misuse "model '$model' is not a Hugging Face name, owner/name"

trap clean_up EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP

own_build=
if ! server=$(command -v llama-server); then
  own_build=yes
  cached "llama.cpp-$llama_build" install_llama
  server=$cache/llama.cpp-$llama_build/bin/llama-server
fi

converted=${model/\//--}
if [[ ! -e $cache/$converted ]]; then
  converter=python-$(cksum <"$here/requirements.txt" | cut -d ' ' -f 1)
  cached "$converter" install_converter
  cached "$converted" convert_model
fi

url=http://127.0.0.1:$port/v1
model_type=$(<"$cache/$converted/model_type")
if [[ $model_type == bert ]]; then
  echo "# embeddings: $url/embeddings, model $model"
  flags=(--embeddings --ctx-size 512 --batch-size 512 --ubatch-size 512 --cache-ram 0)
else
  echo "export OPENAI_BASE_URL=$url CHILPAN_MODEL=$model"
  # The built-in teams send no temperature, and llama.cpp's default of 0.8 is high for extracting facts.
  flags=(--ctx-size 8192 --jinja --cache-ram 2048 --temp 0.2)
  # conda-forge's build has no AVX, so it converts 16-bit floats in software. After a long prompt, a 32-bit
  # cache generates several times faster than the default one.
  [[ -z $own_build ]] || flags+=(--flash-attn off --cache-type-k f32 --cache-type-v f32)
  case $model in
    */SmolLM2-*) flags+=(--chat-template-file "$here/smollm2.jinja") ;;
    */SmolLM3-*) flags+=(--chat-template-file "$here/smollm3.jinja") ;;
  esac
fi

# With one slot, requests queue and each gets the whole context. The default slots share one pool, and
# requests that each fit fail together when it fills.
exec "$server" --model "$cache/$converted/model.gguf" --alias "$model" \
  --host 127.0.0.1 --port "$port" --offline --parallel 1 "${flags[@]}"
