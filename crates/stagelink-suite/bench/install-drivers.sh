#!/usr/bin/env bash
# install-drivers.sh FOLDER HEADERS: unpacks Debian's Mesa for amd64 and arm64 into FOLDER, with its drm-shims and
# qemu-user, and builds statistics.cpp for both with the Vulkan headers in HEADERS. Only the cross compiler is installed
# on the system.
set -euo pipefail
folder=$1 headers=$2 source=$(dirname "$0")/statistics.cpp

unpack() {
  local apt=$folder/apt-$1 root=$folder/$2 mirror
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | sed -n '\|/debian/$|p' | sed -n 1p)
  mkdir -p "$apt"/{lists/partial,cache/archives/partial,empty} "$root"
  : >"$apt/status"
  for suite in trixie trixie-backports; do
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
  done >"$apt/sources.list"
  cat >"$apt/conf" <<END
Dir::Etc::sourcelist "$apt/sources.list"; Dir::Etc::sourceparts "$apt/empty";
Dir::State::lists "$apt/lists"; Dir::State::status "$apt/status"; Dir::Cache "$apt/cache";
APT::Architecture "$1"; APT::Architectures { "$1"; };
Acquire::IndexTargets::deb::DEP-11::DefaultEnabled "false";
END
  apt-get -qq -c "$apt/conf" update
  apt-get -qq -c "$apt/conf" -d --no-install-recommends -t trixie-backports install mesa-vulkan-drivers mesa-drm-shim libvulkan1
  if [ "$1" = amd64 ]; then
    (cd "$apt" && apt-get -qq -c conf download qemu-user/trixie)
    dpkg-deb --fsys-tarfile "$apt"/qemu-user_*.deb | tar x -C "$root" ./usr/bin/qemu-aarch64
  fi
  for package in "$apt"/cache/archives/{lib,zlib,mesa}*.deb; do dpkg-deb -x "$package" "$root"; done
}

command -v aarch64-linux-gnu-g++ >/dev/null ||
  { apt-get -qq update && apt-get -qq install -y --no-install-recommends g++-aarch64-linux-gnu; }
for pair in amd64:x86_64 arm64:aarch64; do
  processor=${pair#*:}
  libraries=$folder/$processor/usr/lib/$processor-linux-gnu
  [ -e "$libraries/libvulkan_radeon.so" ] || unpack "${pair%:*}" "$processor"
  [ "$folder/statistics-$processor" -nt "$source" ] ||
    "$processor-linux-gnu-g++" -std=c++20 -idirafter "$headers" "$source" "$libraries/libvulkan.so.1" \
      -Wl,--allow-shlib-undefined -o "$folder/statistics-$processor"
done
