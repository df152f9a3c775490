apiVersion: v1
kind: Service
metadata:
  name: broker
spec:
  clusterIP: None
  # A broker is ready only after the name service has dialled it by this name.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: javelin, app.kubernetes.io/component: broker}
  ports:
    - {name: members, port: 7410}
    - {name: web, port: 7480}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: broker
spec:
  serviceName: broker
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: &labels {app.kubernetes.io/name: javelin, app.kubernetes.io/component: broker}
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
        - name: broker
          image: javelin
          imagePullPolicy: IfNotPresent
          args:
            - broker
            - --advertise=$(POD_NAME).broker.javelin.svc
            - --data-disk=16GiB
            - --researcher-disk=12GiB
            - --gossip-advertise=$(POD_IP)
            - --web=:7480
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: JAVELIN_INVITE
              valueFrom: {secretKeyRef: {name: invites, key: broker}}
            - name: JAVELIN_WEB_KEY
              valueFrom: {secretKeyRef: {name: web, key: key}}
          ports:
            - {name: members, containerPort: 7410}
            - {name: gossip-tcp, containerPort: 7411}
            - {name: gossip-udp, containerPort: 7411, protocol: UDP}
            - {name: web, containerPort: 7480}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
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
          requests: {storage: 32Gi}
