#!/bin/sh
# Loads every function in lib/, and runs every test in tests/.
failures=0

# expect RESULT COMMAND...
expect() {
    wanted=$1
    shift
    got=$("$@")
    if [ "$got" = "$wanted" ]; then
        echo "ok    $*"
    else
        echo "FAIL  $* gave $got, expected $wanted"
        failures=$((failures + 1))
    fi
}

for file in lib/*.sh tests/*.sh; do
    # shellcheck source=/dev/null
    [ ! -f "$file" ] || . "./$file"
done
[ "$failures" -eq 0 ]
