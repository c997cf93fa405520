#!/bin/bash
# churn.sh SECONDS OPTION...: records the node while processes, programs and cgroups come and go.
# Every five seconds it prints the time, the processes started so far, and for each perfk, the
# first one first, its resident kB and its descriptors.
set -eu
seconds=$1
shift

churn() {
	for ((round = 0; ; round++)); do
		cp /usr/bin/gzip "program$round"
		if [[ ${CGROUPS-} ]]; then
			mkdir "$CGROUPS/job_$round"
			echo 0 >"$CGROUPS/job_$round/cgroup.procs"
			((round == 0)) || rmdir "$CGROUPS/job_$((round - 1))"
		fi
		for _ in {1..10}; do
			"./program$round" <"program$round" | cksum >/dev/null
		done
		rm "program$round"
		sleep 0.2
	done
}

measure() {
	local pages _ descriptors=("/proc/$1/fd/"*)
	read -r _ pages _ <"/proc/$1/statm" && echo -n " $((pages * 4)) ${#descriptors[@]}"
}

perfk record -a -q "$@" &
recorder=$!
churn &
churner=$!
while ((SECONDS < seconds)); do
	sleep 5
	kill -0 $recorder $churner
	echo -n "$SECONDS $(</proc/sys/kernel/ns_last_pid)"
	for pid in $recorder $(<"/proc/$recorder/task/$recorder/children"); do
		measure "$pid" 2>/dev/null || true
	done
	echo
done
kill $churner $recorder
wait $recorder
