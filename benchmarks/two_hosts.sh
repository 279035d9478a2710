#!/usr/bin/env bash
# benchmarks/two_hosts.sh DATA: trains on two hosts, which are network namespaces here; then again, with one host
# killed and restarted. It needs root and iproute2.
set -euo pipefail
data=$(realpath "$1")
work=$(mktemp -d)
trap 'for n in 0 1; do ip netns pids imgnet$n | xargs -r kill -9; ip netns delete imgnet$n; done; rm -r "$work"' EXIT

for n in 0 1; do ip netns add imgnet$n; done
ip link add wire netns imgnet0 type veth peer name wire netns imgnet1
for n in 0 1; do
  ip -n imgnet$n address add 10.77.0.$((n + 1))/24 dev wire
  for link in lo wire; do ip -n imgnet$n link set $link up; done
  mkdir "$work/$n" # the hosts share no run folder
done

start() {
  for n in 0 1; do
    (cd "$work/$n" && GLOO_SOCKET_IFNAME=wire exec ip netns exec imgnet$n torchrun --nnodes 2 --node-rank $n \
      --master-addr 10.77.0.1 --master-port 29500 -m imgnet train "$data" --model convnet --epochs 12 --threads 1 \
      --resume --out "$1" >log 2>&1) &
  done
}

start unbroken
wait
grep '^val' "$work/0/log"

: >"$work/0/log"
start broken
until grep -q '^epoch 3/' "$work/0/log"; do sleep 0.1; done
ip netns pids imgnet1 | xargs kill -9
wait
grep '^error' "$work/0/log"

start broken
wait
grep -E '^(resuming|val)' "$work/0/log"
cmp "$work"/0/{unbroken,broken}/model.safetensors
echo "the two models are identical"
