apiVersion: v1
kind: Service
metadata:
  name: bns
spec:
  clusterIP: None
  # The name resolves from the pod's start, so that members don't cache its absence.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: javelin, app.kubernetes.io/component: bns}
  ports:
    - {name: members, port: 7400}
    - {name: web, port: 7480}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: bns
spec:
  serviceName: bns
  # A second replica would create a second network.
  replicas: 1
  selector:
    matchLabels: &labels {app.kubernetes.io/name: javelin, app.kubernetes.io/component: bns}
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: bns
          image: javelin
          imagePullPolicy: IfNotPresent
          args:
            - bns
            - --advertise=bns.javelin.svc
            - --gossip-advertise=$(POD_IP)
            - --web=:7480
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: JAVELIN_WEB_KEY
              valueFrom: {secretKeyRef: {name: web, key: key}}
          ports:
            - {name: members, containerPort: 7400}
            - {name: gossip-tcp, containerPort: 7401}
            - {name: gossip-udp, containerPort: 7401, protocol: UDP}
            - {name: web, containerPort: 7480}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
          livenessProbe:
            httpGet: {path: /healthz, port: web}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: web}
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/javelin}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
