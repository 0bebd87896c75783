#!/bin/sh
# Installs the Debian or Ubuntu packages that are missing: the build's, and any named as arguments.
# Where it cannot, it lists them. SNMF_SETUP=0 skips it, for libraries that were installed another way.
set -eu
[ "${SNMF_SETUP:-1}" != 0 ] || exit 0

packages="g++ cmake ninja-build pkg-config libopenblas-dev liblapacke-dev nlohmann-json3-dev libcli11-dev
  libfmt-dev libpng-dev libxxhash-dev libgtest-dev libgmock-dev libboost-context-dev
  coinor-libclp-dev libqhull-dev libsqlite3-dev libsqlitecpp-dev libicu-dev libarchive-dev zlib1g-dev
  libturbojpeg0-dev libexif-dev libtiff-dev libwebp-dev libstb-dev libhdf5-dev libmatio-dev $*"

missing=""
for package in $packages; do
  dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null; then
  echo "There is no apt here. snmf needs these, as Debian names them:$missing" >&2
  echo "The build goes on, and stops at the first that it cannot find." >&2
  exit 0
fi

as_root=""
if [ "$(id -u)" != 0 ]; then
  if command -v sudo >/dev/null && { sudo -n true 2>/dev/null || { [ -t 0 ] && sudo -v; }; }; then
    as_root=sudo
  else
    echo "These packages are missing, and installing them needs root:" >&2
    echo "  apt-get install$missing" >&2
    echo "If you have them from elsewhere, set CMAKE_PREFIX_PATH and run make with SNMF_SETUP=0." >&2
    exit 1
  fi
fi

echo "Installing:$missing"
$as_root apt-get update -qq
# shellcheck disable=SC2086 # a list of words
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
