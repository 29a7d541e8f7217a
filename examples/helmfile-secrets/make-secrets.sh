#!/bin/sh
# Makes a key, and a secrets file for it. Then run: SOPS_AGE_KEY_FILE=key.txt hydrant render
set -eu
cd "$(dirname "$0")"
[ -f key.txt ] || age-keygen -o key.txt
echo 'password: hunter2' > secrets.yaml
sops encrypt --in-place --age "$(age-keygen -y key.txt)" secrets.yaml
