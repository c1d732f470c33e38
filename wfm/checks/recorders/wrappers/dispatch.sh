# Usage: dispatch.sh PROGRAM FOLDER ARGUMENT...
# Takes FOLDER/bin off PATH, so that nothing which PROGRAM starts is recorded. Then runs
# FOLDER/wrapper if the arguments may ask for tests, and PROGRAM if they cannot.
program=$1 folder=$2 entries=":$PATH:"
shift 2
while [ "${entries#*:"$folder/bin":}" != "$entries" ]; do
    entries="${entries%%:"$folder/bin":*}:${entries#*:"$folder/bin":}"
done
entries=${entries#:}
PATH=${entries%:}

for word in "$@"; do
    case $word in test | t | gotestsum | gotest.tools/gotestsum*) exec "$folder/wrapper" "$@" ;; esac
done
exec "$program" "$@"
