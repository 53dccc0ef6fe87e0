#!/usr/bin/env bash
# Trains both starters again, from a folder laid out as docs/detectors.md describes.
# The test files only fill in the cards: nothing is chosen on them.
set -euo pipefail

starters=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
cd "${1:?Give the folder that holds politifact/ and more-news/}"
draft=$(mktemp -d)
trap 'rm -rf "$draft"' EXIT

train() {
  "$starters/../../run" wolfcheck train --method vanilla --seed 0 --output-dir "$draft" \
    --encoder FacebookAI/roberta-base --layers 9 --window-tokens 192 --train-windows 2 --later-share 0.5 \
    --train politifact/train.jsonl --train more-news/train.jsonl \
    --test politifact/test.jsonl --test=politifact/test.attack-{a,b,c,d}.jsonl "$@"
}

limits="It learned from English news up to 2018, mostly on US politics and celebrities, and is less reliable on anything else."

train --name starter-plain --no-repair \
  --description "Trained on original articles only, with no text repair. It is here to show what attacks do. $limits"
train --name starter-hardened --rewrites=politifact/train.{objective,neutral,emotional,sensational}.jsonl \
  --description "Trained on articles and restyled copies, and undoes disguised characters. $limits"

rm -rf "$starters"/starter-{plain,hardened}
mv "$draft"/starter-{plain,hardened} "$starters"
