#!/bin/bash
# One tool call of the kill benchmark: call.sh NUMBER CHECKPOINTS
# It never reads what it wrote before, and each write bears its time, so no later run can make up for a loss.
set -eu
call=$1

tell() { curl -fsS -G http://site.test/"$1" --data-urlencode "write=${2-}" -d "left=${3-}"; }
write() {
  line="$call-$1 $EPOCHREALTIME"
  echo "$line" >>"/workspace/ledger/$((call / 20))"
}

# The site says how long to pause, which makes some calls long.
pause=$(tell began "" "$2")
[[ $pause == 0 ]] || sleep "$pause"

for ((left = $2; left > 0; left--)); do
  write "$left"
  belay-checkpoint
  tell saved "$line" $((left - 1))
done

# The id is the same in every run of this call. Until the result is committed, only the record of requests guards it.
curl -fsS http://site.test/effect -d "call-$call"
sleep 0.03
write result
echo "$line"
