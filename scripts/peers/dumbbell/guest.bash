# shellcheck shell=bash
# Runs commands under Debian's kernel in an emulated machine, for a host whose own kernel lacks a qdisc.

guest=$PWD/bin/peers/guest
guest_modules=(veth sch_netem sch_htb sch_codel sch_fq_codel)

# fetch_guest_kernel unpacks Debian's package, and installs nothing.
fetch_guest_kernel() {
	need qemu-system-x86_64:qemu-system-x86 busybox:busybox-static cpio:cpio
	[[ ! -d $guest/kernel ]] || return 0
	mkdir -p "$guest"
	(
		cd "$guest" || exit
		apt-get download "$(apt-cache depends linux-image-amd64 | awk '/Depends/ { print $2; exit }')"
		dpkg-deb --extract linux-image-*.deb unpacked
		rm linux-image-*.deb
		mv unpacked kernel
	) >&2
}

guest_release() { basename "$guest"/kernel/boot/vmlinuz-* | cut -d - -f 2-; }

# in_guest COMMAND runs a line of bash beside a copy of linux.bash, and prints its output. The guest's clock
# counts instructions, one to the nanosecond, so neither the emulator's speed nor the host's load changes a result.
in_guest() {
	local root=/run/guest program module
	rm -rf "$root"
	mkdir -p "$root"/{bin,dev,etc,proc,run,sys,tmp,var,modules}
	for program in bash ip tc iperf3 tcpdump ping busybox; do
		cp "$(command -v "$program")" "$root/bin"
		{ ldd "$root/bin/$program" 2>/dev/null || true; } | awk '/\// { print $(NF - 1) }' | xargs -r cp --parents -t "$root"
	done
	for program in awk grep insmod mount poweroff rm sh sleep sort; do
		ln -s busybox "$root/bin/$program"
	done
	for module in "${guest_modules[@]}"; do
		find "$guest/kernel" -name "$module.ko*" -exec cp {} "$root/modules" \;
	done
	ln -s /run "$root/var/run"
	echo root:x:0:0::/:/bin/sh >"$root/etc/passwd"
	cp scripts/peers/dumbbell/linux.bash "$root"
	cat >"$root/init" <<-EOF
		#!/bin/bash
		export PATH=/bin
		mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev; mount -t tmpfs run /run
		busybox ln -s /proc/self/fd /dev/fd
		for module in /modules/*; do insmod "\$module"; done
		$1
		poweroff -f
	EOF
	chmod +x "$root/init"
	(cd "$root" && find . | cpio --quiet -o -H newc) >/run/guest.cpio
	qemu-system-x86_64 -accel tcg -icount shift=0,sleep=off -m 512 -nodefaults -display none -serial stdio -no-reboot \
		-kernel "$guest/kernel/boot/vmlinuz-$(guest_release)" -initrd /run/guest.cpio \
		-append 'console=ttyS0 loglevel=0 panic=-1 mitigations=off cryptomgr.notests' </dev/null | tr -d '\r'
}
