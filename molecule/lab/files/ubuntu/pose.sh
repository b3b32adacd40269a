#!/usr/bin/env bash
# Makes a node with `packaged_driver: true` pose as Ubuntu 22.04, with the newest kernel of the archive in /srv/ubuntu.
# $secure_boot is 0 or 1.
set -euo pipefail
secure_boot=${secure_boot:?}
export DEBIAN_FRONTEND=noninteractive
apt_get() { apt-get -qq --no-install-recommends "$@" </dev/null; }

rm /etc/apt/sources.list.d/kernel.sources
echo 'deb [signed-by=/srv/ubuntu/key.asc] file:/srv/ubuntu ./' >/etc/apt/sources.list.d/ubuntu.list
apt_get update
apt_get purge 'linux-image-*'
apt_get install linux-image-generic-hwe-22.04 unattended-upgrades
printf '%s\n' '#clear Unattended-Upgrade::Origins-Pattern;' 'Unattended-Upgrade::Origins-Pattern { "origin=Ubuntu"; };' \
    >/etc/apt/apt.conf.d/99ubuntu
rm /etc/os-release
printf '%s\n' 'NAME="Ubuntu"' 'ID=ubuntu' 'ID_LIKE=debian' 'VERSION_ID="22.04"' 'VERSION_CODENAME=jammy' >/etc/os-release

# What GRUB and the firmware do at each boot.
cat >/opt/lab/firmware.sh <<END
ls /boot | sed -n 's/^vmlinuz-//p' | sort -V | tail -n 1 >/etc/lab/kernel-release
mkdir -p /sys/firmware
mount -t tmpfs firmware /sys/firmware
mkdir -p /sys/firmware/efi/efivars
printf '\\6\\0\\0\\0\\$secure_boot' >/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c
END
printf '[Service]\nExecStartPre=sh -e /opt/lab/firmware.sh\n' >/etc/systemd/system/lab-hardware.service.d/ubuntu.conf
sh -e /opt/lab/firmware.sh
echo /opt/lab/uname.so >/etc/ld.so.preload
