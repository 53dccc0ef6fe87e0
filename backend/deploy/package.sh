# shellcheck shell=bash
# The launcher's part that makes copies of Wolfcheck which need no checkout.

# Files are replaced, not overwritten, so that a running server keeps those that it has open.
# CUDA's take 3 GB, so they are hard links where they can be.
place() { cp --link --remove-destination "$@" 2>/dev/null || cp --remove-destination "$@"; }

# conda's links to CUDA's libraries lead out of their folder, so each file is placed once, and linked to by name.
place_libraries() {
  local library file
  for library in "$1"/*.so*; do
    [[ $library != *.alt.so* ]] || continue
    file=$(readlink -f "$library")
    if [[ ${library##*/} == "${file##*/}" ]]; then
      place "$file" "$2"
    else
      ln --symbolic --force "${file##*/}" "$2/${library##*/}"
    fi
  done
}

# Puts the full binary, the given ONNX Runtime with the libraries that it needs, and the docs under a prefix.
install_under() {
  local libraries=$1/lib/wolfcheck docs=$1/share/doc/wolfcheck runtime=${2%/lib/*}
  mkdir -p "$1/bin" "$libraries" "$docs/licences" || fail "Cannot write to $1."
  provide_packages patchelf patchelf "patchelf=$PATCHELF"
  place_libraries "$runtime/lib" "$libraries"
  if [[ -d $runtime/$CUDA_TARGET ]]; then
    mkdir -p "$libraries/cuda"
    place --recursive --dereference "$runtime/$CUDA_TARGET/include" "$libraries/cuda"
  fi
  # shellcheck disable=SC2016 # The loader expands it.
  "$tools/patchelf/bin/patchelf" --set-rpath '$ORIGIN/../lib/wolfcheck' --output "$1/bin/.wolfcheck" "$binaries/wolfcheck-full"
  chmod 755 "$1/bin/.wolfcheck"
  mv "$1/bin/.wolfcheck" "$1/bin/wolfcheck"
  cp --recursive "$root"/{README.md,CHANGELOG.md,docs} "$docs"
  local record name folder
  for record in "$runtime"/conda-meta/*.json; do
    name=$(basename "$record" .json)
    while read -r folder; do
      cp --recursive --no-target-directory "$folder" "$docs/licences/$name"
    done < <(find "$tools/packages" -type d -path "*/$name/info/licenses")
  done
}

# Prints a tar file that holds one folder of this name, with the given ONNX Runtime.
write_package() {
  local stage=$cache/package
  rm -rf "$stage"
  install_under "$stage/$1" "$2"
  tar --create --owner 0 --group 0 --directory "$stage" "$1"
  rm -rf "$stage"
}

package() {
  local name
  name=wolfcheck-$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)-linux-x86_64
  [[ $WOLFCHECK_ONNXRUNTIME == *onnxruntime-cuda* ]] && name+=-cuda
  mkdir -p dist
  write_package "$name" "$WOLFCHECK_ONNXRUNTIME" | gzip >"dist/$name.tar.gz"
  say "Wrote $root/dist/$name.tar.gz"
}
