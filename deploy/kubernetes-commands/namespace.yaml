apiVersion: v1
kind: Namespace
metadata:
  name: javelin
  labels:
    # The stricter policies refuse the hosts' procMount and appArmorProfile.
    pod-security.kubernetes.io/enforce: privileged
