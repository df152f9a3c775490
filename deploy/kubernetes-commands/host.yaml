apiVersion: apps/v1
kind: Deployment
metadata:
  name: host
  namespace: javelin
spec:
  template:
    spec:
      # Kubernetes unmasks /proc only for a pod that has a user namespace of its own.
      hostUsers: false
      securityContext:
        # The runtime's own filter forbids the sandbox's calls. This one is a copy of deploy/container/seccomp.json.
        seccompProfile: {type: Localhost, localhostProfile: javelin.json}
        # The runtime's own profile forbids mounts. On Ubuntu from 23.10, load deploy/apparmor/javelin
        # on each node, and give {type: Localhost, localhostProfile: javelin}.
        appArmorProfile: {type: Unconfined}
      containers:
        - name: host
          securityContext:
            # The kernel refuses a sandbox its own /proc while parts of the container's are covered.
            procMount: Unmasked
