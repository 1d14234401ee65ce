#!/bin/bash
# One tool call of the kill benchmark: call.sh NUMBER CHECKPOINTS
# It never reads what it wrote before, and each write bears its time, so no later run can make up for a loss.
set -eu
shopt -s nullglob
call=$1
# No checkpoint holds this folder, so a new sandbox lacks it.
live=/dev/shm/programs

tell() { curl -fsS -G http://site.test/"$1" --data-urlencode "write=${2-}" -d "left=${3-}"; }
# The line also says how far each program has got, so whatever saves the line must save that work too.
write() {
  line="$call-$1 $EPOCHREALTIME"
  for mark in "$live"/marks/*; do line+=" ${mark##*/}=$(<"$mark")"; done
  echo "$line" >>"/workspace/ledger/$((call / 20))"
}
save() {
  write "$1"
  belay-checkpoint
  tell saved "$line" "$2"
}

if [[ ! -d $live ]]; then
  save resumed 0
  python3 /workspace/programs.py audit
  python3 /workspace/programs.py start
fi
[[ ! -s $live/errors ]] || tell crashed "$(tail -c 500 "$live/errors")"

# The site says how long to pause, which makes some calls long.
pause=$(tell began "" "$2")
[[ $pause == 0 ]] || sleep "$pause"

for ((left = $2; left > 0; left--)); do save "$left" $((left - 1)); done

# The id is the same in every run of this call. Until the result is committed, only the record of requests guards it.
curl -fsS http://site.test/effect -d "call-$call"
sleep 0.03
write result
echo "$line"
