#!/bin/sh
# Puts wreck-it in $RUNNER_TEMP/wreck-it/bin: the release's binary if the action is at a release, and
# otherwise one built from the action's own checkout.
set -eu

# Neither the download nor a crate's build script has any use for these.
unset GITHUB_TOKEN GH_TOKEN COPILOT_API_TOKEN COPILOT_GITHUB_TOKEN

repository=${WRECK_IT_REPOSITORY:-${ACTION_REPOSITORY:-}}
ref=${WRECK_IT_REF:-${ACTION_REF:-}}
root=$RUNNER_TEMP/wreck-it

case "$(uname -s) $(uname -m)" in
  "Linux x86_64") target=x86_64-unknown-linux-gnu ;;
  "Linux aarch64") target=aarch64-unknown-linux-gnu ;;
  *) target= ;;
esac
asset=wreck-it-$target.tar.gz

is_a_release() {
  case $ref in
    v[0-9]*) [ -n "$repository" ] && [ -n "$target" ] ;;
    *) false ;;
  esac
}

download() {
  curl --fail --silent --show-error --location --retry 3 --output "$1" \
    "$GITHUB_SERVER_URL/$repository/releases/download/$ref/$1"
}

mkdir -p "$root/bin"
cd "$root"
if is_a_release && download "$asset" && download "$asset.sha256"; then
  read -r expected _ < "$asset.sha256"
  # A binary that fails this is not passed over in silence.
  echo "$expected  $asset" | sha256sum --check --quiet
  tar -x -z -f "$asset" -C bin --strip-components 1 "wreck-it-$target/wreck-it"
else
  echo "There is no release binary for this ref and machine, so wreck-it is built from source."
  cargo install --locked --force --root "$root" --path "$GITHUB_ACTION_PATH/../crates/wreck-it-cli"
fi
