# Read from the checkout's root. Puts uv on PATH, installing it into .uv if there is none.
export PATH="$PATH:$PWD/.uv/bin"
if ! command -v uv > /dev/null; then
    python3 -m pip install --quiet --target .uv uv
fi
# Last, because in a subshell bash 5.2 ends the shell with a sourced file's final program.
unset VIRTUAL_ENV
