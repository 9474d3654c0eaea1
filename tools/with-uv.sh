# Read from the checkout's root. Puts uv on PATH, installing it into .uv if there is none.
unset VIRTUAL_ENV
export PATH="$PATH:$PWD/.uv/bin"
command -v uv > /dev/null || python3 -m pip install --quiet --target .uv uv
