apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: javelin
resources: [namespace.yaml, bns.yaml, broker.yaml, host.yaml]
images:
  - name: javelin
    newName: localhost/javelin # where you have pushed the image
    newTag: latest
