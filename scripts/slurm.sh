#!/usr/bin/env bash
# Tests interlock run --slurm on a real one-node Slurm, which it starts and stops: ./dev slurm [<pytest option>...]
source "$(dirname "$0")/lib.sh"

if [[ ${1-} != --inside ]]; then
  need iproute2 munge slurm-client slurmctld slurmd util-linux
  need_pytest
  build dev interlock
  # Slurm listens on every interface, so it gets a network with loopback alone. The process namespace ends
  # with the script, however that ends, and takes any straggler with it.
  as_root setpriv --pdeathsig KILL unshare --net --uts --pid --mount-proc --kill-child \
    bash scripts/slurm.sh --inside "$@"
  exit
fi
shift
(($$ == 1)) || die "--inside is for this script's own use"

PATH=$PATH:/usr/sbin
cluster=$(mktemp -d /tmp/interlock-slurm.XXXXXX)
daemons=()

stop_cluster() {
  local status=$? at
  # Slurm needs munge to say goodbye, so the last to start is the first to stop.
  for ((at = ${#daemons[@]} - 1; at >= 0; at--)); do
    kill "${daemons[at]}" || true
    timeout 10 tail --pid="${daemons[at]}" --sleep-interval=0.1 -f /dev/null || kill -KILL "${daemons[at]}"
  done
  ((status == 0)) || tail -n 15 "$cluster"/*.log || true
  rm -rf "$cluster"
}
trap stop_cluster EXIT
trap 'exit 130' INT TERM HUP

start_daemon() {
  setsid "$@" >"$cluster/$1.log" 2>&1 </dev/null &
  daemons+=($!)
}

wait_until() {
  local deadline=$((SECONDS + 60))
  until "$@"; do
    ((SECONDS < deadline)) || die "gave up waiting for: $*"
    sleep 0.2
  done
}

node_is_idle() {
  [[ $(sinfo --noheader --format=%T 2>/dev/null) == idle ]]
}

hostname localhost
ip link set lo up
# Slurm resolves names only if some address is not 127.0.0.1.
ip address add 127.0.0.2/8 dev lo

chmod 755 "$cluster"
mkdir "$cluster/state" "$cluster/spool"
# Slurm wants a device file for each GPU. The tests only look at which ones it grants.
ln -s /dev/null "$cluster/gpu0"
ln -s /dev/zero "$cluster/gpu1"
echo "Name=gpu File=$cluster/gpu[0-1]" >"$cluster/gres.conf"
export SLURM_CONF=$cluster/slurm.conf
cat >"$SLURM_CONF" <<EOF
ClusterName=interlock
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$cluster/munge.socket,cred_expire=5
StateSaveLocation=$cluster/state
SlurmdSpoolDir=$cluster/spool
SlurmctldPidFile=$cluster/slurmctld.pid
SlurmdPidFile=$cluster/slurmd.pid
MailProg=/bin/true
MessageTimeout=60
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 Gres=gpu:2
PartitionName=main Nodes=localhost Default=YES
EOF

say "Starting munge and $(slurmd --version) in $cluster"
mungekey --create --keyfile="$cluster/munge.key"
start_daemon munged --foreground --socket="$cluster/munge.socket" --key-file="$cluster/munge.key" \
  --pid-file="$cluster/munged.pid" --seed-file="$cluster/munge.seed"
wait_until test -S "$cluster/munge.socket"
start_daemon slurmctld -D
start_daemon slurmd -D
wait_until node_is_idle

INTERLOCK_TEST_CLUSTER=$SLURM_CONF PYTHONPATH=tests/e2e "$PYTHON" -B -m pytest -q -p no:cacheprovider \
  --basetemp="$cluster/tests" tests/slurm "$@"
