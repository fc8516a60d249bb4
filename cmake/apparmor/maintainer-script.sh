#!/bin/sh
# The Debian package's postinst and prerm, which dpkg calls with different actions.
# The profile is not a conffile, since AppArmor 3 cannot parse it and its service would then fail at every boot.
set -eu

root=${DPKG_ROOT:-}
policy=$root/etc/apparmor.d
shipped=$root/usr/share/interlock/apparmor/interlock
active=$policy/interlock

# parser <action> <profile>
parser() {
  apparmor_parser "$1" --skip-cache --base "$policy" "$2"
}

# Anything but an exact copy is the administrator's.
is_ours() {
  [ ! -L "$active" ] && cmp -s "$shipped" "$active"
}

# An image that is being built must not change its host's kernel.
is_running_apparmor() {
  [ -d "$root/sys/kernel/security/apparmor" ] && ! ischroot
}

add_profile() {
  if [ -L "$policy/disable/interlock" ] || ! parser --skip-kernel-load "$shipped" >/dev/null 2>&1; then
    return 0
  fi
  if [ ! -e "$active" ] && [ ! -L "$active" ]; then
    install -m 644 "$shipped" "$active"
  fi
  if ! is_ours; then
    echo "Keeping $active, which is not this package's. The package's profile is $shipped."
  elif is_running_apparmor && ! parser --replace "$active"; then
    echo "Could not load $active. Until it is loaded, isolated tests may have to take turns." >&2
  fi
}

case ${1:-} in
  configure | abort-upgrade | abort-remove) add_profile ;;
  upgrade)
    # Only now can the copy be told from an edited one. It stays loaded, for the runs in progress.
    if is_ours; then
      rm "$active"
    fi
    ;;
  remove)
    if is_ours; then
      if is_running_apparmor; then
        parser --remove "$active" >/dev/null 2>&1 || true
      fi
      rm "$active"
    fi
    ;;
esac
