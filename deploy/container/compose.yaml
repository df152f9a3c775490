# One server, and any number of hosts. commands.yaml lets them run native commands. See docs/deploy.md.
name: javelin

x-confined: &confined
  image: localhost/javelin
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges]

services:
  server:
    <<: *confined
    command: [up, --advertise, "${JAVELIN_ADVERTISE:?set it to the name or address at which members reach this machine}"]
    ports: ["7400:7400"]
    volumes: ["server:/var/lib/javelin"]
    restart: unless-stopped

  # Each gets a volume of its own from the image, and so an identity.
  host:
    <<: *confined
    command: [host, --slots, "${JAVELIN_SLOTS:-1}", --slot-memory, 1GiB]
    environment: [JAVELIN_INVITE]
    restart: unless-stopped

volumes:
  server:
