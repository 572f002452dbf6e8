# shellcheck shell=bash
# assemble_once NAME FILE...
#
# Sets $cache to a folder named by the files' content, and has the caller's `assemble` fill it if
# that has not been done. Checkouts that differ get a folder each, so none empties one in use.
assemble_once() {
  local name=$1
  shift
  cache=${XDG_CACHE_HOME:-$HOME/.cache}/thermal_stereo_depth/$name-$(cat "$@" | sha256sum | cut -c -12)
  mkdir -p "$(dirname "$cache")"
  (
    flock 9
    if [[ ! -f $cache/ready ]]; then
      echo "Assembling $cache" >&2
      rm -rf "$cache"
      assemble >&2
      touch "$cache/ready"
    fi
  ) 9> "$cache.lock"
}
