# The network of ../kubernetes, with hosts that can confine native commands. docs/deploy.md says what the nodes need.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../kubernetes]
patches:
  - path: namespace.yaml
  - path: host.yaml
