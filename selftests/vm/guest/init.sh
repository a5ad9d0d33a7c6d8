#!/bin/busybox sh
# SPDX-License-Identifier: MIT
# shellcheck shell=dash
# The initramfs: makes the host's files, under a layer of tmpfs, the guest's root.
set -e
/bin/busybox --install -s /bin

for module in /boot-modules/*.ko; do
	[ ! -e "$module" ] || insmod "$module"
done

p9=trans=virtio,version=9p2000.L,msize=512000
mkdir /host /programs /changes /merged /sys
mount -t sysfs none /sys
mount -t 9p -o "$p9,ro,cache=loose" host /host
layers=/host
# A guest of another architecture has its own programs, which hide the host's.
if grep -qs programs /sys/bus/virtio/devices/*/mount_tag; then
	mount -t 9p -o "$p9,ro,cache=loose" programs /programs
	layers=/programs:/host
fi
mount -t tmpfs changes /changes
mkdir /changes/upper /changes/work
mount -t overlay -o "lowerdir=$layers,upperdir=/changes/upper,workdir=/changes/work" root /merged

cd /merged
mount -t proc none proc
mount --move /sys sys
mount -t debugfs none sys/kernel/debug
mount -t cgroup2 none sys/fs/cgroup
mount -t devtmpfs none dev
mkdir -p dev/pts dev/shm dev/exchange
mount -t devpts none dev/pts
mount -t tmpfs shm dev/shm
mount -t 9p -o "$p9" exchange dev/exchange
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr

# Not chroot, inside which user namespaces are refused.
cd /
exec switch_root /merged /bin/bash /dev/exchange/start
