apiVersion: v1
kind: Namespace
metadata:
  name: javelin
  labels:
    pod-security.kubernetes.io/enforce: restricted
