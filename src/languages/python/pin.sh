# shellcheck shell=sh disable=SC2154
describe() {
  "$1" -c 'import platform as p; print(p.python_implementation().lower().replace("cpython", "") + p.python_version())'
}

installed() {
  on_path python3
  on_path "python$(echo "$wanted" | cut -d . -f 1,2)"
  newest_first "${PYENV_ROOT-}"/versions/*/bin/python "${UV_PYTHON_INSTALL_DIR-}"/*/bin/python3 \
    "${ASDF_DATA_DIR-}"/installs/python/*/bin/python3 "${MISE_DATA_DIR-}"/installs/python/*/bin/python3
}

link() {
  real=$("$1" -c 'import os, sys; print(os.path.realpath(sys.executable))')
  ln -sf "$real" "$folder/python3" && ln -sf "$real" "$folder/python"
}
