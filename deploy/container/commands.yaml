# Added to compose.yaml, this lets the hosts on Docker confine native commands. Without it they run only WASI ones.
services:
  host:
    security_opt:
      # Docker's own filter forbids new namespaces.
      - seccomp=seccomp.json
      # The kernel refuses a sandbox its own /proc while parts of the container's are covered.
      - systempaths=unconfined
      # Docker's own profile forbids mounts. On Ubuntu from 23.10, load deploy/apparmor/javelin and name that.
      - apparmor=${JAVELIN_APPARMOR:-unconfined}
