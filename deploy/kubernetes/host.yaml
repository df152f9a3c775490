apiVersion: apps/v1
kind: Deployment
metadata:
  name: host
spec:
  # It names no replicas, so that applying it again doesn't undo a scaling.
  selector:
    matchLabels: &labels {app.kubernetes.io/name: javelin, app.kubernetes.io/component: host}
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
      terminationGracePeriodSeconds: 60
      containers:
        - name: host
          image: javelin
          imagePullPolicy: IfNotPresent
          # Keep these within the resources and the volume below.
          args: [host, --slots=2, --memory=1536MiB, --disk=4GiB, --peers=lan, "--peer-listen=:7420", "--web=:7480"]
          env:
            - name: JAVELIN_INVITE
              valueFrom: {secretKeyRef: {name: invites, key: host}}
            - name: JAVELIN_WEB_KEY
              valueFrom: {secretKeyRef: {name: web, key: key}}
          ports:
            - {name: web, containerPort: 7480}
            - {name: peers, containerPort: 7420}
          resources:
            requests: {cpu: 2, memory: 2Gi}
            limits: {memory: 2Gi}
          lifecycle:
            preStop:
              exec:
                command: [javelin, host, drain, --within=50s]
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
      volumes:
        - name: state
          emptyDir: {sizeLimit: 5Gi}
