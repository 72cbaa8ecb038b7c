# shellcheck shell=bash disable=SC2034
# What release, rollback and pullwright share: where things are, and how a release is started and judged.
# DEPLOY_READY_SECONDS is how long a start may take. The other DEPLOY_ variables let tests use a machine of their own.
set -euo pipefail
umask 022

root=${DEPLOY_ROOT:-}
user=${DEPLOY_USER:-pullwright}
port=${DEPLOY_PORT:-8000}
patience=${DEPLOY_READY_SECONDS:-90}
opt=$root/opt/pullwright
data=$root/var/lib/pullwright
settings=$root/etc/pullwright
units=$root/etc/systemd/system

say() { echo "$*" >&2 || true; }
fail() { say "${*:2}"; exit "$1"; }
linked() { [ ! -L "$opt/$1" ] || basename "$(readlink "$opt/$1")"; }
point() { ln -sfn "releases/$2" "$opt/$1.new" && mv -T "$opt/$1.new" "$opt/$1"; }

# One at a time, and not left half done by a dropped connection.
begin() {
  [ -w "$opt/releases" ] || fail 2 "$opt/releases cannot be written. Run deploy/bin/provision first, and this as root."
  exec 9>"$opt/lock"
  flock --nonblock 9 || fail 2 "Another release or rollback is under way. Wait for it."
  trap '' HUP PIPE
}

as_service() (
  become=()
  [ "$(id -un)" = "$user" ] || become=(setpriv --reuid "$user" --regid "$user" --init-groups --no-new-privs)
  cd "$data/service"
  exec "${become[@]}" env -i PATH=/usr/local/bin:/usr/bin:/bin LANG=C.UTF-8 TERM="${TERM:-dumb}" \
    HOME="$data/service" PULLWRIGHT_HOME="$data/service" "$@" 9>&-
)

pullwright_of() { as_service "$opt/releases/$1/venv/bin/pullwright" --env-file "$settings/env" "${@:2}"; }

refuses_database() {
  local said
  ! said=$(pullwright_of "$1" threads 2>&1) && [[ $said == *"newer Pullwright"* ]]
}

# A line for the service and for each enabled worker: its unit, its port and its home.
processes() {
  local link number
  echo "pullwright.service $port $data/service"
  for link in "$units"/multi-user.target.wants/pullwright-worker@*.service; do
    [ -L "$link" ] || continue
    number=${link##*@} number=${number%.service}
    echo "${link##*/} $number $data/worker-$number"
  done
}

# Patterns, since a unit that is not installed yet is an error by name. From here on, Ctrl-C would leave nothing running.
stop() {
  trap '' INT
  systemctl stop 'pullwright.service*' 'pullwright-worker@*.service'
}

# Healthy means that each process is ready, and has not just logged that bubblewrap fails under its unit.
healthy() {
  local unit number home deadline=$((SECONDS + patience))
  while read -r unit number home; do
    until curl --silent --fail --noproxy '*' --max-time 5 --output /dev/null "http://127.0.0.1:$number/ready"; do
      ((SECONDS < deadline)) || { say "$unit was not ready within $patience s. See: journalctl -u $unit"; return 1; }
      sleep 1
    done
    if [ "$(sandbox_failures "$home")" -gt "${failures[$unit]}" ]; then
      say "The sandbox cannot start in $unit. See: journalctl -u $unit"
      return 1
    fi
  done < <(processes)
}

sandbox_failures() { cat "$1"/pullwright.log{,.1} 2>/dev/null | grep -ac 'Runs will fail: .*SANDBOX_TYPE=local' || true; }

# Starts a release with its own units, and succeeds if it is healthy.
activate() {
  local unit home
  local -A failures
  while read -r unit _ home; do failures[$unit]=$(sandbox_failures "$home"); done < <(processes)
  point current "$1" &&
    echo "$1" >"$data/release" &&
    install -m 644 "$opt/releases/$1"/deploy/systemd/*.service "$units" &&
    systemctl daemon-reload &&
    systemctl enable --quiet pullwright.service &&
    systemctl start "${!failures[@]}" 9>&- &&
    healthy
}

backup_before() { echo "$data/backups/before-$1.backup"; }

on_own_sqlite() {
  ! grep -Eqs "^(export +)?(PULLWRIGHT_DATABASE_URL|database_url) *= *[\"']?[a-z]" "$settings"/{env,config.toml}
}

# restore OLD NEW: gives OLD the data from before NEW. What NEW has written is set aside, never deleted.
restore() {
  local aside command=(pullwright_of "$1" data restore "$(backup_before "$2")")
  on_own_sqlite || { "${command[@]}" >&2; return; }
  aside=$data/backups/left-by-$2-$(date +%s)
  as_service mkdir "$aside" && databases_in . -exec mv -t "$aside" {} + || return
  if ! "${command[@]}" >&2; then
    databases_in . -delete && databases_in "$aside" -exec mv -t . {} + && as_service rmdir "$aside"
    return 1
  fi
  say "The database that $2 wrote is kept in $aside."
}

databases_in() { as_service find "$1" -maxdepth 1 -name 'pullwright*.db*' "${@:2}"; }

# Postgres is not restored unasked, since other machines may be writing to it.
way_back() {
  say "$2 has migrated the database, so $1 cannot open it. Release a fix, or return to the data from before $2:"
  on_own_sqlite || say "  stop Pullwright on all machines, make an empty database, name it in PULLWRIGHT_DATABASE_URL, and"
  say "  run $opt/current/deploy/bin/rollback --restore $1"
}
