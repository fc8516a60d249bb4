# shellcheck shell=sh
case $1 in
  colours)
    printf '\033]0;title\007\033[1;31mexpected 8\033[0m,\tgot <img src=x>\r\nbell\007\n'
    exit 1
    ;;
  flood)
    seq 200000
    exit 1
    ;;
  flaky)
    if mkdir tried 2>/dev/null; then echo "first try" && exit 1; fi
    echo "second try"
    ;;
  live)
    echo before
    until test -e go; do sleep 0.02; done
    echo after
    ;;
esac
