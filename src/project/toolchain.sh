#!/bin/sh
# toolchain.sh STACK VERSION FILE FOLDER
# Links the installed toolchain that FILE asks for into FOLDER, which is first on PATH in every step.
stack=$1 wanted=$2 file=$3 folder=$4

# What a program says it is: "3.12.1", "20.11.0 lts/iron", "1.80.0 stable".
describe() {
  case $stack in
    Python) "$1" -c 'import platform as p; print(p.python_implementation().lower().replace("cpython", "") + p.python_version())' ;;
    Node) "$1" -p 'process.versions.node + (process.release.lts ? " lts/" + process.release.lts.toLowerCase() : "")' ;;
    Rust) "$1" --version | sed -E 's/^rustc ([0-9.]+)-(nightly|beta).*/\2/; s/^rustc ([0-9.]+).*/\1 stable/' ;;
    Go) "$1" env GOVERSION | sed -E 's/^go([0-9.]+).*/\1/' ;;
  esac 2>/dev/null
}

fits() {
  case $stack:$wanted in
    # go.mod names the oldest version that will do.
    Go:*) [ "$(printf '%s\n%s\n' "$wanted" "$1" | sort -V | head -n 1)" = "$wanted" ] ;;
    Node:lts/\*) case $1 in *lts/*) ;; *) false ;; esac ;;
    Rust:*-*) case $2 in */"$wanted"*/bin/rustc) ;; *) false ;; esac ;;
    *) case " $1 " in *" $wanted "* | " $wanted".*) ;; *) false ;; esac ;;
  esac
}

on_path() {
  printf '%s\n' "$PATH" | tr : '\n' | sed "s|\$|/$1|"
}

# Those on PATH first, then the version managers', newest first.
installed() {
  case $stack in
    Python)
      on_path python3
      on_path "python$(echo "$wanted" | cut -d . -f 1,2)"
      set -- "${PYENV_ROOT-}"/versions/*/bin/python "${UV_PYTHON_INSTALL_DIR-}"/*/bin/python3 \
        "${ASDF_DATA_DIR-}"/installs/python/*/bin/python3 "${MISE_DATA_DIR-}"/installs/python/*/bin/python3
      ;;
    Node)
      on_path node
      set -- "${NVM_DIR-}"/versions/node/*/bin/node "${VOLTA_HOME-}"/tools/image/node/*/bin/node \
        "${ASDF_DATA_DIR-}"/installs/nodejs/*/bin/node "${MISE_DATA_DIR-}"/installs/node/*/bin/node
      ;;
    Rust)
      on_path rustc
      set -- "${RUSTUP_HOME-}"/toolchains/*/bin/rustc
      ;;
    Go)
      on_path go
      set -- /usr/local/go/bin/go /usr/lib/go-*/bin/go "${ASDF_DATA_DIR-}"/installs/golang/*/go/bin/go \
        "${MISE_DATA_DIR-}"/installs/go/*/bin/go
      ;;
  esac
  printf '%s\n' "$@" | sort -rV
}

link() {
  mkdir -p "$folder"
  case $stack in
    Python)
      real=$("$1" -c 'import os, sys; print(os.path.realpath(sys.executable))')
      ln -sf "$real" "$folder/python3" && ln -sf "$real" "$folder/python"
      ;;
    *)
      for tool in node npm npx cargo rustc rustdoc cargo-clippy clippy-driver cargo-fmt rustfmt go gofmt; do
        case $stack:$tool in
          Node:n* | Rust:c* | Rust:r* | Go:g*) [ ! -e "${1%/*}/$tool" ] || ln -sf "${1%/*}/$tool" "$folder/$tool" ;;
        esac
      done
      ;;
  esac
}

seen=
while IFS= read -r program; do
  [ -x "$program" ] || continue
  version=$(describe "$program")
  [ -n "$version" ] || continue
  if fits "$version" "$program"; then
    link "$program"
    exit
  fi
  seen="$seen ${version%% *}"
done <<EOF
$(installed)
EOF

found=$(echo "$seen" | tr ' ' '\n' | sort -uV | xargs)
echo "$file asks for $stack $wanted, which is not installed (installed: ${found:-none})." >&2
echo "Install that version where alma runs, or change $file." >&2
exit 1
